"""Days, as an organization or a query has them."""

from datetime import datetime

from tenon_model import clock
from tests.support.actions import save_action
from tests.support.items import add_row
from tests.support.people import ORGANIZATION, activate, join, new_organization, new_user
from tests.support.records import column, create_many, define, query
from tests.support.stack import ok

# In Berlin 29 March 2026 has 23 hours, and 25 October 25.
BERLIN = {
    "0001-01-01T00:00:00.000Z": "0001-01-01",
    "2025-12-31T23:00:00.000Z": "2026-01-01",
    "2026-03-28T22:59:59.999Z": "2026-03-28",
    "2026-03-28T23:00:00.000Z": "2026-03-29",
    "2026-03-29T21:59:59.999Z": "2026-03-29",
    "2026-03-29T22:00:00.000Z": "2026-03-30",
    "2026-10-24T22:00:00.000Z": "2026-10-25",
    "2026-10-25T22:59:59.999Z": "2026-10-25",
    "2026-10-25T23:00:00.000Z": "2026-10-26",
    "9999-12-31T23:59:59.999Z": "9999-12-31",
}


def set_zone(user, zone):
    ok(user.post(f"{ORGANIZATION}/update", {"data": {"timezone": zone}}))


def groups(user, granularity, **body):
    body |= {"groupBy": [{"field": "at", "dateGranularity": granularity}], "aggregations": [{"function": "count"}]}
    return {group["at"]: group["count"] for group in ok(query(user, "row", **body))["records"]}


def at_midsummer_night(monkeypatch):
    """It is 1 July in Tokyo and 30 June in Lima."""
    monkeypatch.setattr(clock, "now", lambda: int(datetime.fromisoformat("2020-06-30T20:00:00Z").timestamp() * 1000))


def test_day_filters_and_groups_agree_on_the_days_that_clocks_change(stack, operator):
    define(stack, "row", {"at": "datetime"})
    create_many(operator, "row", [{"at": at} for at in [*BERLIN, None]])
    set_zone(operator, "Europe/Berlin")
    days = {day: [at for at in BERLIN if BERLIN[at] == day] for day in BERLIN.values()}
    for day, instants in days.items():
        for test in (day, {"$in": [day, "2000-01-01"]}, {"$between": [day, day]}, {"$gte": day, "$lte": day}):
            assert column(operator, "row", "at", where={"at": test}) == instants
    assert groups(operator, "day") == {None: 1} | {day: len(instants) for day, instants in days.items()}
    assert groups(operator, "day", timezone="cet") == groups(operator, "day")
    assert groups(operator, "quarter") == {None: 1, "0001-Q1": 1, "2026-Q1": 5, "2026-Q4": 3, "9999-Q4": 1}
    assert groups(operator, "week")["2026-W14"] == 1
    assert (
        groups(operator, "year", timezone="UTC")["2025"] == groups(operator, "year", timezone="Etc/GMT+5")["2025"] == 1
    )
    listed = ok(operator.get("/data/row", at="2026-03-28", **{"$timezone": "America/New_York"}))["records"]
    assert [record["at"] for record in listed] == list(BERLIN)[2:4]
    assert ok(query(operator, "row", timezone="Berlin"), 400)["code"] == "INVALID_REQUEST"


def test_an_actions_conditions_have_the_organizations_day(stack, operator, monkeypatch):
    at_midsummer_night(monkeypatch)
    save_action(stack, "in_july", "return 1", object_name=None, visible="string(today()) == '2020-07-01'")
    assert operator.post("/actions/global/in_july", {}).status_code == 403
    set_zone(operator, "Asia/Tokyo")
    ok(operator.post("/actions/global/in_july", {}))


def test_a_day_whose_midnight_is_skipped_begins_when_the_clocks_jump(stack, operator):
    define(stack, "row", {"at": "datetime"})
    create_many(operator, "row", [{"at": "2026-09-06T03:59:59.999Z"}, {"at": "2026-09-06T04:00:00Z"}])
    found = column(operator, "row", "at", where={"at": "2026-09-06"}, timezone="America/Santiago")
    assert found == ["2026-09-06T04:00:00.000Z"]
    assert groups(operator, "day", timezone="America/Santiago") == {"2026-09-05": 1, "2026-09-06": 1}


