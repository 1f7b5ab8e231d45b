"""How automation follows the event log."""

import threading
from collections import Counter

import pytest
import sqlalchemy as sa

from tenon_automation.definitions import DefinitionSource
from tenon_automation.store import Store
from tenon_automation.tables import event_cursors
from tenon_automation.triggers.follower import EventFollower
from tenon_model import clock
from tenon_rpc.acting import ActingSigner
from tenon_store.events import retention, triggers
from tests.support.people import new_organization, new_user
from tests.support.records import create_many, define, delete, patch
from tests.support.stack import ok


class Recorder:
    """A consumer that keeps what it is handed, and can hold one organization up."""

    def __init__(self, *objects):
        self.objects, self.events, self.changed = objects, [], threading.Condition()
        self.held, self.released = None, threading.Event()

    def watched(self, definitions):
        return self.objects

    def prepare(self, definitions, organization_id, events):
        if organization_id == self.held:
            assert self.released.wait(20)

        def work(tx):
            with self.changed:
                self.events += events
                self.changed.notify_all()

        return work

    def until(self, count):
        with self.changed:
            assert self.changed.wait_for(lambda: len(self.events) >= count, 20), self.events
        return self.events


@pytest.fixture
def follow():
    """Starts another replica's follower."""
    started = []

    def start(stack, consumer):
        node, channel = stack.node, stack.node.peers.for_stubs()
        store = Store(node.database_of("automation"), node.cipher())
        follower = EventFollower(store, DefinitionSource(channel), channel, ActingSigner(node.settings.acting_secret))
        follower.add(consumer)
        follower.start()
        started.append(follower)
        return follower

    yield start
    for follower in started:
        follower.stop()


def test_an_event_has_the_row_as_it_stood_then_however_late_it_is_read(stack, follow):
    double = {"type": "formula", "expression": "record.size * 2"}
    define(stack, "box", {"name": "text", "size": "number", "double": double, "code": "secret"})
    define(stack, "unwatched", {"name": "text"})
    operator = stack.operator
    [box] = create_many(operator, "box", [{"name": "a", "size": 1, "code": "hush"}])
    create_many(operator, "unwatched", [{"name": "x"}])
    ok(patch(operator, "box", box, size=2))
    ok(patch(operator, "box", box, name="b"))
    ok(delete(operator, "box", box))
    create_many(operator, "box", [{"id": box["id"], "name": "again", "size": 5}])

    follow(stack, recorder := Recorder("box"))

    def short(record):
        return record and (record["name"], record["size"], record["double"])

    events = recorder.until(5)
    assert [(event.action, short(event.previous), short(event.record)) for event in events] == [
        ("create", None, ("a", 1, 2)),
        ("update", ("a", 1, 2), ("a", 2, 4)),
        ("update", ("a", 2, 4), ("b", 2, 4)),
        ("delete", ("b", 2, 4), None),
        ("create", None, ("again", 5, 10)),
    ]
    assert events[0].record == box
    assert "hush" not in repr(events)


def test_replicas_handle_each_event_once_and_a_restart_repeats_none(stack, follow):
    define(stack, "box", {"name": "text"})
    recorder = Recorder("box")
    replicas = [follow(stack, recorder) for _ in range(2)]
    ids = [box["id"] for _ in range(4) for box in create_many(stack.operator, "box", [{"name": "a"}] * 40)]
    recorder.until(len(ids))
    for replica in replicas:
        replica.stop()

    ids += [box["id"] for box in create_many(stack.operator, "box", [{"name": "while down"}])]
    follow(stack, recorder)
    assert [event.record_id for event in recorder.until(len(ids))] == ids


