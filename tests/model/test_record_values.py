import pytest

from tenon_model import clock
from tenon_model.objects.conversions import converter
from tenon_model.objects.fields import Field
from tenon_model.objects.prepare import prepare
from tenon_model.objects.record_ids import new_record_id
from tenon_model.objects.values import MASK, BadValueError, checked
from tenon_model.objects.variables import Actor, formula_values
from tests.support.tables import define

ACTOR = Actor(1_586_340_000_000, "u1", "t1", positions=("clerk",))  # 2020-04-08T10:00:00Z


def field(body):
    return Field.of("x", {"type": body} if isinstance(body, str) else body, "thing")


def domain(name):
    return {"type": "text", "valueDomain": name}


def codes(definition, given, **options):
    return [(failure.field, failure.code) for failure in prepare(definition, given, ACTOR, **options).failures]


@pytest.mark.parametrize(
    ("kind", "given", "stored"),
    [
        ("text", " ", " "),
        ("email", " a@b.co ", "a@b.co"),
        ("number", " 007 ", 7),
        ("number", 2.0, 2),
        ("number", "363228830310334464", 363228830310334464),
        ("number", 10**20, 1e20),
        ("number", "", None),
        ("boolean", "0", False),
        ("datetime", "2020-04-08T01:00:00.1239+02:00", "2020-04-07T23:00:00.123Z"),
        ("time", "09:30", "09:30:00"),
        ("tags", ["a", "b", "a"], ["a", "b"]),
        ("text", 1234.5, "1234.5"),
        ("phone", 5551234, "5551234"),
        ("lookup", 1001, "1001"),
        ({"type": "select", "options": [{"value": "1"}]}, 1, "1"),
        ("url", "DATA:image/png;base64,AA", "DATA:image/png;base64,AA"),
        ("url", "/", "/"),
        ("date", "2026-04-08T00:00:00Z", "2026-04-08"),
        ("date", "2026-04-08T00:00:00.000+09:00", "2026-04-08"),
        ("date", " 2026-04-08 00:00", "2026-04-08"),
        ("datetime", "2026-04-08", "2026-04-08T00:00:00.000Z"),
        ("datetime", "2026-04-08 09:30", "2026-04-08T09:30:00.000Z"),
        ("datetime", "2026-04-08t09:30:00 +0200", "2026-04-08T07:30:00.000Z"),
        ("datetime", "Wed, 08 Apr 2026 09:30:00 GMT", "2026-04-08T09:30:00.000Z"),
        ("time", "09:30:00Z", "09:30:00"),
        *((domain("iana_time_zone"), zone, zone) for zone in ("UTC", "Asia/Calcutta", "europe/kyiv", "")),
        *((domain("iso_4217_currency"), code, code) for code in ("CHF", "HRK")),
        (domain("iso_3166_alpha2"), "DE", "DE"),
    ],
)
def test_a_value_has_one_stored_form(kind, given, stored):
    assert repr(checked(field(kind), given)) == repr(stored)


@pytest.mark.parametrize(
    ("kind", "values", "code"),
    [
        ("text", [True, "a\0", ["a"]], "invalid_type"),
        ("json", [{"a": ["\0"]}, {"\0": 1}], "invalid_type"),
        ("email", ["a@b", "a b@c.de", "a@@b.co"], "invalid_email"),
        (
            "url",
            ["example", "http:// a", "javascript://x/%0Aalert(1)", "VBScript://x", "data:text/html,a"],
            "invalid_url",
        ),
        ({"type": "text", "format": "url"}, ["java\nscript:alert(1)"], "invalid_url"),
        (domain("iana_time_zone"), ["Mars/Olympus", "localtime", "Factory", "../UTC"], "value_domain"),
        (domain("iso_4217_currency"), ["eur", "XXX", "Euro"], "value_domain"),
        (domain("iso_3166_alpha2"), ["Germany", "de", "UK", "DEU", " DE"], "value_domain"),
        ({"type": "progress", "max": 100}, [101], "max_value"),
        ("phone", ["12", "call me"], "invalid_phone"),
        (
            "number",
            [True, "1_0", "NaN", "1e999", "1e-999999999", "1e" + "9" * 30, 2**63 + 1, "0.1" + "0" * 20 + "1"],
            "invalid_number",
        ),
        ("boolean", [2, "yes", []], "invalid_boolean"),
        ("date", ["2021-02-29", "20200408", "2020-04-08T00:00:01Z", "2020-04-08T00:00:00.0000001Z"], "invalid_date"),
        (
            "datetime",
            ["04/08/2020", "31 Feb 2020 10:00 GMT", 1586340000000, "0001-01-01T00:00:00+05:00"],
            "invalid_date",
        ),
        ("time", ["24:00", "9:30", "09:30+02:00"], "invalid_time"),
        ("location", [{"lat": 91, "lng": 0}, {"lat": 1}], "invalid_type"),
        ("vector", [[True], {}], "invalid_type"),
        ("file", ["a/b"], "invalid_type"),
        ("user", [True, 1.5, "a" * 251], "invalid_type"),
        ({"type": "select", "options": [{"value": "a"}]}, ["b", ["a"]], "invalid_option"),
        ({"type": "currency", "scale": 2}, [1.005, 1e-7], "max_scale"),
        ({"type": "text", "maxLength": 1}, ["ab"], "max_length"),
    ],
)
def test_a_bad_value_has_its_code(kind, values, code):
    for value in values:
        with pytest.raises(BadValueError) as caught:
            checked(field(kind), value)
        assert caught.value.code == code


