"""What the rows that exist get of a new field."""

from tests.support.tables import define


def test_a_new_autonumber_numbers_each_organizations_rows_in_the_order_of_their_creation(tables):
    tables.save(define("task", {"region": "text"}))
    ids = tables.fill("task", "region", ["N", "N", "S", "N", "N", None, "N"])
    numbered = define("task", {"region": "text", "number": {"type": "autonumber", "autonumberFormat": "{region}-{00}"}})
    assert tables.save(numbered) == [("number", "add", 0), ("number", "number", 6)]
    ids.append(tables.add("task", {"region": "N"}, "t2"))
    numbers = {record["id"]: record["number"] for record in tables.records("task")}
    assert [numbers[each] for each in ids] == ["N-01", "N-01", "S-01", "N-02", "N-02", None, "N-03", "N-03"]
    assert tables.roll_back(1) == [("number", "retire", 7)]


def test_a_new_booleans_default_fills_the_rows_and_no_other_optional_default_does(tables):
    tables.save(define("task", {"name": "text"}))
    tables.fill("task", "name", ["a", "b"])
    fields = {"done": {"type": "boolean", "defaultValue": False}, "size": {"type": "number", "defaultValue": 1}}
    steps = tables.save(define("task", {"name": "text", "flag": "boolean", **fields}))
    assert [step for step in steps if step[1] == "fill"] == [("done", "fill", 2)]
    assert [tables.values("task", name) for name in ("done", "size", "flag")] == [[False] * 2, *[[None] * 2] * 2]
