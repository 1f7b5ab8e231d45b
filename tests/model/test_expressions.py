from datetime import UTC, datetime

import pytest

from tenon_model.expressions import ExpressionError, compiled, record_fields, source_of, syntax_error

NOW = 1_706_697_000_000  # 2024-01-31T10:30:00Z
RECORD = {"amount": 19.99, "count": 3, "none": None, "due": datetime(2024, 2, 10, tzinfo=UTC), "tags": ["a", "b"]}


def day(*parts):
    return datetime(*parts, tzinfo=UTC)


def value_of(source):
    return compiled(source).evaluate({"record": RECORD}, NOW)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("record.amount * record.count", 59.97),
        ("0.1 + 0.2", 0.3),
        ("7 / 2", 3.5),
        ("(record.none == null ? 0 : record.none) * record.amount / 100", 0),
        ("9007199254740993 + 2", 9007199254740995),
        ("-7 % 3", -1),
        ("record.count == 3.0 && record.amount > 19 && 3.0 in [record.count]", True),
        ("daysBetween(today(), record.due)", 10),
        ("record.due > now() && record.due == '2024-02-10' && record.due < '2024-03-01'", True),
        ("record.due - today() == duration('240h')", True),
        ("[daysFromNow(1), daysAgo(1), addMonths(today(), 1)]", [day(2024, 2, 1), day(2024, 1, 30), day(2024, 2, 29)]),
        ("addDays('2024-01-01', 2) == date('2024-01-03')", True),
        ("[round(2.5), round(-2.5), floor(-1.5), ceil(1.2), abs(-1.5)]", [3, -2, -2, 2, 1.5]),
        ("[min(1, 1.5), max(null, 2), len(record.tags), len(null), coalesce(record.none, 4)]", [1, 2, 2, 0, 4]),
        ("upper(trim(' a ')) + lower('B') + joinNonEmpty(['c', null, ' ', 1], '-')", "Abc-1"),
        ("isBlank('') && isBlank([]) && !isBlank(0) && isEmpty({}) && !contains(null, 'a')", True),
        ("'abc'.startsWith('a') && endsWith('abc', 'c') && matches('abc', '^a.c$')", True),
        ("record.tags.map(tag, tag + '!').filter(tag, tag != 'a!')", ["b!"]),
        ("has(record.none) && !has(record.other) && record.?other.orValue(1) == 1 && size(record) == 5", True),
    ],
)
def test_an_expression_gives_what_its_author_meant(source, expected):
    assert repr(value_of(source)) == repr(expected)


@pytest.mark.parametrize(
    "source",
    [
        "record.none + 1",
        "record.none > 1",
        "record.other",
        "1 / 0",
        "9223372036854775807 + 2",
        "1e308 * 10",
        "'a' * 1000000000",
        "addDays(today(), 1e12)",
        "matches('a', '(')",
        "['aaaaaaaa']" + ".map(x, x + x + x + x)" * 14,
        "[1]" + ".map(x, [x, x, x, x, x, x, x, x])" * 14,
        "[0,1,2,3,4,5,6,7,8,9].all(x, " * 8 + "true" + ")" * 8,
    ],
)
def test_an_expression_that_fails_or_runs_away_is_an_error_and_never_holds(source):
    with pytest.raises(ExpressionError):
        value_of(source)
    assert not compiled(source).holds({"record": RECORD}, NOW)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("1 +", "column 4"),
        ("nope(1)", "no function 'nope'"),
        ("len()", "takes 1"),
        ("1" * 10_001, "limit"),
        ("(" * 99 + "1" + ")" * 99, "32 levels"),
    ],
)
def test_an_expression_that_does_not_compile_names_the_cause(source, cause):
    with pytest.raises(ExpressionError, match=cause):
        compiled(source)


def test_an_expression_that_is_only_parsed_may_call_anything():
    assert syntax_error("anything(a.b) && c") is None
    assert "line 2" in syntax_error("a &&\n)")


def test_the_fields_of_a_variable_are_found_however_they_are_selected():
    source = "record.a.x + record['b'] + (has(record.c) ? parent.d : 'record.e') + list.map(record, record.f)"
    assert (record_fields(source), record_fields(source, "parent")) == ({"a", "b", "c"}, {"d"})


def test_only_text_and_cel_envelopes_have_a_source():
    given = ["a", {"dialect": "cel", "source": "b"}, {"dialect": "cron", "source": "c"}, {"dialect": "cel"}, 1]
    assert list(map(source_of, given)) == ["a", "b", None, None, None]
