"""Schedules, sweeps and jobs. The clock is moved to the past, so that no session ends."""

from datetime import datetime

import pytest
import sqlalchemy as sa

from tenon_automation import tables
from tenon_automation.triggers import schedules, sweeps
from tenon_model import clock
from tenon_store.tables import row_security
from tests.support.artifacts import artifact, package_id, send
from tests.support.deliveries import stored
from tests.support.flows import NOTE, create, flow, note_names, save
from tests.support.people import ORGANIZATION, join, new_organization, new_user
from tests.support.record_flows import eventually, runs_of
from tests.support.records import create_many, define
from tests.support.stack import ok, refused


class Time:
    """The clock of a stack, which stands still between moves."""

    def __init__(self, stack, monkeypatch):
        self._stack, self._now = stack, 0
        self.set("2020-01-01T00:00")
        monkeypatch.setattr(clock, "now", lambda: self._now)
        monkeypatch.setattr("tenon_automation.worker._POLL_SECONDS", 0.02)
        stack.restart()

    def set(self, text):
        self._now = round(datetime.fromisoformat(f"{text}Z").timestamp() * 1000)

    def move(self, text, schedules=1):
        """Once there are so many schedules."""
        self._stack.http.get("/ready")
        ok(self._stack.client().post("/apps/none/none"), 404)  # automation sees the head
        timers = sa.select(tables.timers).where(tables.timers.c.kind == "schedule")
        eventually(lambda: len(stored(self._stack, timers)) >= schedules)
        self.set(text)
        self.settle()

    def settle(self):
        is_due = sa.exists().where((tables.timers.c.due_at <= self._now) | (tables.timers.c.lease != ""))
        is_running = sa.exists().where(tables.runs.c.status == "running")
        eventually(lambda: not stored(self._stack, sa.select(is_due | is_running))[0][0])


def scheduled(name, *nodes, **start):
    document = flow(name, *nodes, type="schedule", runAs="system")
    document["nodes"][0]["config"] = start
    return document


def founder(stack, name, zone="UTC"):
    admin = new_user(stack, name)
    admin.organization_id = new_organization(admin, name)
    move_to(admin, zone)
    return admin


def move_to(admin, zone):
    ok(admin.post(f"{ORGANIZATION}/update", {"organizationId": admin.organization_id, "data": {"timezone": zone}}))


def test_each_organization_has_each_tick_once_in_its_own_zone(start_stack, database_url, monkeypatch):
    stack = start_stack(posture="isolated", database_url=database_url)
    monkeypatch.setattr(schedules, "_PAGE", 1)
    tokyo, york = founder(stack, "tokyo", "Asia/Tokyo"), founder(stack, "york", "America/New_York")
    time = Time(stack, monkeypatch)
    ok(stack.operator.put("/meta/object/note", NOTE))
    save(stack.operator, scheduled("daily", create("add", "{TODAY()}"), schedule="0 8 * * *"))

    time.move("2020-01-01T12:59")
    assert (note_names(tokyo), note_names(york)) == ([], [])
    time.move("2020-01-01T13:00")
    assert (note_names(tokyo), note_names(york)) == ([], ["2020-01-01"])
    late = founder(stack, "late")
    move_to(york, "America/Los_Angeles")  # where it is not yet eight
    time.move("2020-01-01T23:00")
    assert (note_names(tokyo), note_names(york), note_names(late)) == (["2020-01-02"], ["2020-01-01"], [])

    stack.restart()
    time.move("2020-01-05T17:00")
    assert note_names(tokyo) == ["2020-01-02", "2020-01-06"]
    assert (note_names(york), note_names(late)) == (["2020-01-01", "2020-01-05"], ["2020-01-05"])
    assert {run["trigger"]["type"] for run in runs_of(york, "daily")} == {"schedule"}


