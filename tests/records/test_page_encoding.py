"""A page's records are written as JSON by column, and one record's by field. Both give the same."""

from tests.support.records import CRUD, create_many, define, holder, query, read
from tests.support.stack import ok

VALUES = {
    "text": ['a "b" \\ \n\t\x1f é 🙂', ""],
    "number": [2**60 + 1, 0.1 + 0.2],
    "currency": [0, -12.5],
    "boolean": [True, False],
    "date": ["2030-01-31", "1999-12-31"],
    "tags": [["é", "b"], ["c"]],
    "json": [{"a": [1, None, {"b": 0.5}]}, [False]],
    "password": ["a long password", "another password"],
}


def test_a_page_serves_each_record_as_a_get_does(stack, operator):
    define(stack, "row", {name: name for name in VALUES} | {"field_1": "text", "field_0": "number"})
    filled = [{name: values[n] for name, values in VALUES.items()} | {"field_0": n, "field_1": "x"} for n in (0, 1)]
    made = create_many(operator, "row", [*filled, {}])
    member = holder(stack, {"row": CRUD}, fields={"row.currency": {"readable": False, "editable": False}})
    for client in operator, member:
        each = [list(read(client, "row", record).items()) for record in made]
        for limit in 2, 3:  # without nulls, and with them
            page = ok(query(client, "row", limit=limit))["records"]
            assert repr([list(record.items()) for record in page]) == repr(each[:limit])
        assert ("currency" in page[0]) is (client is operator)
    assert [record["number"] for record in page] == [*VALUES["number"], None]
    chosen = ok(query(operator, "row", fields=["id", "boolean"]))["records"]
    assert chosen == [{"id": record["id"], "boolean": record["boolean"]} for record in made]
