"""Rules and value checks through the API, on what is written today and on what an earlier version stored."""

from tests.support.items import add_row, problems
from tests.support.records import column, define, delete, master, patch, read, save_object
from tests.support.released import earlier_rules, store_row
from tests.support.stack import ok, refused

COUNTRY = {"type": "text", "valueDomain": "iso_3166_alpha2"}


def failures(answer):
    return [(each["field"], each["code"]) for each in refused(answer, 400, "VALIDATION_FAILED")["fields"]]


def test_a_stored_value_that_is_refused_today_stays_and_is_listed_and_blocks_no_other_update(stack, operator):
    rule = {"name": "shaped", "type": "json_schema", "field": "extra", "schema": {"required": ["a"]}}
    fields = {"name": "text", "site": "url", "country": COUNTRY, "done": {"type": "progress", "max": 100}}
    define(stack, "firm", fields | {"extra": "text"}, validations=[rule])
    bad = {"site": "javascript://x/%0Aalert(1)", "country": "Germany", "done": 101, "extra": "junk"}
    assert failures(operator.post("/data/firm", bad)) == [
        ("site", "invalid_url"),
        ("country", "value_domain"),
        ("done", "max_value"),
        ("extra", "rule_violation"),
    ]

    old = store_row(stack, "firm", **bad)
    ok(patch(operator, "firm", old, name="Acme"))
    assert read(operator, "firm", old).items() >= bad.items()
    assert [name for name in bad if name not in " ".join(problems(stack))] == []
    ok(patch(operator, "firm", old, site="https://example.com", country="DE", done=100, extra='{"a": 1}'))
    assert problems(stack) == []


def test_a_field_gains_a_domain_or_becomes_a_link_only_if_its_values_fit(stack, operator):
    define(stack, "firm", {"note": "text"})
    add_row(operator, "firm", note="javascript://x/%0Aalert(1)")
    for narrower in COUNTRY, {"type": "text", "format": "url"}, {"type": "url"}:
        refused(save_object(stack, "firm", {"note": narrower}), 409, "DESTRUCTIVE_CHANGE")


def test_a_domain_that_cannot_be_enforced_is_refused_and_a_stored_one_is_listed(stack, operator):
    fields = {
        "a": COUNTRY | {"valueDomain": "planets"},
        "b": COUNTRY | {"type": "number"},
        "c": COUNTRY | {"defaultValue": "Germany"},
    }
    issues = refused(save_object(stack, "firm", fields), 422, "INVALID_METADATA")["issues"]
    assert {issue["path"] for issue in issues} == {
        "fields.a.valueDomain",
        "fields.b.valueDomain",
        "fields.c.defaultValue",
    }
    with earlier_rules(stack):
        define(stack, "firm", fields)
    assert add_row(operator, "firm", b=1, c="DE")["c"] == "DE"
    assert "fields.c.defaultValue" in " ".join(problems(stack))


def test_a_date_is_its_text_to_a_formula(stack, operator):
    sources = {"due": "'Due ' + record.d", "same": "record.d", "listed": "record.d in ['2026-04-08']"}
    formulas = {name: {"type": "formula", "expression": source} for name, source in sources.items()}
    formulas["later"] = {"type": "formula", "expression": "addDays(record.d, 1)", "returnType": "date"}
    formulas["until"] = {"type": "formula", "expression": "'Until ' + record.later"}
    define(stack, "task", {"d": "date"} | formulas)
    task = add_row(operator, "task", d="2026-04-08T00:00:00Z")
    assert [task[name] for name in formulas] == ["Due 2026-04-08", "2026-04-08", True, "2026-04-09", "Until 2026-04-09"]


def test_a_rule_that_meets_a_blank_names_itself_and_that_field(stack, operator):
    condition = "record.price != null && record.price < 0 || record.discount > 50"
    rule = {"name": "modest", "type": "script", "condition": condition}
    define(stack, "deal", {"price": "number", "discount": "number"}, validations=[rule])
    message = refused(operator.post("/data/deal", {}), 400, "VALIDATION_FAILED")["fields"][0]["message"]
    assert [word for word in ("modest", "discount", "price") if word in message] == ["modest", "discount"]


def test_a_rule_on_delete_binds_a_record_and_each_cascade_that_reaches_it(stack, operator):
    rule = {"type": "script", "condition": "record.name == 'posted'", "events": ["delete"], "fields": ["name"]}
    define(stack, "bill", {"name": "text"})
    define(stack, "line", {"name": "text", "bill": master("bill")}, validations=[rule])
    bill = add_row(operator, "bill")
    line = add_row(operator, "line", name="posted", bill=bill["id"])
    for name, record in ("line", line), ("bill", bill):
        assert failures(delete(operator, name, record)) == [("name", "rule_violation")]
    assert column(operator, "line") == ["posted"]
    ok(patch(operator, "line", line, name="draft"))
    ok(delete(operator, "bill", bill))
    assert column(operator, "line") == []