@pytest.mark.parametrize(
    ("source", "value", "target", "result"),
    [
        ("number", 1e-7, "text", "0.0000001"),
        ("number", 1, "boolean", True),
        ("boolean", True, "number", 1),
        ("boolean", False, "text", "false"),
        ("date", "2020-04-08", "datetime", "2020-04-08T00:00:00.000Z"),
        ("datetime", "2020-04-08T00:00:00.000Z", "date", "2020-04-08"),
        ("select", "a", "tags", ["a"]),
        ("tags", ["a"], "select", "a"),
        ("tags", ["a", "b"], "json", ["a", "b"]),
        ("text", '{"a": 1}', "composite", {"a": 1}),
        ("text", "plain", "json", "plain"),
        ("json", {"a": 1}, "text", '{"a":1}'),
        ("text", " ", "json", None),
    ],
)
def test_a_value_converts(source, value, target, result):
    assert repr(converter(field(source), field(target))(value)) == repr(result)


@pytest.mark.parametrize(
    ("source", "value", "target"),
    [
        ("number", 2, "boolean"),
        ("datetime", "2020-04-08T00:00:00.001Z", "date"),
        ("text", "2020-04-08T00:00:00.0001Z", "datetime"),
        ("text", "9007199254740993.5", "number"),
        ("tags", ["a", "b"], "select"),
        ("secret", "a", "text"),
        ("password", "a", "secret"),
    ],
)
def test_a_value_that_would_be_cut_or_revealed_does_not_convert(source, value, target):
    with pytest.raises(BadValueError):
        converter(field(source), field(target))(value)


def test_an_insert_gets_its_defaults_and_system_fields_and_loses_read_only_values():
    fields = {
        "double": {"type": "number", "defaultValue": {"dialect": "cel", "source": "record.size * 2"}},
        "size": {"type": "number", "defaultValue": 2},
        "day": {"type": "date", "defaultValue": "NOW()"},
        "by": {"type": "user", "defaultValue": "current_user"},
        "stage": {"type": "select", "readonly": True, "options": [{"value": "a"}, {"value": "b", "default": True}]},
    }
    given = {"size": None, "stage": "a", "created_by": "other", "organization_id": "t2", "id": "mine"}
    assert prepare(define("thing", fields), given, ACTOR).values == {
        "id": "mine",
        "double": 4,
        "size": 2,
        "day": "2020-04-08",
        "by": "u1",
        "stage": "b",
        **dict.fromkeys(["created_at", "updated_at"], "2020-04-08T10:00:00.000Z"),
        **dict.fromkeys(["created_by", "updated_by", "owner_id"], "u1"),
        "organization_id": "t1",
    }


def test_every_failure_is_returned_and_an_update_may_omit_but_not_clear_a_required_field():
    thing = define("thing", {"name": {"type": "text", "required": True}, "size": "number"})
    assert codes(thing, {"size": "big", "z": 1}) == [
        ("size", "invalid_number"),
        ("z", "unknown_field"),
        ("name", "required"),
    ]
    assert codes(thing, {"size": 1}, previous={"name": None}) == []
    assert codes(thing, {"name": " "}, previous={"name": "a"}) == [("name", "required")]


