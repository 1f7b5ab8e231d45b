import pytest

from tenon_model import jsontext, patterns
from tenon_model.json_schemas import json_schema
from tenon_model.links import runs_script
from tenon_model.patterns import TimeBudget, TooMuchWorkError, regex


def fits(schema, value):
    return json_schema(jsontext.dump(schema)).fits(value)


@pytest.mark.parametrize("engine", ["", "(?!\0)"], ids=["linear", "backtracking"])
@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^[\u4e00-\u9fa5]+$", "中文", "ab"),
        (r"^a[^]b$", "a\nb", "ab"),
        (r"^a[]|^b", "b", "a"),
        (r"^.{1,2000}$", "a" * 2000, "a" * 2001),
        (r"^(\w{1,100} ?){1,50}$", "ab cd", "!"),
        (r"^(?=.*[A-Z])(?=.*\d).{8,}$", "Passw0rd", "password"),
        (r"(?<!\$)\b\d+", "a 12", "$12"),
        (r"^(['x])\w\1$", "'a'", "'ax"),
        (r"^(?<mark>[*_])a\k<mark>$", "*a*", "*a_"),
        (r"^(a)?\1b$", "b", "ab"),
        (r"^\d+$", "12", "12\n"),
        (r"^\d\w$", "1a", "\u0661é"),
        (r"é\b", "éa", "é "),
        (r"^\s[\S]$", "\u3000a", "\u3000\xa0"),
        (r"^a.b$", "a b", "a\rb"),
        (r"^[\w-.]+$", "a-b.c", "a,b"),
        (r"^[a-][[&&~~]$", "-[", "b["),
        (r"^\/\_\@\e\cJ\0[\b]\101\x41$", "/_@e\n\0\bAA", "/"),
        (r"^a{,2}}]$", "a{,2}}]", "aa}]"),
        (r"^[\ud83d\ude00-\ud83d\ude4f]\u{1F600}$", "😁😀", "a😀"),
        (r"^[\ud800-\udbff][\udc00-\udfff]$", "😀", "ab"),
        (r"^\p{L}\p{Script=Han}\P{Letter}$", "é中1", "éa1"),
        (r"(?i)\A[[:alpha:]]\Q.*\E(?P<x>b)\x{4e00}\z", "A.*B一", "Axxb一"),
        (r"(?ms)^a.b$", "x\na\nb\ny", "xa\nb"),
    ],
    ids=lambda text: ascii(text)[:30],
)
def test_a_pattern_means_what_it_means_in_javascript(engine, pattern, good, bad):
    assert [regex(pattern + engine).is_in(text, TimeBudget()) for text in (good, bad)] == [True, False]


@pytest.mark.parametrize(
    "pattern",
    ["(", "a)", "[a", "\\", "*a", "a**", "a++", "[z-a]", "a{2,1}", "(?R)", "(a{999}){999}", "(" * 99 + ")" * 99],
)
def test_a_pattern_that_is_broken_or_huge_is_refused(pattern):
    with pytest.raises(ValueError, match="regular expression"):
        regex(pattern)


def test_a_pattern_that_explodes_is_answered_if_it_can_be_and_is_otherwise_given_up():
    assert not regex("^(a|aa)+$").is_in("a" * 5000 + "!", TimeBudget(0))
    budget = TimeBudget()
    for text in ("a" * 5000 + "!", "a"):
        with pytest.raises(TooMuchWorkError):
            regex("^(?=a)(a|aa)+$").is_in(text, budget)


