"""Through the real routes, with rows in two organizations and an operator who belongs to neither."""

import pytest

from tests.support.items import add_row, lookup, problems
from tests.support.records import column, create_many, define, delete, patch, query, read, save_object
from tests.support.released import store_row
from tests.support.stack import ok, refused


class Shop:
    """Changes fields of `item`: its own, or those of another package's extension."""

    def __init__(self, stack, extended):
        self.stack, self.operator, self.extended = stack, stack.operator, extended
        self.path = "/meta/object_extension/item" if extended else "/meta/object/item"
        self.package = {"package": "com.example.more"} if extended else {}
        if extended:
            manifest = {"id": "com.example.more", "name": "More", "version": "1.0.0", "type": "app"}
            ok(self.operator.post("/packages", manifest), 201)
            define(stack, "item", {"name": "text"})

    def save(self, fields, **parameters):
        if not self.extended:
            return save_object(self.stack, "item", {"name": "text"} | fields, parameters)
        return self.operator.put(self.path, {"extend": "item", "fields": fields}, **self.package, **parameters)

    def roll_back(self, version, **parameters):
        return self.operator.post(f"{self.path}/rollback", {"toVersion": version}, **self.package, **parameters)

    def fill(self, field, *values):
        """The first value goes to one organization, and the rest to the other."""
        owners = [self.stack.north] + [self.stack.south] * (len(values) - 1)
        return [add_row(owner, "item", **{field: value}) for owner, value in zip(owners, values, strict=True)]

    def values(self, field):
        return column(self.stack.north, "item", field) + column(self.stack.south, "item", field)


@pytest.fixture(params=["own", "extension"])
def shop(request, walled):
    return Shop(walled, request.param == "extension")


def issues(answer):
    return [(issue["code"], issue["count"]) for issue in refused(answer, 409, "DESTRUCTIVE_CHANGE")["issues"]]


def test_values_follow_a_rename_and_its_rollback(shop):
    ok(shop.save({"old": {"type": "text"}}))
    shop.fill("old", "x", "y")
    plan = ok(shop.save({"new": {"type": "text", "renamedFrom": "old"}}))["plan"]
    assert plan["storage"] == [{"object": "item", "field": "new", "action": "rename", "rows": 2}]
    assert shop.values("new") == ["x", "y"]
    refused(shop.stack.north.post("/data/item", {"old": "z"}), 400, "INVALID_FIELD")
    ok(shop.roll_back(1))
    assert shop.values("old") == ["x", "y"]


def test_a_type_changes_only_when_every_value_converts(shop):
    ok(shop.save({"size": {"type": "text"}}))
    _, _, edited, bad = shop.fill("size", "-123", "", "007", "abc")
    [issue] = refused(shop.save({"size": {"type": "number"}}), 409, "DESTRUCTIVE_CHANGE")["issues"]
    assert issue["recordIds"] == [bad["id"]]
    ok(delete(shop.stack.south, "item", bad))
    ok(shop.save({"size": {"type": "number"}}, dryRun="true"))
    assert shop.values("size") == ["-123", "", "007"]

    ok(shop.save({"size": {"type": "number"}}))
    assert shop.values("size") == [-123, None, 7]
    assert column(shop.stack.south, "item", "size", where={"size": {"$gt": 6.5}}) == [7]
    ok(patch(shop.stack.south, "item", edited, size=8))
    ok(shop.roll_back(1))
    assert shop.values("size") == ["-123", "", "8"]


def test_a_rollback_to_a_shorter_limit_cuts_nothing(shop):
    ok(shop.save({"memo": {"type": "text", "maxLength": 255}}))
    ok(shop.save({"memo": {"type": "text"}}))
    shop.fill("memo", "short", "x" * 300)
    assert issues(shop.roll_back(1)) == [("max_length", 1)]
    ok(shop.roll_back(1, force="true"))
    assert shop.values("memo") == ["short", "x" * 300]
    refused(shop.stack.north.post("/data/item", {"memo": "x" * 300}), 400, "VALIDATION_FAILED")