def test_an_update_keeps_a_masked_secret_and_its_id_and_always_moves_its_version():
    previous = {"key": MASK, "updated_at": "2020-04-08T10:00:00.000Z"}
    values = prepare(define("thing", {"key": "secret"}), {"key": MASK, "id": "other"}, ACTOR, previous=previous).values
    assert values == {"updated_at": "2020-04-08T10:00:00.001Z", "updated_by": "u1"}


def test_required_when_refuses_only_a_write_that_newly_breaks_it():
    thing = define("thing", {"size": "number", "why": {"type": "text", "requiredWhen": "record.size > 9"}})
    assert codes(thing, {}) == codes(thing, {"size": 11}, previous={"size": 10}) == []
    assert codes(thing, {"size": 10}) == codes(thing, {"size": 10}, previous={"size": 1}) == [("why", "required")]
    assert codes(thing, {"why": ""}, previous={"size": 10, "why": "a"}) == [("why", "required")]


def test_a_field_condition_that_fails_refuses_the_write_that_it_guards():
    guarded = {key.lower(): {"type": "text", key: "10 / record.size > 1"} for key in ("readonlyWhen", "requiredWhen")}
    thing = define("thing", guarded | {"size": "number"})
    assert codes(thing, {"size": 0}) == [("requiredwhen", "rule_violation")]
    assert codes(thing, {"size": 0, "requiredwhen": "a", "readonlywhen": "b"}, previous={"size": 1}) == [
        ("readonlywhen", "rule_violation")
    ]
    assert codes(thing, {"size": 0, "readonlywhen": "a"}, previous={"size": 0, "readonlywhen": "a"}) == []


def test_a_default_and_an_option_name_the_blank_that_they_read_unless_it_is_unreadable():
    fields = {
        "discount": "number",
        "twice": {"type": "number", "defaultValue": {"dialect": "cel", "source": "record.discount * 2"}},
        "tier": {"type": "select", "options": [{"value": "gold", "visibleWhen": "record.discount > 5"}]},
    }
    for unreadable in (), ["discount"]:
        failures = prepare(define("thing", fields), {"tier": "gold"}, ACTOR, unreadable=unreadable).failures
        named = {failure.field: "discount" in failure.message for failure in failures}
        assert named == dict.fromkeys(["twice", "tier"], not unreadable)


def test_a_format_rule_binds_each_member_of_a_list():
    thing = define("thing", {"x": "tags"}, validations=[{"type": "format", "field": "x", "regex": "^[a-z]$"}])
    assert (codes(thing, {"x": ["a", "b"]}), codes(thing, {"x": ["a", "1"]})) == ([], [("x", "rule_violation")])


def test_readonly_when_sees_the_parent_and_binds_updates_only():
    locked = {"type": "number", "readonlyWhen": "parent.paid"}
    line = define("line", {"bill": {"type": "master_detail", "reference": "bill"}, "size": locked})
    for previous, paid, kept in ((None, True, True), ({}, False, True), ({}, True, False)):
        assert ("size" in prepare(line, {"size": 1}, ACTOR, previous=previous, parent={"paid": paid}).values) is kept


def test_an_option_that_is_not_visible_cannot_be_chosen_but_may_stay():
    options = [{"value": name, "visibleWhen": f"'{name}' in current_user.positions"} for name in ("clerk", "boss")]
    thing = define("thing", {"x": {"type": "select", "options": options}})
    assert codes(thing, {"x": "boss"}) == [("x", "invalid_option")]
    assert codes(thing, {"x": "clerk"}) == codes(thing, {"x": "boss"}, previous={"x": "boss"}) == []


def schema(**keys):
    return {"type": "json_schema", "field": "x", "schema": keys}


MACHINE = {"type": "state_machine", "field": "x", "transitions": {"a": ["b"]}, "initialStates": ["a"]}
NEVER = {"type": "script", "condition": "true"}


