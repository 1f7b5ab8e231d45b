from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from tests.support.items import P, add_row, an_artifact, an_object, install, lookup
from tests.support.records import CRUD, column, create_many, define, delete, holder, patch, read, save_object
from tests.support.released import store_row
from tests.support.stack import ok, refused


def family(stack, parent="tree", **keys):
    """a, with the child b, with the child c."""
    define(stack, "node", {"name": "text", "parent": parent}, **keys)
    rows = [{"id": "a"}, {"id": "b", "parent": "a"}, {"id": "c", "parent": "b"}]
    return create_many(stack.operator, "node", rows)


def parents(client):
    return dict(zip(column(client, "node", "id"), column(client, "node", "parent"), strict=True))


def causes(response):
    return [(each["field"], each["code"]) for each in refused(response, 400, "VALIDATION_FAILED")["fields"]]


def seeded(version, *records):
    seed = {"object": "node", "records": list(records)}
    return an_artifact(P, version, objects=[an_object("node", parent="tree")], data=[seed])


@pytest.mark.parametrize(
    ("behavior", "status", "left"),
    [
        (None, 200, {"b": None, "c": "b"}),
        ("cascade", 200, {}),
        ("restrict", 409, {"a": None, "b": "a", "c": "b"}),
    ],
)
def test_deleting_a_parent_does_what_the_field_declares(stack, operator, behavior, status, left):
    a, _, _ = family(stack, {"type": "tree", "deleteBehavior": behavior})
    assert (delete(operator, "node", a).status_code, parents(operator)) == (status, left)


def test_no_update_or_batch_makes_a_record_its_own_ancestor(stack, operator):
    a, b, c = family(stack)
    for parent in "abc":
        assert causes(patch(operator, "node", a, parent=parent)) == [("parent", "cycle")]
    moves = [{"id": "c", "data": {"parent": "a"}}, {"id": "b", "data": {"parent": "c"}}]
    report = ok(operator.post("/data/node/updateMany", {"records": [*moves, {"id": "c", "data": {"parent": "b"}}]}))
    assert [result["success"] for result in report["results"]] == [True, True, False]
    assert parents(operator) == {"a": None, "b": "c", "c": "a"}
    ok(patch(operator, "node", c, parent=None))
    ok(patch(operator, "node", a, parent=b["id"]))


def test_a_cycle_is_found_through_records_that_the_caller_cannot_see(stack, operator):
    define(stack, "node", {"parent": "tree"}, sharingModel="private")
    user = holder(stack, {"node": CRUD})
    top = add_row(user, "node")
    hidden = add_row(operator, "node", parent=top["id"])
    bottom = add_row(user, "node")
    ok(patch(operator, "node", bottom, parent=hidden["id"]))
    assert causes(patch(user, "node", top, parent=bottom["id"])) == [("parent", "cycle")]


def test_of_two_moves_that_form_a_cycle_together_one_is_refused(stack, operator):
    define(stack, "node", {"parent": "tree"})
    together = Barrier(2)

    def move(record, parent):
        together.wait()
        return patch(operator, "node", record, parent=parent["id"]).status_code

    with ThreadPoolExecutor(2) as pool:
        for _ in range(15):
            pair = create_many(operator, "node", [{}, {}])
            assert sorted(pool.map(move, pair, pair[::-1])) == [200, 400]


def test_a_stored_cycle_or_dangling_id_can_be_edited_and_mended_but_not_added_to(stack, operator):
    define(stack, "node", {"name": "text", "parent": "tree"})
    a, _, _ = (store_row(stack, "node", id=name, parent=parent) for name, parent in ("ab", "ba", "cx"))
    assert causes(operator.post("/data/node", {"id": "x", "parent": "c"})) == [("parent", "cycle")]
    ok(patch(operator, "node", {"id": "c"}, parent="a"))
    ok(patch(operator, "node", a, name="Edited", parent="b"))
    ok(patch(operator, "node", a, parent=None))


@pytest.mark.parametrize("earlier", ["text", lookup("node")])
def test_values_that_form_a_cycle_do_not_become_a_tree(stack, operator, earlier):
    a, _, _ = family(stack, earlier)
    ok(patch(operator, "node", a, parent="c"))
    tree = {"name": "text", "parent": "tree"}
    [issue] = refused(save_object(stack, "node", tree, {"force": True}), 409, "DESTRUCTIVE_CHANGE")["issues"]
    assert (issue["code"], issue["recordIds"]) == ("cycle", ["a"])
    ok(patch(operator, "node", a, parent=None))
    define(stack, "node", tree)
    assert parents(operator) == {"a": None, "b": "a", "c": "b"}


def test_a_default_does_not_make_the_root_its_own_parent(stack):
    family(stack)
    fields = {"name": "text", "parent": {"type": "tree", "required": True, "defaultValue": "a"}}
    assert refused(save_object(stack, "node", fields), 409, "DESTRUCTIVE_CHANGE")["issues"][0]["code"] == "cycle"


@pytest.mark.parametrize("links", [["aa"], ["ab", "bc", "ca"]])
def test_a_seed_cannot_bring_a_cycle(operator, links):
    artifact = seeded("1.0.0", *({"name": name, "parent": parent} for name, parent in links))
    error = refused(operator.post("/marketplace/install-local", {"manifest": artifact}), 422, "INVALID_METADATA")
    assert [issue["code"] for issue in error["issues"]] == ["cycle"]


def test_an_upgrade_turns_a_branch_around_and_gives_way_to_a_move_that_a_user_made(operator):
    def version(number, **links):
        return seeded(number, *({"id": name, "name": name, "parent": links.get(name)} for name in "abc"))

    install(operator, version("1.0.0", b="a"))
    install(operator, version("2.0.0", a="b"))
    assert parents(operator) == {"a": "b", "b": None, "c": None}
    ok(patch(operator, "node", {"id": "c"}, parent="a"))
    install(operator, version("3.0.0", a="b", b="c"))
    assert read(operator, "node", {"id": "b"})["parent"] is None


def test_each_cycle_is_named_once_by_its_lowest_id_beside_a_deep_branch(stack, operator):
    define(stack, "node", {"name": "text", "parent": "text"})
    links = {"a": "d", "d": "c", "c": "e", "e": "d", "self": "self", "lost": None}
    links |= {f"n{depth:04}": f"n{depth + 1:04}" for depth in range(1_500)} | {"n1500": "a"}
    create_many(operator, "node", [{"id": key, "parent": parent} for key, parent in links.items()])
    answer = save_object(stack, "node", {"name": "text", "parent": "tree"}, {"force": True})
    [issue] = refused(answer, 409, "DESTRUCTIVE_CHANGE")["issues"]
    assert (issue["code"], issue["recordIds"]) == ("cycle", ["c", "self"])
