"""Fields that change between computed and stored."""

import pytest

from tests.support.items import P, add_row, an_artifact, an_object, install, lookup, problems
from tests.support.people import new_organization, new_user
from tests.support.records import column, create_many, define, master, save_object, summary
from tests.support.stack import ok, refused

FORCE = {"force": True}


def formula(expression, **keys):
    return {"type": "formula", "expression": expression, **keys}


def issues(response):
    return [(each["code"], each["count"]) for each in refused(response, 409, "DESTRUCTIVE_CHANGE")["issues"]]


def bills(stack, client, fields):
    """Two with lines, and one without."""
    define(stack, "bill", {"name": "text"})
    define(stack, "line", {"bill": master("bill"), "net": "number", "kind": "text", "paid": "boolean", "due": "date"})
    define(stack, "bill", fields)
    a, b, _ = (bill["id"] for bill in create_many(client, "bill", [{}, {}, {}]))
    lines = [(a, 0.1, "x", True, "2026-04-08"), (a, 0.2, None, False, None), (a, None, "y", None, "2026-01-01")]
    lines += [(b, 10, "x", True, None), (b, 9, "y", True, None), (b, 1, "z", False, None)]
    create_many(client, "line", [dict(zip(("bill", "net", "kind", "paid", "due"), row, strict=True)) for row in lines])


def test_a_formula_keeps_its_values_although_what_it_read_changes_in_the_same_save(stack, operator):
    computed = {
        "twice": formula("record.net * 2"),
        "gross": formula("record.twice + 0.126", scale=2),
        "day": formula("record.due", returnType="date"),
        "where": formula("record.organization_id"),
    }
    define(stack, "bill", {"net": "number", "due": "date"} | computed)
    create_many(operator, "bill", [{"net": 1.5, "due": "2026-04-08"}, {}])
    stored = {"net": "text", "total": {"type": "number", "renamedFrom": "gross"}, "day": "date", "where": "text"}
    ok(save_object(stack, "bill", stored, FORCE))
    assert [column(operator, "bill", name) for name in ("total", "day", "where")] == [
        [3.13, None],
        ["2026-04-08", None],
        ["org_default"] * 2,
    ]
    assert problems(stack) == []


def test_its_values_must_fit_the_new_field(stack, operator):
    define(stack, "bill", {"name": "text", "copy": formula("record.name")})
    create_many(operator, "bill", [{"name": "7"}, {"name": "seven"}])
    assert issues(save_object(stack, "bill", {"name": "text", "copy": "number"})) == [("field_type_change", 1)]
    short = {"type": "text", "maxLength": 3}
    assert issues(save_object(stack, "bill", {"name": "text", "copy": short})) == [("max_length", 1)]
    assert issues(save_object(stack, "bill", {"name": "text", "copy": lookup("bill")})) == [("field_type_change", 2)]
    ok(save_object(stack, "bill", {"name": "text", "copy": "number"}, FORCE))
    assert column(operator, "bill", "copy") == [7, None]


def test_a_summary_keeps_the_values_that_a_read_gave(stack, operator):
    filters = [{"paid": True}, {"kind": {"$ne": "x"}}, {"kind": {"$in": ["z", None]}}, {"net": {"$gt": 2, "$lte": 9}}]
    filters += [{"$or": [{"kind": "y"}, {"$not": {"net": {"$lt": 5}}}]}, {"due": {"$null": False}}]
    filters += [{"kind": {"$icontains": "X"}}, {"net": {"$between": [1, 9]}}, {"id": {"$null": False}}]
    filters += [[["kind", "=", "y"]]]
    computed = {name: summary("line", name, "net") for name in ("sum", "avg", "min", "max", "count")}
    computed |= {f"some{place}": summary("line", "count", filter=where) for place, where in enumerate(filters)}
    computed |= {"first": summary("line", "min", "due"), "more": formula("record.sum + 1")}
    bills(stack, operator, computed)
    before = {name: column(operator, "bill", name) for name in computed}
    define(stack, "bill", dict.fromkeys(computed, "number") | {"first": "date"})
    assert {name: column(operator, "bill", name) for name in computed} == before
    assert (before["sum"], before["some1"]) == ([0.3, 20, 0], [2, 2, 0])
    assert [before[f"some{place}"] for place in range(6, 10)] == [[1, 1, 0], [0, 2, 0], [3, 3, 0], [1, 1, 0]]