def test_today_tokens_defaults_and_autonumbers_go_by_the_organization_of_the_record(start_stack, monkeypatch):
    stack = start_stack(posture="group")
    fields = {
        "number": {"type": "autonumber", "autonumberFormat": "{YYYYMMDD}-{0}"},
        "day": {"type": "date", "defaultValue": "NOW()"},
        "due": {"type": "date", "defaultValue": {"dialect": "cel", "source": "daysFromNow(1)"}},
        "today": {"type": "formula", "expression": "today()", "returnType": "date"},
    }
    rule = {"name": "past", "type": "script", "condition": "record.day > today()", "message": "Not yet"}
    define(stack, "row", fields, validations=[rule])
    ann, bob = new_user(stack, "ann"), new_user(stack, "bob")
    tokyo = new_organization(ann, "tokyo")
    set_zone(ann, "Asia/Tokyo")
    join(stack, ann, lima := new_organization(bob, "lima"), "owner")
    activate(ann, tokyo)
    set_zone(bob, "America/Lima")
    at_midsummer_night(monkeypatch)
    here, there = add_row(ann, "row"), add_row(ann, "row", organization_id=lima)
    assert [here[name] for name in fields] == ["20200701-1", "2020-07-01", "2020-07-02", "2020-07-01"]
    assert [there[name] for name in ("number", "day", "due")] == ["20200630-1", "2020-06-30", "2020-07-01"]
    assert bob.post("/data/row", {"day": "2020-07-01"}).status_code == 400
    assert column(ann, "row", "id", where={"day": "{today}"}) == [here["id"]]
    assert column(ann, "row", "id", where={"day": "{month_end}"}, timezone="America/Lima") == [there["id"]]


def test_the_rules_of_a_delete_go_by_the_organization_of_the_record(start_stack, monkeypatch):
    stack = start_stack(posture="group")
    in_july = {"name": "closed", "type": "script", "condition": "string(today()) == '2020-07-01'", "message": "Closed"}
    define(stack, "row", {"name": "text"}, validations=[in_july | {"events": ["delete"]}])
    define(stack, "tag", {"name": "text"})
    untagged_in_july = in_july | {"condition": f"record.tag == null && {in_july['condition']}"}
    define(stack, "note", {"tag": {"type": "lookup", "reference": "tag"}}, validations=[untagged_in_july])
    ann, bob = new_user(stack, "ann"), new_user(stack, "bob")
    tokyo = new_organization(ann, "tokyo")
    set_zone(ann, "Asia/Tokyo")
    join(stack, ann, lima := new_organization(bob, "lima"), "owner")
    activate(ann, tokyo)
    set_zone(bob, "America/Lima")
    at_midsummer_night(monkeypatch)
    here, there = add_row(ann, "row"), add_row(ann, "row", organization_id=lima)
    assert [ann.delete(f"/data/row/{row['id']}").status_code for row in (here, there)] == [400, 200]
    tags = add_row(ann, "tag"), add_row(ann, "tag", organization_id=lima)
    for tag in tags:
        add_row(ann, "note", tag=tag["id"], organization_id=tag["organization_id"])
    assert [ann.delete(f"/data/tag/{tag['id']}").is_success for tag in tags] == [False, True]


def test_a_formula_that_becomes_a_stored_field_keeps_the_organizations_day(stack, operator, monkeypatch):
    set_zone(operator, "Asia/Tokyo")
    at_midsummer_night(monkeypatch)
    define(stack, "row", {"day": {"type": "formula", "expression": "today()", "returnType": "date"}})
    assert add_row(operator, "row")["day"] == "2020-07-01"
    define(stack, "row", {"day": "date"})
    assert column(operator, "row", "day") == ["2020-07-01"]