def test_a_schedule_that_is_saved_while_automation_is_down_has_its_ticks_since_then(
    start_stack, database_url, monkeypatch
):
    time, operator = Time(stack := start_stack(database_url=database_url), monkeypatch), stack.operator
    eventually(lambda: stored(stack, tables.schedule_cursor.select()))
    ok(operator.put("/meta/object/note", NOTE))

    def once(name, at, note=None):
        schedule = {"type": "once", "at": f"2020-01-01T{at}:00Z"}
        save(operator, scheduled(name, create("a", note or name), schedule=schedule))

    with monkeypatch.context() as down:
        down.setattr(schedules.Scheduler, "start", lambda scheduler: None)
        stack.restart()
        time.set("2020-01-01T01:00")
        once("early", "00:59"), once("missed", "01:10"), once("off", "01:10"), once("moved", "05:00")
        ok(operator.post("/automation/off/toggle", {"enabled": False}))
        save(
            operator, scheduled("hourly", create("a", "hourly"), schedule={"type": "interval", "intervalMs": 3_600_000})
        )
        job = {"name": "job", "schedule": {"type": "once", "at": "2020-01-01T01:10:00Z"}}
        job["body"] = {"language": "js", "source": "return 1;"}
        ok(send(operator, artifact("jobs", jobs=[job])))
        time.set("2020-01-01T01:20")
        once("missed", "01:10", "edited"), once("moved", "01:15")
        ok(operator.post("/automation/off/toggle", {"enabled": True}))
        time.set("2020-01-01T03:30")
    stack.restart()

    time.move("2020-01-01T03:30")
    assert (note_names(operator), len(runs_of(operator, "job:job"))) == (["edited", "hourly"], 1)

    with stack.node.database_of("automation").write() as tx:  # as when they expire
        row_security.admit_all(tx)
        tx.execute(tables.runs.delete())
        tx.commit()
    once("missed", "01:10", "again"), once("later", "03:40")
    time.move("2020-01-01T04:00", schedules=2)
    assert note_names(operator) == ["edited", "hourly", "hourly", "later"]


def test_a_schedule_follows_its_flow_and_never_fires_for_the_past(start_stack, monkeypatch):
    time, operator = Time(stack := start_stack(), monkeypatch), stack.operator
    ok(operator.put("/meta/object/note", NOTE))
    hourly = {"type": "interval", "intervalMs": 3_600_000}
    save(operator, scheduled("past", create("a", "past"), schedule={"type": "once", "at": "2019-12-31T23:59:00Z"}))
    save(operator, scheduled("once", create("a", "once"), schedule={"type": "once", "at": "2020-01-01T01:10:00Z"}))
    save(operator, scheduled("hourly", create("a", "first"), schedule=hourly))
    time.move("2020-01-01T01:30", schedules=2)
    save(operator, scheduled("hourly", create("a", "edited"), schedule=hourly))
    time.move("2020-01-01T02:00")
    assert note_names(operator) == ["edited", "first", "once"]

    ok(operator.post("/automation/hourly/toggle", {"enabled": False}))
    time.move("2020-01-01T05:30")
    assert stored(stack, tables.timers.select()) == []
    ok(operator.post("/automation/hourly/toggle", {"enabled": True}))
    time.move("2020-01-01T06:29")
    assert len(note_names(operator)) == 3
    time.move("2020-01-01T06:30")
    ok(operator.delete("/automation/hourly"))
    time.move("2020-01-01T09:00")
    assert note_names(operator) == ["edited", "edited", "first", "once"]
    refused(operator.put("/meta/flow/bad", scheduled("bad", schedule="at eight")), 422, "INVALID_METADATA")