@pytest.mark.parametrize(
    ("rule", "previous", "good", "bad", "code"),
    [
        ({"type": "script", "condition": "record.x == 'no'"}, None, "yes", "no", "rule_violation"),
        ({"type": "script", "condition": "int(record.x) < 0"}, None, "1", "unreadable", "rule_violation"),
        ({"type": "cross_field", "condition": "record.x < previous.x"}, {"x": "b"}, "c", "a", "rule_violation"),
        ({"type": "conditional", "when": "record.x == 'a'", "then": NEVER}, None, "b", "a", "rule_violation"),
        ({"type": "format", "field": "x", "regex": "^[A-Z]+$"}, None, "", "a", "rule_violation"),
        ({"type": "format", "field": "x", "format": "email"}, None, "a@b.co", "a", "rule_violation"),
        ({"type": "json_schema", "field": "x", "schema": {"type": "array"}}, None, "[]", "{}", "rule_violation"),
        ({"type": "format", "field": "x", "regex": r"^\S+$"}, None, "a", " ", "rule_violation"),
        ({"type": "format", "field": "x", "format": "url"}, None, "mailto:a@b.co", "javascript:a", "rule_violation"),
        ({"type": "format", "field": "x", "format": "phone"}, None, "+1 555 0100", "12345", "rule_violation"),
        ({"type": "format", "field": "x", "regex": "^(?=a)(a|aa)+$"}, None, "a", "a" * 99 + "!", "rule_violation"),
        (schema(required=["a"]), None, '{"a": 1}', "junk", "rule_violation"),
        (schema(required=["a"]), None, "", "{}", "rule_violation"),
        (schema(type=["string", "object"], required=["a"]), None, '"a"', "{}", "rule_violation"),
        (schema(type="string", pattern="^[0-9]+$"), None, "123", "junk", "rule_violation"),
        (schema(maxLength=3), None, "abc", "12345", "rule_violation"),
        (MACHINE, None, "a", "b", "invalid_initial_state"),
        (MACHINE, {"x": "a"}, "b", "c", "invalid_transition"),
        (MACHINE, {"x": "a"}, "a", None, "invalid_transition"),
        (MACHINE, {"x": "a"}, "b", "", "invalid_transition"),
        (MACHINE | {"transitions": {"a": [""]}}, {"x": "a"}, None, "b", "invalid_transition"),
        (MACHINE, {"x": None}, "a", "b", "invalid_initial_state"),
        (MACHINE, {"x": ""}, None, "b", "invalid_initial_state"),
    ],
)
def test_a_rule_refuses_only_what_breaks_it(rule, previous, good, bad, code):
    idle = [NEVER | {"active": False}, NEVER | {"severity": "warning"}, NEVER | {"events": ["delete"]}]
    thing = define("thing", {"x": "text"}, validations=[rule, *idle])
    assert codes(thing, {"x": good}, previous=previous) == []
    assert [found for _, found in codes(thing, {"x": bad}, previous=previous)] == [code]


def test_formulas_read_each_other_round_fail_to_null_and_see_no_secret():
    sources = {"second": "record.first * 2", "first": "record.size / 3", "broken": "1 / 0", "leak": "record.key"}
    fields = {name: {"type": "formula", "expression": source, "scale": 2} for name, source in sources.items()}
    fields["next"] = {"type": "formula", "expression": "addDays(record.day, 1)", "returnType": "date"}
    thing = define("thing", fields | {"size": "number", "key": "secret", "day": "date"})
    values = formula_values(thing, {"size": 2, "key": "hush", "day": "2020-04-08"}, ACTOR)
    assert values == {"first": 0.67, "second": 1.34, "broken": None, "leak": MASK, "next": "2020-04-09"}


def test_an_autonumber_renders_its_parts_and_needs_the_fields_that_it_names():
    thing = define(
        "thing", {"area": "text", "n": {"type": "autonumber", "autonumberFormat": "{area}/{YY}{MM}-{000}.x"}}
    )
    number = thing.fields["n"].autonumber
    assert number.render(7, {"area": "N"}, clock.datetime_of(ACTOR.now).date()) == "N/2004-007.x"
    assert (number.read("N/2004-1234.x"), number.read("N/2004-7.x")) == (("N/2004-", 1234), None)
    assert codes(thing, {}) == [("area", "required")]


def test_record_ids_sort_in_the_order_in_which_they_were_made():
    ids = [new_record_id() for _ in range(2_000)]
    assert ids == sorted(set(ids))
    assert {len(one) for one in ids} == {16}