def test_one_organization_that_lags_holds_up_no_other(start_stack, follow):
    stack = start_stack(posture="isolated")
    define(stack, "box", {"name": "text"}, tenancy={"enabled": False})
    north, south = (new_user(stack, name) for name in ("north", "south"))
    recorder = Recorder("box")
    recorder.held, other = new_organization(north, "north"), new_organization(south, "south")
    follow(stack, recorder)

    create_many(north, "box", [{"name": "flood"}] * 120)
    create_many(south, "box", [{"name": "one"}])
    assert [event.organization_id for event in recorder.until(1)] == [other]
    recorder.released.set()
    assert Counter(event.organization_id for event in recorder.until(121)) == {recorder.held: 120, other: 1}


def test_a_first_start_begins_at_the_end_and_a_lost_cursor_goes_on_by_time(stack, follow):
    define(stack, "box", {"name": "text"})
    store = Store(stack.node.database_of("automation"), stack.node.cipher())
    create_many(stack.operator, "box", [{"name": "past"}])
    with store.write(None) as tx:
        tx.execute(event_cursors.delete())
    first = follow(stack, recorder := Recorder("box"))
    create_many(stack.operator, "box", [{"name": "handled"}])
    recorder.until(1)
    first.stop()

    with store.write(None) as tx:  # as if the log had lost events that were handled
        tx.execute(event_cursors.update().values(position=event_cursors.c.position + 9, event_id=sa.literal("lost")))
    create_many(stack.operator, "box", [{"name": "new"}])
    follow(stack, recorder)
    assert [event.record["name"] for event in recorder.until(2)] == ["handled", "new"]


def test_a_backlog_on_one_record_is_read_once_and_each_event_has_its_own_values(stack, follow, monkeypatch):
    define(stack, "box", {"name": "text", "size": "number", "rare": "number"})
    source = """
        const boxes = ctx.api.object('box');
        for (let size = input.from; size < input.from + 100; size++) {
            if (size % 130 == 0) {
                await boxes.delete({where: {id: 'b'}}).catch(() => {});
                await boxes.insert({id: 'b', name: 'from ' + size, size});
            } else await boxes.update(size % 70 ? {id: 'b', size} : {id: 'b', size, rare: size});
        }"""
    body = {"language": "js", "source": source, "capabilities": ["api.write"]}
    ok(stack.operator.put("/meta/action/churn", {"name": "churn", "label": "Churn", "body": body}))
    read, since = [], triggers.since
    monkeypatch.setattr(triggers, "since", lambda *given: (read.append(each) or each for each in since(*given)))
    recorder = Recorder("box")
    for starts, count in (((0, 100, 200), 302), ((300,), 403)):
        for start in starts:
            ok(stack.operator.post("/actions/global/churn", {"params": {"from": start}}))
        follower = follow(stack, recorder)
        recorder.until(count)
        follower.stop()

    def as_of(size):
        made, rare = size - size % 130, size - size % 70
        return f"from {made}", size, rare if rare > made else None

    left = [event.record for event in recorder.events if event.record]
    assert [(each["name"], each["size"], each["rare"]) for each in left] == [as_of(size) for size in range(400)]
    assert [event.previous for event in recorder.events[1:]] == [event.record for event in recorder.events[:-1]]
    assert len(read) < 600


def test_after_an_outage_that_outlasts_the_events_it_goes_on_with_those_that_are_left(stack, follow, caplog):
    define(stack, "box", {"name": "text"})
    first = follow(stack, recorder := Recorder("box"))
    create_many(stack.operator, "box", [{"name": "handled"}])
    recorder.until(1)
    first.stop()
    [box, _] = create_many(stack.operator, "box", [{"name": "expired"}] * 2)
    ok(stack.operator.get("/events"))  # which numbers them
    with stack.node.database_of("records").write() as tx:
        assert retention.expire_batch(tx, clock.now() + retention.RETENTION + 1)
        tx.commit()
    ok(patch(stack.operator, "box", box, name="left"))

    follow(stack, recorder)
    assert [(each.previous and each.previous["name"], each.record["name"]) for each in recorder.until(2)] == [
        (None, "handled"),
        ("expired", "left"),
    ]
    assert "have expired" in caplog.text