def test_a_summary_that_follows_a_list_of_lookups_keeps_its_values(stack, operator):
    define(stack, "tag", {"name": "text"})
    define(stack, "note", {"tags": lookup("tag") | {"multiple": True}, "words": "number"})
    define(stack, "tag", {"notes": summary("note", "count"), "words": summary("note", "sum", "words")})
    a, b, _ = (tag["id"] for tag in create_many(operator, "tag", [{}, {}, {}]))
    create_many(operator, "note", [{"tags": [a, b], "words": 0.1}, {"tags": [a], "words": 0.2}, {"words": 5}])
    define(stack, "tag", {"notes": "number", "words": "number"})
    assert [column(operator, "tag", name) for name in ("notes", "words")] == [[2, 1, 0], [0.3, 0.1, 0]]


@pytest.mark.parametrize(
    "field", [formula("current_user.id"), summary("line", "count", filter={"kind": "{current_user_id}"})]
)
def test_values_that_cannot_be_stored_are_given_up_only_with_force(stack, operator, field):
    bills(stack, operator, {"value": field})
    assert issues(save_object(stack, "bill", {"value": "text"})) == [("field_type_change", 3)]
    ok(save_object(stack, "bill", {"value": "text"}, FORCE))
    assert column(operator, "bill", "value") == [None] * 3


def test_an_upgrade_keeps_each_organizations_totals_as_it_removes_the_details(start_stack, database_url):
    stack = start_stack(database_url=database_url, posture="isolated")
    line = an_object("line", bill=master("bill"))
    install(stack.operator, an_artifact(P, objects=[an_object("bill", lines=summary("line", "count")), line]))
    owners = [new_user(stack, name) for name in ("north", "south")]
    for count, owner in enumerate(owners, 1):
        new_organization(owner, f"org{count}")
        create_many(owner, "line", [{"bill": add_row(owner, "bill")["id"]}] * count)
    install(stack.operator, an_artifact(P, "2.0.0", objects=[an_object("bill", lines="number")]), force=True)
    assert [column(owner, "bill", "lines") for owner in owners] == [[1], [2]]


def test_stored_values_give_way_to_a_formula_only_with_force_and_return_with_a_rollback(stack, operator):
    define(stack, "bill", {"total": "number"})
    add_row(operator, "bill", total=5)
    assert issues(save_object(stack, "bill", {"total": formula("1 + 1")})) == [("field_removed", 1)]
    ok(save_object(stack, "bill", {"total": formula("1 + 1")}, FORCE))
    ok(operator.post("/meta/object/bill/rollback", {"toVersion": 1}))
    assert column(operator, "bill", "total") == [5]


def test_an_autonumber_goes_on_after_the_numbers_that_its_field_holds(stack, operator):
    def number(pattern, **keys):
        define(stack, "bill", {"name": "text", "number": {"type": "autonumber", "autonumberFormat": pattern, **keys}})
        return add_row(operator, "bill")["number"]

    define(stack, "bill", {"name": "text", "number": formula("record.name")})
    create_many(operator, "bill", [{"name": "A-7"}, {"name": "B-3"}])
    assert [number("A-{0}"), number("B-{0}"), number("B-{0}", unique="global")] == ["A-8", "B-4", "B-5"]
    define(stack, "bill", {"name": "text", "number": "text"})
    assert column(operator, "bill", "number") == ["A-7", "B-3", "A-8", "B-4", "B-5"]


def test_computed_values_are_kept_across_an_uninstall(stack, operator):
    def version(number, **fields):
        bill = an_object("bill", **fields)
        return an_artifact(P, number, objects=[bill, an_object("line", bill=master("bill"), net="number")])

    install(operator, version("1.0.0", total=summary("line", "sum", "net"), twice=formula("record.total * 2")))
    [bill] = create_many(operator, "bill", [{}])
    create_many(operator, "line", [{"bill": bill["id"], "net": net} for net in (1, 2)])
    ok(operator.delete(f"/marketplace/install-local/{P}"))
    assert problems(stack) == []
    install(operator, version("2.0.0", total="number", twice="number"))
    assert [column(operator, "bill", name) for name in ("total", "twice")] == [[3], [6]]
    assert problems(stack) == []
