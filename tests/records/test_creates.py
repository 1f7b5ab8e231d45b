"""A create does part of its work before its transaction, and mostly answers without reading the row back."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tenon_logic.hooks import HookRunner
from tenon_records.access.request_scope import RequestScope
from tenon_records.write.unit import UnitOfWork
from tests.support.hooks import hook
from tests.support.items import add_row
from tests.support.records import CRUD, column, create_many, define, holder, read
from tests.support.stack import ok, refused


@pytest.mark.parametrize(("capabilities", "first"), [(["crypto.uuid"], "hook"), (["log"], "unit")])
def test_only_a_hook_without_effects_runs_before_the_transaction(start_stack, monkeypatch, capabilities, first):
    define(stack := start_stack(), "item", {"name": "text", "note": "text"})
    hook(stack, "h", "item", "beforeInsert", "ctx.input.note = await ctx.title()", capabilities)
    steps, run, begin = [], HookRunner.run, UnitOfWork.__init__
    monkeypatch.setattr(HookRunner, "run", lambda *given, **more: steps.append("hook") or run(*given, **more))
    monkeypatch.setattr(UnitOfWork, "__init__", lambda *given: steps.append("unit") or begin(*given))
    assert add_row(stack.operator, "item", name="a")["note"] == "a"
    assert (steps[0], steps.count("hook")) == (first, 1)


def test_a_repeat_gets_its_first_answer_though_a_hook_would_refuse_it(stack, operator):
    define(stack, "item", {"name": "text"})
    headers = {"Idempotency-Key": "once"}
    first = ok(operator.post("/data/item", {"name": "a"}, headers=headers), 201)
    hook(stack, "h", "item", "beforeInsert", "throw 'No'")
    assert ok(operator.post("/data/item", {"name": "a"}, headers=headers), 201) == first
    refused(operator.post("/data/item", {"name": "b"}), 400, "VALIDATION_ERROR")
    assert column(operator, "item") == ["a"]


def test_a_refusal_under_an_outdated_definition_does_not_count(stack, operator, monkeypatch):
    define(stack, "item", {"name": "text"})
    enter = RequestScope.enter

    def then_a_field_is_added(*given):
        monkeypatch.setattr(RequestScope, "enter", enter)
        accessor = enter(*given)
        with ThreadPoolExecutor(1) as pool:
            pool.submit(define, stack, "item", {"name": "text", "size": "number"}).result()
        return accessor

    monkeypatch.setattr(RequestScope, "enter", then_a_field_is_added)
    assert add_row(operator, "item", size=7)["size"] == 7


def test_a_create_answers_with_the_text_that_a_read_gives(stack):
    given = {
        "number": [0, -0.0, 1.5, 1e18, 1e20, -(2**63), 5e-324, "7.0"],
        "boolean": [True, "false"],
        "datetime": ["2030-01-31T12:00:00+02:00"],
        "json": [{"b": [1.0, None], "a": "é"}, "text", 3, False],
        "secret": ["hush"],
        "text": ["", " é ", 7],
    }
    define(stack, "item", {f"a_{kind}": kind for kind in given} | {"serial": "autonumber", "hidden": "text"})
    member = holder(stack, {"item": CRUD}, fields={"item.hidden": {"readable": False, "editable": False}})
    rows = [{f"a_{kind}": value} for kind, values in given.items() for value in values]
    for record in [*(add_row(member, "item", **row) for row in rows), *create_many(member, "item", rows)]:
        assert "hidden" not in record
        assert repr(record) == repr(read(member, "item", record))
