import pytest

from tests.support.actions import run_action, save_action
from tests.support.hooks import API, a_hook, hook
from tests.support.records import column, define
from tests.support.stack import ok, refused

TRACES = "const traces = ctx.api.object('trace'), missing = () => traces.update({id: 'none', name: 'x'});\n"


@pytest.fixture
def shop(stack):
    define(stack, "item", {"name": "text", "amount": "number"})
    define(stack, "trace", {"name": "text"})
    return stack


def test_a_refused_call_that_a_script_does_not_await_fails_it_and_stores_nothing(shop, operator):
    for source in (
        "missing();",
        "missing(); await traces.insert({name: 'after'});",
        "[1].forEach(async () => { await traces.insert({name: 'before'}); await missing(); });",
    ):
        for event in ("beforeInsert", "afterInsert"):
            hook(shop, "h", "item", event, TRACES + source, API)
            assert refused(operator.post("/data/item", {}), 422, "SCRIPT_FAILED")["hook"] == "h"
        save_action(shop, "a", TRACES + source, "item")
        refused(run_action(operator, "a", object_name="item"), 422, "SCRIPT_FAILED")
    assert (column(operator, "item"), column(operator, "trace")) == ([], [])


def test_a_script_may_handle_a_refusal_late_and_need_not_await_what_succeeds(shop, operator):
    source = """
        const early = missing();
        await traces.count({});
        try { await early; } catch {}
        await missing().catch(() => {});
        await Promise.allSettled([missing(), missing()]);
        try { await Promise.all([missing(), missing()]); } catch {}
        traces.insert({name: 'kept'});
    """
    hook(shop, "h", "item", "beforeInsert", TRACES + source, API)
    ok(operator.post("/data/item", {}), 201)
    assert column(operator, "trace") == ["kept"]


def test_a_field_in_a_hooks_condition_must_exist_and_stays(shop, operator):
    misspelt = a_hook("h", "item", "beforeInsert", "", condition="record.amont == 5")
    issues = refused(operator.put("/meta/hook/h", misspelt), 422, "INVALID_METADATA")["issues"]
    assert [(issue["path"], issue["code"]) for issue in issues] == [("condition", "dangling_reference")]

    hook(shop, "h", "item", "beforeInsert", "throw 'No'", condition="record.amount == 5 && record.owner_id != null")
    item = {"name": "item", "sharingModel": "public_read_write", "fields": {"name": {"type": "text"}}}
    refused(operator.put("/meta/object/item", item), 409, "DELETE_RESTRICTED")
