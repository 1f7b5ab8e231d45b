import json

import pytest

from tenon_model import clock
from tests.support.items import problems, put
from tests.support.records import CRUD, column, create_many, define, holder, query, read, save_object, summary
from tests.support.released import earlier_rules
from tests.support.stack import ok, refused

DAY = 86_400_000
TODAY = "2026-04-08"


@pytest.fixture
def advance(monkeypatch):
    """It is noon of TODAY, until some days are let pass."""
    times = [1_775_649_600_000]
    monkeypatch.setattr(clock, "now", lambda: times[-1])
    return lambda days: times.append(times[-1] + days * DAY)


@pytest.fixture
def member(advance, stack, operator):
    """Is assigned the task `due` of the only project."""
    define(stack, "project", {"name": "text", "start": "date"})
    project = {"type": "lookup", "reference": "project"}
    define(stack, "task", {"name": "text", "day": "date", "at": "datetime", "who": "text", "project": project})
    user = holder(stack, {"task": CRUD, "project": CRUD})
    create_many(operator, "project", [{"id": "p", "name": "Roof", "start": TODAY}])
    rows = [
        {"name": "old", "day": "2026-03-01", "at": "2026-03-01T08:00:00Z", "who": "{today}"},
        {"name": "due", "day": TODAY, "at": f"{TODAY}T11:30:00Z", "who": user.id},
        {"name": "next", "day": "2026-04-09", "at": "2026-04-09T23:00:00Z"},
    ]
    create_many(operator, "task", [row | {"id": f"{n}", "project": "p"} for n, row in enumerate(rows)])
    return user


def names(client, **parameters):
    return [record["name"] for record in ok(client.get("/data/task", **parameters))["records"]]


def test_tokens_are_resolved_in_every_notation_and_for_each_caller(member, operator):
    for where, expected in [
        ({"who": "{current_user_id}"}, ["due"]),
        ({"$not": {"who": {"$in": ["${current_user_id}", None]}}}, ["old"]),
        (["day", "between", ["{30_days_ago}", "{today}"]], ["due"]),
        ([{"field": "day", "operator": "before", "value": "{month_start}"}], ["old"]),
        (["or", ["day", ">", "{now}"], ["at", "<", "{1_hour_ago}"]], ["old", "next"]),
        ({"at": "{today}"}, ["due"]),
        ({"at": {"$lte": "{tomorrow}", "$gt": "{last_month_end}"}}, ["due", "next"]),
        ({"at": {"$nin": ["{today}", "{tomorrow}"]}}, ["old"]),
        ({"organization_id": "{current_org_id}"}, ["old", "due", "next"]),
    ]:
        assert column(member, "task", where=where) == names(member, filter=json.dumps(where)) == expected, where
    assert names(member, who="{current_user_id}", day="{today}") == ["due"]
    assert names(operator, who="{current_user_id}") == []


def test_tokens_are_resolved_in_groups_and_expansions(member, advance):
    late = {"function": "count", "alias": "late", "filter": {"day": {"$lt": "{today}"}}}
    expand = {"project": {"fields": ["name"], "where": {"start": "{today}"}}}

    def answers():
        return [
            column(member, "task", "late", aggregations=[late]),
            column(member, "task", "day", groupBy=["day"], having={"day": {"$gte": "{today}"}}),
            column(member, "task", "project", expand=expand, limit=1),
            read(member, "task", {"id": "0"}, expand=json.dumps(expand))["project"],
        ]

    assert answers() == [[1], [TODAY, "2026-04-09"], [{"name": "Roof"}], {"name": "Roof"}]
    advance(1)
    assert answers() == [[2], ["2026-04-09"], ["p"], "p"]


def test_a_summary_follows_the_day_and_the_reader(stack, member, operator, advance):
    define(stack, "client", {"name": "text"})
    late = summary("task", "count", filter={"day": {"$lt": "{today}"}})
    mine = summary("task", "count", filter=["who", "=", "{current_user_id}"])
    client = {"type": "lookup", "reference": "client"}
    define(stack, "project", {"name": "text", "start": "date", "late": late, "mine": mine, "client": client})
    define(stack, "client", {"name": "text", "late": summary("project", "sum", "late")})
    [acme] = create_many(operator, "client", [{"name": "Acme"}])
    ok(operator.patch("/data/project/p", {"client": acme["id"]}))

    assert (column(member, "project", "mine"), column(operator, "project", "mine")) == ([1], [0])
    for late in 1, 2:
        assert column(member, "project", "late", where={"late": late}) == [late]
        assert column(operator, "client", "late") == [late]
        assert ok(member.patch("/data/project/p", {"name": "Attic"}))["record"]["late"] == late
        advance(1)


def test_text_in_braces_is_found_as_a_literal(member):
    text = {"$literal": "{today}"}
    for where in {"who": text}, {"who": {"$in": [text, "x"]}}, ["who", "contains", text]:
        assert column(member, "task", where=where) == ["old"]
    assert column(member, "task", search="{today}") == ["old"]


def test_an_unknown_token_is_refused_wherever_it_stands(member):
    bad = {"name": {"$in": ["a", "{current_user}"]}}
    for body in [
        {"where": {"$or": [{}, bad]}},
        {"groupBy": ["name"], "having": bad},
        {"aggregations": [{"function": "count", "filter": bad}]},
        {"expand": {"project": {"where": bad}}},
    ]:
        assert refused(query(member, "task", **body), 400, "FILTER_TOKEN_UNKNOWN")["token"] == "current_user"
    refused(member.get("/data/task", who="{me}"), 400, "FILTER_TOKEN_UNKNOWN")


def test_the_organization_has_no_value_for_a_caller_without_one(walled):
    define(walled, "task", {"name": "text"})
    where = {"name": "{current_org_id}"}
    create_many(walled.north, "task", [{"name": walled.north.organization}, {"name": walled.south.organization}])
    assert column(walled.north, "task", where=where) == [walled.north.organization]
    refused(query(walled.operator, "task", where=where), 400, "FILTER_TOKEN_UNRESOLVED")


def test_a_summary_with_an_unknown_token_is_refused_and_a_stored_one_is_null_and_listed(stack, member):
    fields = {"name": "text", "start": "date", "odd": summary("task", "count", filter={"who": "{me}"})}
    error = refused(save_object(stack, "project", fields), 422, "INVALID_METADATA")
    assert [issue["path"] for issue in error["issues"]] == ["fields.odd.summaryOperations.filter"]
    with earlier_rules(stack):
        define(stack, "project", fields)
    assert column(stack.operator, "project", "odd") == [None]
    assert ["{me}" in problem for problem in problems(stack)] == [True]


def test_a_view_with_an_unknown_token_is_saved_with_an_advisory(member, operator):
    def advisories(value):
        config = {
            "type": "grid",
            "columns": ["name"],
            "filter": [{"field": "who", "operator": "equals", "value": value}],
        }
        view = {"name": "task.mine", "object": "task", "viewKind": "list", "config": config}
        return [(each["path"], each["code"]) for each in ok(put(operator, "view", view)).get("advisories", [])]

    assert advisories("{me}") == [("config.filter", "filter_token")]
    assert advisories("{current_user_id}") == advisories({"$literal": "{me}"}) == []
