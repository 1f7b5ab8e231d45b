"""Artifacts that are given at the start."""

import itertools

import pytest

from tenon_model.errors import Reason, TenonError
from tests.support.artifacts import artifact, by_name, installed, seed, send, stock
from tests.support.items import add_row, an_object, lookup
from tests.support.stack import ok

BASE = artifact(
    "base", objects=[an_object("base_item", note="text")], data=[seed("base_item", {"name": "a", "note": "base"})]
)
SHOP = artifact(
    "shop",
    needs={"base": "^1"},
    objects=[an_object("shop_order", item=lookup("base_item"))],
    data=[seed("shop_order", {"name": "first", "item": "a"})],
)
ADDON = artifact("addon", needs={"shop": "*"}, data=[seed("base_item", {"name": "a", "note": "addon"})])


@pytest.mark.parametrize("files", list(itertools.permutations([BASE, SHOP, ADDON])))
def test_files_in_any_order_give_what_installing_them_one_by_one_gives(start_stack, files):
    operator = start_stack(artifacts=files).operator
    [item] = by_name(operator, "base_item").values()
    assert installed(operator).keys() == {"base", "shop", "addon"}
    assert (item["note"], by_name(operator, "shop_order")["first"]["item"]) == ("addon", item["id"])


def refusal_of(stack, *files):
    with pytest.raises(TenonError) as raised:
        stack.restart(files)
    stack.restart()
    return raised.value


def test_a_missing_dependency_stops_the_start_saying_how_to_supply_it(stack, operator):
    stock(operator, BASE)
    error = refusal_of(stack, SHOP)
    assert (error.reason, installed(operator)) == (Reason.DEPENDENCY_UNSATISFIED, {})
    assert all(part in error.message for part in ("com.example.base ^1", "a --package too", "tenon install"))
    ok(send(operator, BASE))
    stack.restart([SHOP])
    assert installed(operator).keys() == {"base", "shop"}


def test_an_upgrade_that_needs_force_stops_the_start_saying_where_force_can_be_given(stack, operator):
    ok(send(operator, BASE))
    add_row(operator, "base_item", name="b", note="kept")
    error = refusal_of(stack, artifact("base", "2.0.0", objects=[an_object("base_item")]))
    assert (error.reason, "tenon upgrade" in error.message) == (Reason.DESTRUCTIVE_CHANGE, True)
