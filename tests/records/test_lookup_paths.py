import json
import random
from collections import Counter

import pytest

from tenon_model import limits
from tests.support.records import CRUD, column, create_many, define, holder, query, summary
from tests.support.stack import ok, refused

READ = {"allowRead": True}
TARGETS = {"customer": "customer", "watchers": "customer", "parent": "customer", "region": "region"}
SINGLE = ["customer.tier", "customer.region.tier", "customer.parent.tier", "customer.parent.parent.tier"]
SINGLE += ["customer.parent.region.tier", "customer.twice", "tier"]


def lookup(reference, **keys):
    return {"type": "lookup", "reference": reference, **keys}


def define_all(stack):
    common = {"name": "text", "tier": "number"}
    twice = {"type": "formula", "expression": "record.tier * 2"}
    define(stack, "region", common)
    define(stack, "customer", common | {"region": lookup("region"), "parent": lookup("customer"), "twice": twice})
    define(stack, "ticket", common | {"customer": lookup("customer"), "watchers": lookup("customer", multiple=True)})


def values(tables, row, path):
    """All that a path leads to, where `tables` holds the records that may be read."""
    step, _, rest = path.partition(".")
    if not rest:
        return [] if row[step] is None else [row[step]]
    ids = row[step] if isinstance(row[step], list) else [row[step]]
    targets = tables[TARGETS[step]]
    return [value for one in ids if one in targets for value in values(tables, targets[one], rest)]


def passes(found, operator, operand):
    if opposite := {"$ne": "$eq", "$nin": "$in"}.get(operator):
        return not passes(found, opposite, operand)
    if operator == "$in":
        return any(passes(found, "$eq", one) for one in operand)
    if operator == "$null" or operand is None:
        return (not found) == (operand is not False)
    return any(value == operand if operator == "$eq" else value > operand for value in found)


def random_filter(draw, tables, depth):
    """A filter in one of its spellings, and what it means."""
    if depth and draw.random() < 0.5:
        (left, first), (right, second) = (random_filter(draw, tables, depth - 1) for _ in range(2))
        return draw.choice(
            [
                ({"$or": [left, right]}, lambda row: first(row) or second(row)),
                ({"$and": [left, {"$not": right}]}, lambda row: first(row) and not second(row)),
            ]
        )
    path = draw.choice([*SINGLE, "watchers.tier", "watchers.parent.region.tier"])
    value, some = draw.choice([None, 1, 2]), draw.sample([None, 1, 2, 3], 2)
    tests = [("$eq", value), ("$ne", value), ("$gt", 1), ("$in", some), ("$nin", some), ("$null", value == 1)]
    operator, operand = draw.choice(tests)
    where = {operator: operand}
    for key in reversed(path.split(".", draw.randrange(4))):
        where = {key: where}
    return where, lambda row: passes(values(tables, row, path), operator, operand)


def test_random_queries_through_lookups_see_only_what_the_caller_may_read(stack):
    define_all(stack)
    draw, rows = random.Random(1), {}
    for name, count in (("region", 4), ("customer", 12), ("ticket", 40)):
        given = []
        for number in range(count):
            row = {"id": f"{name}{number:02}", "name": draw.choice(["open"] * 4 + ["secret"])}
            row["tier"] = draw.choice([None, 1, 2, 3])
            customers = [None, *(f"customer{n:02}" for n in range(number if name == "customer" else 12))]
            if name == "customer":
                row |= {"parent": draw.choice(customers), "region": f"region{draw.randrange(4):02}"}
            elif name == "ticket":
                row |= {"customer": draw.choice(customers), "watchers": draw.sample(customers[1:], draw.randrange(3))}
            given.append(row)
        rows[name] = create_many(stack.operator, name, given)
    policy = {"name": "open", "object": "*", "operation": "select", "using": "name == 'open'"}
    user = holder(stack, dict.fromkeys(rows, READ), rowLevelSecurity=[policy])
    tables = {name: {row["id"]: row for row in some if row["name"] == "open"} for name, some in rows.items()}
    tickets, telling = list(tables["ticket"].values()), 0
    for _ in range(120):
        where, holds = random_filter(draw, tables, 2)
        expected = [row["id"] for row in tickets if holds(row)]
        assert column(user, "ticket", "id", where=where, fields=["id"]) == expected, where
        telling += 0 < len(expected) < len(tickets)
    assert telling > 70
    for path in SINGLE:
        value = {row["id"]: sum(values(tables, row, path)) for row in tickets}
        assert column(user, "ticket", "id", orderBy=path) == sorted(value, key=value.get)
        totals = [{"function": "count"}, {"function": "sum", "field": path, "alias": "sum"}]
        expected = [
            {path: key or None, "count": n, "sum": key * n} for key, n in sorted(Counter(value.values()).items())
        ]
        assert ok(query(user, "ticket", groupBy=[path], aggregations=totals))["records"] == expected


@pytest.fixture
def tickets(stack):
    define_all(stack)
    create_many(stack.operator, "region", [{"id": "north", "name": "North"}])
    create_many(stack.operator, "customer", [{"id": "c1", "tier": 1, "region": "north"}, {"id": "c2", "tier": 2}])
    given = [{"name": "a", "customer": "c2"}, {"name": "b", "customer": "c1"}, {"name": "c"}]
    return create_many(stack.operator, "ticket", given)


