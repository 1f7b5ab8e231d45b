from datetime import UTC, datetime

import pytest

from tenon_model.expressions import ExpressionError, compiled, record_fields, source_of, syntax_error

NOW = 1_706_697_000_000  # 2024-01-31T10:30:00Z
RECORD = {"amount": 19.99, "count": 3, "none": None, "due": "2024-02-10", "tags": ["a", "b"]}
OTHER = {
    "at": datetime(2024, 2, 10, 9, 30, tzinfo=UTC),
    "time": "09:30:00",
    "digits": "12",
    "hush": "s3cret",
    "no": None,
}


def day(*parts):
    return datetime(*parts, tzinfo=UTC)


def value_of(source):
    return compiled(source).evaluate({"record": RECORD, "parent": OTHER}, NOW)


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
        (
            "['Due ' + record.due, record.due + '!', string(record.due)]",
            ["Due 2024-02-10", "2024-02-10!", "2024-02-10"],
        ),
        ("['On ' + addDays(record.due, 1), string(today())]", ["On 2024-02-11", "2024-01-31"]),
        ("['At ' + parent.at, string(parent.at)]", ["At 2024-02-10T09:30:00.000Z", "2024-02-10T09:30:00.000Z"]),
        ("record.due in ['2024-02-10'] && record.due in [daysFromNow(10)] && !(record.due in [today()])", True),
        ("parent.at in ['2024-02-10T10:30:00+01:00'] && parent.at > record.due && parent.at != record.due", True),
        ("record.due == '2024-02-10T00:00:00Z' && [record.due] == [daysFromNow(10)] && record.due != null", True),
        ("[record.due.substring(0, 4), parent.at.split('T')[0], len(record.due)]", ["2024", "2024-02-10", 10]),
        ("[record.due.getFullYear(), record.due.getDayOfWeek(), parent.at.getHours('Asia/Tokyo')]", [2024, 6, 18]),
        ("[record.due + duration('24h'), today() + duration('24h')]", [day(2024, 2, 11), day(2024, 2, 1)]),
        ("[timestamp(record.due), max(record.due, today())]", [day(2024, 2, 10), "2024-02-10"]),
        ("[(record.due - '2024-02-09').getHours(), (parent.at - record.due).getMilliseconds()]", [24, 34_200_000]),
        ("parent.time == '09:30' && parent.time <= '09:30' && parent.time < '09:30:00.5'", True),
        ("[parent.digits * 2, parent.digits + 1, parent.digits > 9, parent.digits + '1']", [24, 13, True, "121"]),
        (
            "[string(1234567.891), string(2.0), string(true), string(duration('90m'))]",
            ["1234567.891", "2", "true", "5400s"],
        ),
        ("['Ab'.lowerAscii(), 'Ab'.upperAscii(), ' a '.trim(), 'abc'.substring(1)]", ["ab", "AB", "a", "bc"]),
        ("['abab'.indexOf('b'), 'abab'.indexOf('b', 2), 'abab'.lastIndexOf('ab', 1), 'a'.indexOf('z')]", [1, 3, 0, -1]),
        ("['a,b,c'.split(',', 2), 'ab'.split(''), 'a'.split(',', 0)]", [["a", "b,c"], ["a", "b"], []]),
        ("[record.tags.join(), 'a b'.split(' ').join('-')]", ["ab", "a-b"]),
        ("[b'a'.hex(), b'a'.base64(), b'a'.string(), b'a'.at(0), b'[1]'.json()]", ["61", "YQ==", "a", 97, [1]]),
        ("cel.bind(net, record.count * 2, cel.bind(tax, net / 4, net + tax))", 7.5),
        ("cel.bind(maybe, record.?other, maybe.or(optional.of(2)).value()) == 2 && !optional.none().hasValue()", True),
        ("[record.?count + 1, record.?other, string(record.?count), [?record.?other]]", [4, None, "3", []]),
        (
            "[record.?count].map(x, x * 2) + [cel.bind(x, record.?tags, x[0]), {?'a': record.?count}]",
            [6, "a", {"a": 3}],
        ),
        ("record.?count", 3),
        ("[1, 2].exists_one(x, x > 1) && [1, 2].map(x, x > 1, x * 2) == [4] && 'due' in record", True),
        ("type(record.count) == int && [now()].all(x, type(x) == google.protobuf.Timestamp)", True),
        ("[record.count == dyn(3u), (record.count > 1) == dyn(1), 'ab'.matches('(?<=a)b')]", [True, False, True]),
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
        "'abc'.substring(2, 9)",
        "[1].join()",
        "[1, 2].exists(x, '" + "a" * 99 + "!'.matches('^(?=a)(a|aa)+$'))",
        "cel.bind(x, 'aaaaaaaa', " + "cel.bind(x, x.split('').join(x), " * 8 + "x" + ")" * 9,
        "['aaaaaaaa']" + ".map(x, x + x + x + x)" * 14,
        "[1]" + ".map(x, [x, x, x, x, x, x, x, x])" * 14,
        "[0,1,2,3,4,5,6,7,8,9].all(x, " * 8 + "true" + ")" * 8,
    ],
)
def test_an_expression_that_fails_or_runs_away_is_an_error(source):
    with pytest.raises(ExpressionError):
        value_of(source)


@pytest.mark.parametrize(
    "call",
    [
        "{{'a': 1}}[{}]",
        "date({})",
        "int({})",
        "timestamp({})",
        "duration({})",
        "'a'.matches({} + '(')",
        "now().getHours({})",
    ],
)
def test_a_failure_quotes_no_value(call):
    with pytest.raises(ExpressionError) as caught:
        value_of(call.format("parent.hush"))
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize(
    ("source", "blank"),
    [
        ("record.none > 50", "record.none"),
        ("record.none != null && record.none > 1 || parent.no * 2 > 1", "parent.no"),
        ("daysBetween(record['none'], today()) > 1", "record.none"),
        ("record.none", "record.none"),
        ("!record.none", "record.none"),
        ("record.none.city == 'a'", "record.none"),
        ("record.none.exists(x, x)", "record.none"),
        ("'a' in record.none", "record.none"),
        ("size(record.none) > 1", "record.none"),
        ("cel.bind(x, record.none, x > 1)", "record.none"),
        ("(true ? record.none : 1) > 1", "record.none"),
        ("previous.count > 1", "previous"),
        ("record.none == null && 1 / 0 > 1", None),
        ("has(record.none) && record.none == null", None),
    ],
)
def test_the_blank_that_makes_an_expression_fail_is_found(source, blank):
    assert compiled(source).blank_cause({"record": RECORD, "parent": OTHER, "previous": None}, NOW) == blank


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