@pytest.mark.parametrize(("kind", "suffix"), [("date", ""), ("datetime", "T23:30:00Z")])
def test_a_sweep_starts_one_run_for_each_record_and_day(stack, monkeypatch, kind, suffix):
    monkeypatch.setattr(sweeps, "_PAGE", 2)
    time, operator = Time(stack, monkeypatch), stack.operator
    ok(operator.put("/meta/object/note", NOTE))
    define(stack, "task", {"name": "text", "due": kind})
    days = {"a": 2, "A": 2, "á": 2, "{today}": 4, "b": 3, "done": 2, "old": 1}
    rows = [{"name": name, "due": f"2020-01-0{day}{suffix}"} for name, day in days.items()]
    create_many(operator, "task", [row | {"id": f"x{row['name']}"} if row["name"] in "aA" else row for row in rows])
    sweep = {"object": "task", "dateField": "due", "offsetDays": [1, 3], "filter": {"name": {"$ne": "done"}}}
    save(operator, scheduled("remind", create("a", "{record.name}"), timeRelative=sweep))

    assert ok(operator.post("/automation/remind/schedule/run")) == {"sweep": {"started": 2, "hasMore": True}}
    time.settle()
    time.move("2020-01-01T08:00")
    assert note_names(operator) == ["A", "a", "{today}", "á"]
    time.move("2020-01-02T08:00")
    assert note_names(operator) == ["A", "a", "b", "{today}", "á"]

    capped = {"object": "task", "dateField": "due", "withinDays": -1, "maxRecords": 3}
    save(operator, scheduled("capped", timeRelative=capped))
    save(operator, scheduled("broken", timeRelative=capped | {"filter": {"due": "never"}}))
    time.move("2020-01-03T08:00", schedules=3)
    assert len(runs_of(operator, "capped")) == 3
    assert [run["status"] for run in runs_of(operator, "broken")] == ["failed"]


def test_a_job_runs_its_body_with_retries_and_an_admin_may_run_it_now(start_stack, monkeypatch):
    stack = start_stack(posture="isolated")
    admin, other, member = founder(stack, "north"), founder(stack, "south"), new_user(stack, "member")
    join(stack, member, admin.organization_id)
    time = Time(stack, monkeypatch)
    ok(stack.operator.put("/meta/object/note", NOTE))

    def job(name, source=None, **keys):
        body = {"body": {"language": "js", "source": source, "capabilities": ["api.write"]}} if source else {}
        return {"name": name, "schedule": {"type": "cron", "expression": "0 1 * * *"}, **body, **keys}

    add = "await ctx.api.object('note').insert({name: input.jobId});"
    jobs = [
        job("adds", f"{add} return 7;"),
        job("fails", f"{add} throw new Error('No');", retryPolicy={"maxRetries": 2, "backoffMs": 0}),
        job("off", add, enabled=False),
        job("foreign", handler="sweep"),
    ]
    installed = ok(send(stack.operator, artifact("chores", jobs=jobs)))
    assert "foreign" in str(installed)
    time.move("2020-01-01T01:00", schedules=2)
    assert (note_names(admin), note_names(other)) == (["adds"], ["adds"])
    [failed] = runs_of(admin, "job:fails")
    assert [step["status"] for step in failed["steps"] if step["nodeId"] == "body"] == ["failure"] * 3
    assert runs_of(admin, "job:foreign") == []

    assert ok(admin.post("/automation/job:adds/schedule/run"))["run"]["status"] == "completed"
    assert (note_names(admin), note_names(other)) == (["adds", "adds"], ["adds"])
    refused(member.post("/automation/job:adds/schedule/run"), 403, "PERMISSION_DENIED")
    refused(admin.post("/automation/job:off/schedule/run"), 409, "FLOW_DISABLED")
    refused(admin.post("/automation/job:foreign/schedule/run"), 400, "FLOW_FAILED")
    ok(stack.operator.patch(f"/packages/{package_id('chores')}/disable"))
    time.move("2020-01-02T01:00")
    assert note_names(other) == ["adds"]
    refused(send(stack.operator, artifact("bad", jobs=[job("bad", add, schedule="soon")])), 422, "INVALID_METADATA")
