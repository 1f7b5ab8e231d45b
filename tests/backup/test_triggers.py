"""Record triggers across a restore."""

import threading

from tenon_automation.triggers.record_flows import RecordFlows
from tests.support.items import add_row
from tests.support.record_flows import a_step, on_change, settle
from tests.support.records import column, define


def test_a_live_restore_neither_loses_nor_doubles_a_run(place, serve, file, monkeypatch):
    stack, released, prepare = serve(place), threading.Event(), RecordFlows.prepare
    for name in ("task", "note"):
        define(stack, name, {"name": "text"})
    on_change(
        stack, "copy", "task", "after-create", a_step("create_record", objectName="note", fields={"name": "{name}"})
    )
    add_row(stack.operator, "task", name="handled")
    settle(stack)
    monkeypatch.setattr(RecordFlows, "prepare", lambda *given: released.wait(30) and prepare(*given))
    add_row(stack.operator, "task", name="waiting")
    place.run("backup", file)
    released.set()
    add_row(stack.operator, "task", name="undone")
    settle(stack)

    place.run("restore", file, "--replace")
    stack.operator = stack.sign_in()
    add_row(stack.operator, "task", name="after")
    settle(stack)
    assert sorted(column(stack.operator, "note")) == ["after", "handled", "waiting"]
