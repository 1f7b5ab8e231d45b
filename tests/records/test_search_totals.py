"""A search's page and its total share one scan. Whatever the order and the window, both are those of the matches."""

import itertools

import pytest

from tenon_records.access.statements import Statements
from tests.support.people import join, new_organization, new_user
from tests.support.records import create_many, define, query
from tests.support.stack import ok

ORDERS = {
    None: lambda row: row["id"],
    "size": lambda row: (row["size"], row["id"]),
    "-size": lambda row: (-row["size"], -int(row["id"])),
    "rank": lambda row: (row["rank"], row["id"]),
}
WINDOWS = [(0, 0), (0, 1), (0, 5), (3, 5), (9, 2), (0, 100), (15, 100), (100, 5)]


def rows(numbers):
    """Their ids are not in the order in which they are stored."""
    return [
        {"id": f"{n * 37 % 101:03}", "name": ("Élan", "other", "elan")[n % 3], "size": n % 7, "rank": n % 5}
        for n in numbers
    ]


@pytest.mark.parametrize("posture", ["isolated", "group"])
def test_a_search_counts_each_match_once_in_any_order_and_window(start_stack, database_url, posture):
    stack = start_stack(database_url=database_url, posture=posture)
    define(stack, "row", {"name": "text", "size": "number", "rank": "number"}, indexes=[{"fields": ["rank"]}])
    user, other, stranger = (new_user(stack, name) for name in ("user", "other", "stranger"))
    new_organization(user, "first")
    second = new_organization(other, "second")
    new_organization(stranger, "third")
    seen = create_many(user, "row", rows(range(30)))
    others = create_many(other, "row", rows(range(30, 45)))
    create_many(stranger, "row", rows(range(45, 60)))
    if posture == "group":
        join(stack, user, second, "owner")
        seen += others
    for (order, key), (offset, limit), least in itertools.product(ORDERS.items(), WINDOWS, (None, 2)):
        matches = sorted((row for row in seen if row["name"] != "other" and row["rank"] >= (least or 0)), key=key)
        body = {"search": "elan", "offset": offset, "limit": limit} | ({"orderBy": order} if order else {})
        page = ok(query(user, "row", **body, where={"rank": {"$gte": least}} if least else {}))
        expected = matches[offset : offset + limit], len(matches), offset + limit < len(matches)
        assert (page["records"], page["total"], page["hasMore"]) == expected, (body, least)


def test_a_search_tests_no_row_twice_for_its_total(stack, operator, monkeypatch):
    define(stack, "row", {"name": "text", "size": "number", "rank": "number"})
    create_many(operator, "row", rows(range(30)))
    real, counted = Statements.rows, []

    def noting(self, statement):
        found = real(self, statement)
        if statement.text.startswith("SELECT count(*)"):
            counted.append(found[0][0])
        return found

    monkeypatch.setattr(Statements, "rows", noting)
    assert ok(query(operator, "row", search="elan", limit=5, orderBy="size"))["total"] == 20
    assert ok(query(operator, "row", search="elan", limit=5))["total"] == 20
    assert counted == [14]  # those after the page, and after the one that shows that there are more