def test_a_field_under_a_retired_name_starts_empty_and_only_a_purge_destroys_the_old_values(shop):
    ok(shop.save({"size": {"type": "number"}}))
    define(shop.stack, "order", {"item": lookup("item")})
    item, _ = shop.fill("size", 1, 2)
    order = add_row(shop.stack.north, "order", item=item["id"])
    assert issues(shop.save({})) == [("field_removed", 2)]
    ok(shop.save({}, force="true"))
    ok(shop.save({"size": {"type": "text"}}))
    assert shop.values("size") == [None, None]
    assert read(shop.stack.north, "order", order) == order

    ok(shop.roll_back(1))
    assert shop.values("size") == [1, 2]
    ok(shop.save({}, force="true"))
    assert max(entry["rows"] for entry in ok(shop.operator.get("/meta/_retired"))["retired"]) == 2
    ok(shop.operator.post("/meta/_purge", {"object": "item"}))
    assert ok(shop.operator.get("/meta/_retired"))["retired"] == []
    assert [code for code, _ in issues(shop.roll_back(1))] == ["storage_purged"]
    assert shop.values("name") == [None, None]


def test_required_and_unique_are_tested_against_the_rows_of_each_organization(shop):
    ok(shop.save({"code": {"type": "text"}}))
    _, missing, twin, _ = shop.fill("code", "a", None, "a", "a")
    for rule, expected in ("required", ("field_required_no_default", 1)), ("unique", ("duplicate_values", 2)):
        for parameters in {"dryRun": "true"}, {}:
            assert issues(shop.save({"code": {"type": "text", rule: True}}, **parameters)) == [expected]
    assert issues(shop.save({"code": {"type": "text", "unique": True}}, force="true")) == [("duplicate_values", 2)]

    ok(patch(shop.stack.south, "item", twin, code="b"))
    ok(shop.save({"code": {"type": "text", "unique": True, "required": True, "defaultValue": "c"}}))
    assert shop.values("code") == ["a", "c", "b", "a"]
    refused(patch(shop.stack.south, "item", missing, code="a"), 409, "UNIQUE_VIOLATION")
    refused(query(shop.stack.south, "item", where={"code": {"$gt": 1}}), 400, "INVALID_FILTER")


def test_a_default_that_would_fill_a_unique_field_twice_is_refused(shop):
    unique = {"type": "number", "unique": True}
    ok(shop.save({"code": unique}))
    shop.fill("code", None, None, None, None)
    filled = {"code": unique | {"required": True, "defaultValue": 1.5}}
    assert issues(shop.save(filled)) == issues(shop.save(filled, force="true")) == [("duplicate_values", 3)]
    assert shop.values("code") == [None] * 4


def test_a_tree_that_turns_into_a_lookup_must_not_point_to_deleted_records(stack):
    define(stack, "item", {"up": "tree"})
    store_row(stack, "item", up="gone")
    assert issues(save_object(stack, "item", {"up": lookup("item")})) == [("reference_not_found", 1)]


def test_a_large_table_has_all_its_indexes_after_a_conversion_and_its_rollback(stack, operator):
    code = {"code": {"type": "text", "unique": True}}
    define(stack, "item", code | {"size": "text"})
    create_many(operator, "item", [{"code": str(n), "size": "007"} for n in range(5_000)])
    plan = ok(save_object(stack, "item", code | {"size": "number"}))["plan"]
    assert [(step["action"], step["rows"]) for step in plan["storage"]] == [("convert", 5_000)]
    refused(operator.post("/data/item", {"code": "1"}), 409, "UNIQUE_VIOLATION")
    ok(operator.post("/meta/object/item/rollback", {"toVersion": 1}))
    assert (column(operator, "item", "size", limit=1), problems(stack)) == (["007"], [])
