"""Numbers at the edges of 64-bit integers and of doubles, on which the two databases differ by themselves."""

import random
from decimal import Decimal

from tenon_model import numbers
from tests.support.records import column, create_many, define, query
from tests.support.stack import ok

LOWEST = -(2**63)
TOTAL = {"groupBy": ["name"], "aggregations": [{"function": "sum", "field": "n", "alias": "total"}]}


def test_the_double_and_the_integer_minus_two_to_the_63_are_one_number(stack):
    define(stack, "note", {"name": "text", "n": "number"})
    given = {"double": float(LOWEST), "integer": LOWEST, "above": LOWEST + 1, "below": float(LOWEST - 2048)}
    made = create_many(stack.operator, "note", [{"name": name, "n": n} for name, n in given.items()])
    assert [repr(record["n"]) for record in made[:2]] == [str(LOWEST)] * 2
    for operand in (LOWEST, float(LOWEST)):
        assert sorted(column(stack.operator, "note", where={"n": operand})) == ["double", "integer"]
        assert column(stack.operator, "note", where={"n": {"$lt": operand}}) == ["below"]
        assert sorted(column(stack.operator, "note", **TOTAL, having={"total": operand})) == ["double", "integer"]


def test_a_total_equals_the_number_that_it_is_served_as(stack):
    define(stack, "note", {"name": "text", "n": "number"})
    chance = random.Random(1)
    parts = [[1e23], [1e21, 1], [LOWEST, -1], [LOWEST, 0.5], [2**63 - 1, 1], [1.7976931348623157e308]]
    for _ in range(150):
        large = float(f"{chance.randrange(-(10**16), 10**16)}e{chance.randrange(8)}")
        parts.append([large, chance.choice([0, 0.5, 1, 65_536])])
    create_many(stack.operator, "note", [{"name": str(at), "n": n} for at, each in enumerate(parts) for n in each])
    totals = {str(at): numbers.nearest(sum(Decimal(repr(n)) for n in each)) for at, each in enumerate(parts)}
    for having in ({"$in": list(totals.values())}, {"$ne": 0}):
        groups = ok(query(stack.operator, "note", **TOTAL, having={"total": having}, limit=200))["records"]
        assert {group["name"]: group["total"] for group in groups} == totals
    assert column(stack.operator, "note", **TOTAL, having={"total": 1e23}) == ["0"]
