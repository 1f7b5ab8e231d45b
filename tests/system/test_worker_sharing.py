"""Two workers in the test's process, with polling off, so that only a wake-up can bring news from one to the other."""

import importlib
import itertools
import time

import pytest
from google.protobuf.duration_pb2 import Duration

from tenon.metadata.v1.history_pb2 import WatchRequest
from tenon.metadata.v1.history_pb2_grpc import HistoryServiceStub
from tenon.records.v1.events_pb2 import WatchEventsRequest
from tenon.records.v1.events_pb2_grpc import EventServiceStub
from tenon_automation.rate_limits import RateLimiter
from tenon_metadata.ledger.head import current_position
from tenon_model import limits
from tenon_model.admission import context, requesters
from tenon_model.errors import Reason, TenonError
from tenon_records.access.slow_reads import SlowReadSeat, slow_read_pool, slow_reads_of_all
from tenon_rpc.workers import Region, Workers
from tests.support import flows
from tests.support.hooks import API, hook
from tests.support.jobs import named, progress, start_import
from tests.support.leaving import erase, suspend
from tests.support.people import new_organization, new_user
from tests.support.processes import PATIENCE_SECONDS, eventually
from tests.support.record_flows import a_step, on_change, runs_of
from tests.support.records import column, define
from tests.support.stack import Stack, ok

POLLING = (
    "tenon_automation.worker",
    "tenon_identity.lifecycle.eraser",
    "tenon_metadata.ledger.monitor",
    "tenon_records.events.monitor",
    "tenon_records.logic.worker",
    "tenon_records.servicers.triggers",
    "tenon_store.jobs.worker",
)


@pytest.fixture
def workers():
    first = Workers.create(2)
    return first, Workers(first.descriptors, 1)


@pytest.fixture
def start_both(workers, start_stack, monkeypatch):
    for name in POLLING:
        monkeypatch.setattr(importlib.import_module(name), "_POLL_SECONDS", 3600)
    monkeypatch.setattr("tenon_automation.triggers.follower._WAIT", Duration(seconds=3600))
    started = []

    def start(**options):
        first = start_stack(workers=workers[0], **options)
        started.append(Stack(first.folder, workers=workers[1], **options))
        return first, started[0]

    yield start
    for stack in started:
        stack.close()


def test_watches_are_woken_by_another_workers_writes(start_both):
    for number, (writer, watcher) in enumerate(itertools.permutations(start_both())):
        define(writer, name := f"item{number}", {"name": "text"})
        events = watcher.operator.stub(EventServiceStub)
        pages = events.WatchEvents(WatchEventsRequest(from_now=True), timeout=PATIENCE_SECONDS)
        commits = watcher.operator.stub(HistoryServiceStub).Watch(WatchRequest(), timeout=PATIENCE_SECONDS)
        assert not next(pages).events
        for _ in range(2):
            record = ok(writer.operator.post(f"/data/{name}", {"name": "a"}), 201)
            assert [event.record_id for event in next(pages).events] == [record["id"]]
        for more in ("a", "b"):
            define(writer, f"{name}{more}", {"name": "text"})
            revision = current_position(writer.node.database("environment")).revision
            assert any(commit.revision == revision for commit in commits)


def test_the_first_worker_does_the_background_work_that_another_causes(start_both):
    _, second = start_both()
    for name in ("cause", "effect", "hooked"):
        define(second, name, {"name": "text"})
    step = a_step("create_record", objectName="effect", fields={"name": "{record.name}"})
    on_change(second, "follows", "cause", "after-create", step)
    source = "await ctx.api.object('effect').insert({name: 'hook'})"
    hook(second, "later", "hooked", "afterInsert", source, API, **{"async": True})
    ok(second.operator.put("/meta/object/note", flows.NOTE))
    flows.save(second.operator, flows.flow("naps", flows.wait("nap", "PT0.05S"), flows.create("add", "woke")))

    for done, name in enumerate(("cause", "cause", "hooked"), 1):
        ok(second.operator.post(f"/data/{name}", {"name": "flow"}), 201)
        eventually(lambda done=done: len(column(second.operator, "effect")) == done)
    assert column(second.operator, "effect") == ["flow", "flow", "hook"]
    ok(flows.trigger(second.operator, "naps"))
    assert eventually(lambda: flows.note_names(second.operator)) == ["woke"]
    job_id = start_import(second.operator, "effect", named(2))
    eventually(lambda: progress(second.operator, job_id)[1] == 2)


def test_a_worker_trims_the_runs_that_its_own_calls_stored(start_both, monkeypatch):
    monkeypatch.setattr("tenon_automation.worker._POLL_SECONDS", 0.05)
    monkeypatch.setattr("tenon_automation.service._SWEEP_SECONDS", 0)
    monkeypatch.setattr(limits, "FINISHED_RUNS", 1)
    _, second = start_both()
    ok(second.operator.put("/meta/object/note", flows.NOTE))
    flows.save(second.operator, flows.flow("adds", flows.create("add", "a")))
    run_ids = [ok(flows.trigger(second.operator, "adds"))["runId"] for _ in range(3)]
    eventually(lambda: [run["id"] for run in runs_of(second.operator, "adds")] == run_ids[-1:])


def test_only_the_first_worker_reports_what_is_stored(start_both):
    assert ["tenon.storage.used" in each.node.host.services["records"].gauges for each in start_both()] == [True, False]


def test_an_erasure_that_another_worker_asks_for_is_done_by_the_first(start_both):
    _, second = start_both(posture="isolated")
    organization_id = new_organization(new_user(second, "ann"), "north")
    ok(suspend(second, organization_id))
    assert ok(erase(second, organization_id))["state"] == "erased"


def test_an_organizations_slow_reads_take_turns_over_all_workers(workers):
    pools, shared = [slow_read_pool(cores=2) for _ in workers], [slow_reads_of_all(each, cores=2) for each in workers]
    running, stranger, waiting, later = (SlowReadSeat(pools[index], shared[index]) for index in (1, 0, 0, 1))
    with context.setting(context.requester, requesters.of_member("north", "ann")):
        assert running.time_limit(10) == 10
    with context.setting(context.requester, requesters.of_member("south", "bob")):
        assert stranger.time_limit(10) == 10
        stranger.release()
    with context.setting(context.requester, requesters.of_member("north", "cy")):
        assert waiting.time_limit(10) == limits.SLOW_READ_SECONDS
        with context.setting(context.deadline, time.monotonic()), pytest.raises(TenonError) as refusal:
            waiting.wait()
        assert refusal.value.reason is Reason.TOO_MANY_REQUESTS
        running.release()
        assert later.time_limit(10) == limits.SLOW_READ_SECONDS  # the one that waits is ahead
        workers[1].forget(0)
        assert later.time_limit(10) == 10


def test_a_spent_rate_limit_outlasts_a_flood_of_other_keys(workers):
    first, second = (RateLimiter(each, Region.STRANGERS_CALLS) for each in workers)
    for limiter in (first, second):
        limiter.take("spent", 2, 3_600_000, "calls")
    for key in range(50_000):
        first.take(key, 2, 3_600_000, "calls")
    with pytest.raises(TenonError, match="limit"):
        second.take("spent", 2, 3_600_000, "calls")