def test_every_part_of_a_read_takes_a_path(operator, tickets):
    def listed(**parameters):
        return ok(operator.get("/data/ticket", **parameters))["records"]

    assert [row["name"] for row in listed(**{"customer.region.name": "North"})] == ["b"]
    assert [row["name"] for row in listed(filter='["customer.tier", ">", 0]', sort="-customer.tier")] == ["a", "b"]
    assert [row["customer.tier"] for row in listed(groupBy="customer.tier")] == [None, 1, 2]
    expand = json.dumps({"customer": {"fields": ["tier"], "where": {"region.name": "North"}}})
    assert [row["customer"] for row in listed(expand=expand)] == ["c2", {"tier": 1}, None]
    counted = [{"function": "count", "alias": "gold", "filter": {"customer": {"tier": 1}}}]
    by_year = [{"field": "customer.created_at", "dateGranularity": "year", "alias": "year"}]
    page = query(operator, "ticket", groupBy=by_year, aggregations=counted, having={"year": {"$ne": None}})
    assert ok(page)["records"] == [{"year": tickets[0]["created_at"][:4], "gold": 1}]


def test_an_object_that_may_not_be_read_is_an_empty_lookup(stack, tickets):
    user = holder(stack, {"ticket": READ, "region": READ, "customer": {"allowRead": False}})
    for path in ("customer.tier", "customer.region.name", "customer.id"):
        assert column(user, "ticket", where={path: None}) == ["a", "b", "c"]
        assert column(user, "ticket", where={path: {"$exists": True}}) == []
        assert column(user, "ticket", orderBy=path) == ["a", "b", "c"]
        assert column(user, "ticket", path, groupBy=[path]) == [None]


def test_an_object_that_the_api_does_not_serve_is_an_empty_lookup(stack, tickets):
    define(stack, "region", {"name": "text", "tier": "number"}, enable={"apiEnabled": False})
    assert column(stack.operator, "ticket", where={"customer.region.name": "North"}) == []


def test_no_path_passes_an_after_find_hook(stack, tickets):
    hook = {"name": "audit", "object": "customer", "events": ["afterFind"], "body": {"language": "js", "source": "1"}}
    ok(stack.operator.put("/meta/hook/audit", hook))
    refused(query(stack.operator, "ticket", groupBy=["customer.tier"]), 400, "INVALID_FIELD")


@pytest.mark.parametrize("hidden", ["ticket.customer", "customer.tier"])
def test_no_path_passes_a_hidden_field(stack, tickets, hidden):
    user = holder(stack, {"ticket": CRUD, "customer": CRUD}, fields={hidden: {"readable": False}})
    other = {"tier": {"$gt": {"$field": "customer.tier"}}}
    for body in ({"where": {"customer.twice": 2}}, {"where": other}, {"orderBy": "customer.tier"}):
        refused(query(user, "ticket", **body), 403, "PERMISSION_DENIED")


def test_a_summary_filters_through_lookups(stack, tickets):
    fields = ok(stack.operator.get("/meta/object/region"))["item"]["fields"]
    inner = summary("customer", "count", filter={"region.name": "North", "tier": {"$lt": {"$field": "twice"}}})
    define(stack, "region", fields | {"customers": inner})
    assert column(stack.operator, "region", "customers") == [1]
    assert column(stack.operator, "ticket", where={"customer.region.customers": 1}) == ["b"]


def test_a_path_that_leads_nowhere_or_too_far_is_refused(operator, tickets):
    refused(query(operator, "ticket", where={"customer.nope": 1}), 400, "INVALID_FIELD")
    many = [{"customer.tier": n} for n in range(limits.QUERY_LOOKUPS)]
    assert column(operator, "ticket", where={"$or": many}) == ["a", "b"]
    too_far = {"customer.parent.parent.parent.tier": 1}
    for where in ({"name.length": 1}, {"owner_id.name": "x"}, too_far, {"$or": [*many, many[0]]}):
        refused(query(operator, "ticket", where=where), 400, "INVALID_FILTER")
    refused(query(operator, "ticket", orderBy="watchers.tier"), 400, "INVALID_SORT")
    refused(query(operator, "ticket", groupBy=["watchers.tier"]), 400, "INVALID_FIELD")


def test_a_path_stays_inside_the_wall_where_ids_repeat(walled):
    define_all(walled)
    for owner, tier in ((walled.north, 1), (walled.south, 2)):
        create_many(owner, "customer", [{"id": "same", "tier": tier}])
        create_many(owner, "ticket", [{"name": "own", "customer": "same", "watchers": ["same"]}])
    assert column(walled.north, "ticket", where={"$or": [{"customer.tier": 2}, {"watchers.tier": 2}]}) == []
    assert column(walled.south, "ticket", orderBy="customer.tier") == ["own"]
    counted = ok(query(walled.south, "ticket", groupBy=["customer.tier"], aggregations=[{"function": "count"}]))
    assert counted["records"] == [{"customer.tier": 2, "count": 1}]