TREE = {"type": "object", "properties": {"kids": {"type": "array", "items": {"$ref": "#"}}}}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
NUMBER = {"type": "number"}


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"items": [NUMBER, {"type": "string"}]}, [1, "a", None], ["a", 1]),
        ({"items": [NUMBER], "additionalItems": False}, [1], [1, 2]),
        ({"prefixItems": [NUMBER], "items": False}, [1], [1, 2]),
        ({"properties": {"a": NUMBER | {"nullable": True}}}, {"a": None}, {"a": "x"}),
        ({"properties": {"nullable": NUMBER, "pattern": NUMBER}}, {"pattern": 1}, {"nullable": None}),
        ({"const": {"pattern": "("}}, {"pattern": "("}, {}),
        ({"dependencies": {"a": ["b"]}}, {"a": 1, "b": 1}, {"a": 1}),
        (DRAFT_7 | {"definitions": {"n": NUMBER}, "$ref": "#/definitions/n", "minimum": 1}, 1, 0),
        ({"definitions": {"n": NUMBER | {"$id": "#n"}}, "items": {"$ref": "#n"}}, [1], ["a"]),
        ({"$id": "https://example.com/a", "$defs": {"é /": NUMBER | {"$id": "b"}}, "items": {"$ref": "b"}}, [1], ["a"]),
        (TREE, {"kids": [{"kids": []}]}, {"kids": [{"kids": [1]}]}),
        ({"pattern": r"^(?!x)[\u4e00-\u9fa5]{1,2000}[^]$"}, "中\n", "ab"),
        ({"patternProperties": {r"^(?!x)[^]\d.$": NUMBER}, "additionalProperties": False}, {"a1b": 1}, {"x1b": 1}),
        ({"format": "email"}, "a@b.co", "a@b"),
        ({"format": "url"}, "https://example.com/a", "example.com"),
        ({"format": "uri"}, "urn:a:b", "javascript:alert(1)"),
        ({"format": "date-time"}, "2026-04-08 09:30:00+02", "2026-02-30T09:30:00Z"),
        ({"format": "iso-date-time"}, "2026-04-08T09:30:00", "2026-04-08"),
        ({"format": "iso-time"}, "09:30:00", "25:00:00"),
        ({"format": "byte"}, "YQ==", "YQ="),
        ({"format": "uuid"}, "urn:uuid:123e4567-e89b-12d3-a456-426614174000", "123"),
        ({"format": "int32"}, 2**31 - 1, 2**31),
        ({"format": "int64"}, 2**31, 1.5),
        ({"format": "date", "formatMinimum": "2026-01-01"}, "2026-01-01", "2025-12-31"),
        ({"format": "made-up", "maxLength": 1}, "a", "ab"),
    ],
)
def test_a_schema_means_what_it_means_to_ajv(schema, good, bad):
    assert (fits(schema, good), fits(schema, bad)) == (True, False)


def test_a_schema_that_runs_out_of_time_has_no_answer_even_under_a_not(monkeypatch):
    monkeypatch.setattr("tenon_model.limits.RECURSION_SECONDS", -1)
    for schema, value in ({"not": {"pattern": "^(?=a)(a|aa)+$"}}, "a" * 5000 + "!"), (TREE, {"kids": [{}]}):
        with pytest.raises(TooMuchWorkError):
            fits(schema, value)


def test_a_schema_that_is_huge_once_written_out_is_refused():
    parts = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)}
    with pytest.raises(ValueError, match="limit"):
        fits({"$defs": parts | {"d40": {}}, "$ref": "#/$defs/d0"}, 1)


def test_a_link_that_a_browser_would_run_is_recognised_however_it_is_spelled():
    scripts = [
        *("javascript://x/%0Aalert(1)", " \x01JaVa\tScr\nipt:alert(1)", "vbscript:x", "view-source:javascript:x"),
        *("data:text/html,<script>", "DATA:image/svg+xml;base64,AA", "data: text/html,x", "data:application/xml,x"),
    ]
    plain = ["https://a.example/javascript:", "/javascript:a", "mailto:a@b.co", "data:image/png;base64,AA", "data:,a"]
    assert [link for link in scripts + plain if runs_script(link)] == scripts


def test_once_a_calls_checks_have_spent_their_shared_budget_each_gets_little(monkeypatch):
    monkeypatch.setattr(patterns, "_CALL_SECONDS", 1e-6)  # other threads may use most of a match's time
    exploding, whole = regex("^(?=a)(a|aa)+$"), TimeBudget().seconds

    @patterns.shared_budget
    def call():
        assert TimeBudget().seconds == whole
        with pytest.raises(TooMuchWorkError):
            exploding.is_in("a" * 5000 + "!", TimeBudget())
        assert TimeBudget().seconds == whole / 100
        assert exploding.is_in("aa", TimeBudget())

    call()
    assert TimeBudget().seconds == whole
