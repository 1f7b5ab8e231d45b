import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from tenon_automation import tables, worker
from tenon_automation.flows.retention import Retention
from tenon_automation.flows.rows import RunRows
from tenon_automation.purges import PurgeFollower
from tenon_automation.store import Store
from tenon_model import clock, limits
from tests.support.flows import NOTE, flow, node, save, trigger, wait
from tests.support.record_flows import eventually
from tests.support.stack import ok, refused


@pytest.fixture
def chores(monkeypatch):
    """The worker's upkeep, by its class, for the test to do when it wants. It must come before `stack`."""
    found = {}
    monkeypatch.setattr(
        worker.Worker,
        "every",
        lambda _self, _seconds, chore: found.update({type(getattr(chore, "__self__", None)): chore}),
    )
    return found


def states(stack):
    store = Store(stack.node.database("automation"), stack.node.cipher())
    with store.read(None) as tx:
        named = tx.execute(sa.select(tables.runs.c.organization_id, tables.runs.c.id)).all()
        return [RunRows(store.cipher).get(tx, *each).state for each in named]


def test_a_purge_reaches_runs_and_ends_only_those_that_need_the_field(chores, stack):
    operator = stack.operator
    ok(operator.put("/meta/object/note", NOTE))
    ok(operator.post("/data/note", {"name": "kept", "memo": "DESTROY ME"}), 201)
    read = node("read", "get_record", objectName="note", outputVariable="found")
    copy = node("copy", "assignment", assignments={"text": "{found.memo}"})
    flows = (
        flow("done", read, outputs=["found"]),
        flow("whole", read, wait("hold"), outputs=["found"]),
        flow("needs", read, copy, wait("hold")),
    )
    paths = [
        f"/automation/{each['name']}/runs/{ok(trigger(operator, save(operator, each)))['runId']}" for each in flows
    ]
    ok(operator.put("/meta/object/note", NOTE | {"fields": {"name": NOTE["fields"]["name"]}}, force="true"))
    ok(operator.post("/meta/_purge", {"all": True}))
    assert "DESTROY ME" in repr(states(stack))
    chores[PurgeFollower]()
    assert "DESTROY ME" not in repr(states(stack))
    assert [ok(operator.get(path))["status"] for path in paths] == ["completed", "paused", "failed"]
    assert ok(operator.post(f"{paths[1]}/resume"))["output"]["found"]["name"] == "kept"


def test_old_finished_runs_go_and_an_organization_without_room_starts_none(chores, stack, monkeypatch):
    operator, sweep = stack.operator, chores[Retention]
    held = ok(trigger(operator, save(operator, flow("held", wait("hold")))))["runId"]
    save(operator, flow("quick"))
    now = clock.now
    for hours in range(4):
        monkeypatch.setattr(clock, "now", lambda hours=hours: now() + hours * 3_600_000)
        last = ok(trigger(operator, "quick"))["runId"]
    monkeypatch.setattr(limits, "FINISHED_RUNS", 1)
    sweep()
    assert [run["id"] for run in ok(operator.get("/automation/_runs"))["runs"]] == [last, held]
    monkeypatch.setattr(clock, "now", lambda: now() + (limits.RUN_DAYS + 1) * 86_400_000)
    sweep()
    monkeypatch.setattr(clock, "now", now)
    assert [run["id"] for run in ok(operator.get("/automation/_runs"))["runs"]] == [held]

    monkeypatch.setattr(limits, "STORED_RUN_BYTES", 1)
    ok(trigger(operator, "held"))
    sweep()
    assert "the limit" in refused(trigger(operator, "held"), 400, "FLOW_FAILED")["message"]


def test_a_purge_reaches_a_value_that_a_run_holds_under_a_former_name(chores, stack):
    operator, name = stack.operator, {"name": NOTE["fields"]["name"]}
    ok(operator.put("/meta/object/note", NOTE))
    ok(operator.post("/data/note", {"name": "kept", "memo": "DESTROY ME"}), 201)
    read = node("read", "get_record", objectName="note", fields=["memo"])
    run_id = ok(trigger(operator, save(operator, flow("old", wait("first"), read, wait("second")))))["runId"]
    save(operator, flow("old"))
    ok(operator.put("/meta/object/note", NOTE | {"fields": name | {"remark": {"type": "text", "renamedFrom": "memo"}}}))
    ok(operator.post(f"/automation/old/runs/{run_id}/resume"))
    assert "'memo': 'DESTROY ME'" in repr(states(stack))
    ok(operator.put("/meta/object/note", NOTE | {"fields": name}, force="true"))
    ok(operator.post("/meta/_purge", {"all": True}))
    chores[PurgeFollower]()
    assert "DESTROY ME" not in repr(states(stack))


def test_a_purge_waits_for_no_reader_and_empties_sqlites_log_once_that_has_gone(chores, start_stack, monkeypatch):
    operator = (stack := start_stack()).operator
    ok(operator.put("/meta/object/note", NOTE))
    ok(operator.put("/meta/object/note", NOTE | {"fields": {"name": NOTE["fields"]["name"]}}, force="true"))
    ok(operator.post("/meta/_purge", {"all": True}))
    database = stack.node.database("automation")
    with database.read() as tx:
        file = tx.exec_driver_sql("PRAGMA database_list").first().file
    attempts, try_checkpoint = [], database.try_checkpoint
    monkeypatch.setattr(database, "try_checkpoint", lambda: attempts.append(try_checkpoint()) or attempts[-1])

    with closing(sqlite3.connect(file, isolation_level=None)) as backup:
        backup.execute("BEGIN")
        backup.execute("SELECT * FROM flow_runs").fetchall()
        chores[PurgeFollower]()
    assert (attempts, Path(f"{file}-wal").stat().st_size > 0) == ([False], True)

    eventually(lambda: chores[PurgeFollower]() or attempts[-1])
    chores[PurgeFollower]()
    assert attempts.count(True) == 1
