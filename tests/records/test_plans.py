"""Which index serves which page, as each database's planner says under an ordinary role."""

import re
from datetime import date, timedelta

import pytest

from tenon_records.sql import sql
from tenon_records.statements import Statements
from tests.support.items import add_row, lookup
from tests.support.records import create_many, define, query
from tests.support.stack import ok

ROWS = 3_000
VALUES = {
    "number": lambda n: 2**60 + n,
    "currency": lambda n: (n - 1_000) / 4,
    "text": lambda n: f"t{n:04}",
    "email": lambda n: f"e{n:04}@example.com",
    "date": lambda n: f"{date(2020, 1, 1) + timedelta(n)}",
    "datetime": lambda n: f"{date(2020, 1, 1) + timedelta(n)}T09:30:00Z",
    "time": lambda n: f"09:{n // 60:02}:{n % 60:02}",
    "select": lambda n: f"o{n:04}",
}


@pytest.fixture
def plans(walled, database_url, request, monkeypatch):
    """Gives the plans of the statements that a query runs on a filled table, each as text."""
    fields = {name: name for name in VALUES} | {"boolean": "boolean", "up": lookup("parent")}
    define(walled, "parent", {"name": "text"})
    indexes = [{"fields": [name]} for name in [*VALUES, "boolean"]]
    define(walled, "row", fields | {"code": {"type": "number", "unique": True}}, indexes=indexes)
    rows = [{name: value(n) for name, value in VALUES.items()} | {"code": n, "boolean": False} for n in range(ROWS)]
    up = add_row(walled.north, "parent", id="p")["id"]
    create_many(walled.north, "row", [*rows, *[{"boolean": True, "up": up}] * 2])
    if database_url:
        request.getfixturevalue("postgres").admin("VACUUM ANALYZE", database_url.rpartition("/")[2])
    real, found = Statements.rows, []

    def explained(self, statement):
        if "set_config" not in statement.text:
            steps = real(self, sql("EXPLAIN {}" if database_url else "EXPLAIN QUERY PLAN {}", statement))
            found.append("\n".join(step[-1] for step in steps))
        return real(self, statement)

    def plans(**body):
        found.clear()
        assert ok(query(walled.north, "row", **body))["records"], body
        return found

    monkeypatch.setattr(Statements, "rows", explained)
    return plans


def searches(plan, field):
    """Whether a test of the field bounds the part of an index that is read."""
    return re.search(rf"(Index Cond: |USING .*INDEX ).*[( ]{field}_\d+\b", plan)


def narrow_tests():
    for name, value in VALUES.items():
        low, middle, high = value(2), value(ROWS // 2), value(ROWS - 3)
        tests = {"$eq": middle, "$in": [low, high], "$between": [value(0), low], "$null": True}
        yield from ((name, {operator: operand}) for operator, operand in tests.items())
        yield from ((name, {operator: low}) for operator in ("$lt", "$lte"))
        yield from ((name, {operator: high}) for operator in ("$gt", "$gte"))
    yield from (("text", test) for test in ({"$startsWith": "t000"}, {"$like": "t000_"}, {"$like": "t000%1"}))
    yield from (("boolean", test) for test in (True, {"$in": [True]}, {"$gt": False}))
    yield from (("up", test) for test in ("p", {"$in": ["p", "q"]}))
    yield from (("code", test) for test in (7, {"$in": [7, 8]}, {"$lt": 3}))
    yield "datetime", "2020-01-05"


def test_every_narrow_test_of_an_indexed_field_searches_its_index(plans):
    scans = [(name, test) for name, test in narrow_tests() if not searches(plans(where={name: test})[0], name)]
    assert scans == []


def test_a_page_in_the_order_of_an_index_is_not_sorted(plans):
    bodies = [{}, {"where": {"boolean": False}}, {"orderBy": "-id"}]
    for name, value in VALUES.items():
        bodies += [{"orderBy": name}, {"orderBy": f"-{name}", "where": {name: {"$gt": value(9)}}}]
    assert [body for body in bodies if re.search("Sort|ORDER BY", plans(**body, limit=20)[0])] == []


def test_a_total_is_counted_in_an_index_and_only_if_the_page_does_not_show_it(plans):
    for where in {"currency": {"$lt": -240}}, {"up": "p"}, {"text": {"$startsWith": "t000"}}:
        assert re.search("Index Only Scan|COVERING INDEX", plans(where=where, limit=1)[1])
        assert len(plans(where=where)) == len(plans(where=where, limit=1, count=False)) == 1
    assert len(plans(offset=ROWS)) == 1
