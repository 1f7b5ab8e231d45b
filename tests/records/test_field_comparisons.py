import operator as operators
import random
from datetime import date, timedelta

import pytest

from tests.support.records import column, create_many, define, query
from tests.support.stack import refused

ORDERS = {"$gt": operators.gt, "$gte": operators.ge, "$lt": operators.lt, "$lte": operators.le}
NUMBERS = [None, -1, 0.5, 2, 10, 2**53 + 1]
DAYS = [None, "2026-02-27", "2026-02-28", "2026-03-01"]
INSTANTS = [None, "2026-02-28T00:00:00Z", "2026-02-28T23:59:59Z", "2026-03-01T08:00:00Z"]


@pytest.fixture
def rows(stack):
    choices = {"a": NUMBERS, "b": NUMBERS, "due": DAYS, "at": INSTANTS, "sla": INSTANTS, "grace": [None, -1, 1, 2.5]}
    kinds = {"a": "number", "b": "number", "due": "date", "at": "datetime", "sla": "datetime", "grace": "number"}
    half = {"type": "formula", "expression": "record.b / 4"}
    define(stack, "ticket", kinds | {"name": "text", "tags": "tags", "half": half})
    draw = random.Random(1)
    return create_many(stack.operator, "ticket", [{n: draw.choice(v) for n, v in choices.items()} for _ in range(60)])


def holds(left, operator, right):
    if operator in ("$eq", "$ne"):
        return (left == right) == (operator == "$eq")
    return None not in (left, right) and ORDERS[operator](left, right)


def test_two_fields_compare_as_a_field_and_a_value_do(operator, rows):
    for left, right, length in (("a", "b", None), ("a", "half", None), ("at", "sla", None), ("at", "due", 10)):
        for test in ("$eq", "$ne", *ORDERS):
            cut = [(row[left][:length] if length and row[left] else row[left], row) for row in rows]
            expected = [row["id"] for value, row in cut if holds(value, test, row[right])]
            assert column(operator, "ticket", "id", where={left: {test: {"$field": right}}}) == expected
    late = [row["id"] for row in rows if holds(row["at"], "$gt", row["sla"])]
    assert column(operator, "ticket", "id", where=["at", ">", {"$field": "sla"}]) == late
    on_time = column(operator, "ticket", "id", where={"$not": {"at": {"$gt": {"$field": "sla"}}}})
    assert sorted(late + on_time) == [row["id"] for row in rows]


def test_days_are_added_to_the_other_field(operator, rows):
    for offset in (1, {"$field": "grace"}):
        expected = [
            row["id"]
            for row in rows
            if row["at"] and row["due"]
            if date.fromisoformat(row["at"][:10]) - date.fromisoformat(row["due"])
            == timedelta(1 if offset == 1 else int(row["grace"] or 0))
        ]
        assert expected
        assert column(operator, "ticket", "id", where={"at": {"$eq": {"$field": "due", "addDays": offset}}}) == expected


def test_fields_that_do_not_compare_are_refused(operator, rows):
    for test in (
        *({"$gt": {"$field": other}} for other in ("name", "tags", "due", 1, None)),
        *({"$gt": {"$field": "b", "addDays": days}} for days in (1, 1.5, "1", {"$field": "name"})),
        {"$in": {"$field": "b"}},
        {"$in": [{"$field": "b"}]},
    ):
        refused(query(operator, "ticket", where={"a": test}), 400, "INVALID_FILTER")
    refused(query(operator, "ticket", where={"a": {"$field": "nope"}}), 400, "INVALID_FIELD")
