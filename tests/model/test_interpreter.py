"""Long work pauses for the short calls that are under way. The clocks are the test's."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tenon_model.admission import interpreter, requesters
from tenon_model.admission.pools import Pool
from tenon_rpc import deadlines
from tenon_store.deadlines import check_deadline
from tests.support.processes import eventually


@pytest.fixture
def world(monkeypatch):
    """`work` uses the processor, `other` is another call's thread, and `meanwhile` runs in each sleep."""
    world, own = SimpleNamespace(now=100.0, cpu=1.0, slept=0.0, meanwhile=lambda: None), threading.get_ident()

    def sleep(seconds):
        if threading.get_ident() == own:
            world.now, world.slept = world.now + seconds, world.slept + seconds
            world.meanwhile()

    def work(seconds):
        world.now, world.cpu = world.now + seconds, world.cpu + seconds

    stand_ins = {"monotonic": lambda: world.now, "thread_time": lambda: world.cpu, "sleep": sleep}
    for name, value in (stand_ins | {"_short_calls": {}, "_work": interpreter._Work()}).items():
        monkeypatch.setattr(interpreter, name, value)
    interpreter.give_way()
    with ThreadPoolExecutor(1) as world.thread:
        world.work, world.other = work, lambda step: world.thread.submit(step).result()
        yield world


@pytest.mark.parametrize("between_steps", [deadlines.remaining, check_deadline])
def test_long_work_pauses_until_a_short_call_has_ended(world, between_steps):
    world.other(interpreter.begin_call)
    world.meanwhile = lambda: world.slept > 0.0045 and world.other(interpreter.end_call)
    world.work(0.02)
    between_steps()
    assert world.slept == pytest.approx(0.005)


def test_it_keeps_a_third_of_its_time_and_stops_pausing_for_a_call_that_does_not_end(world):
    world.other(interpreter.begin_call)
    world.work(0.01)
    interpreter.give_way()
    assert world.slept == pytest.approx(0.02, abs=0.0011)
    world.work(1)
    interpreter.give_way()
    assert world.slept == pytest.approx(0.02, abs=0.0011)


def test_it_does_not_wait_for_calls_that_begin_during_its_pause(world):
    world.other(interpreter.begin_call)
    world.meanwhile = lambda: world.other(interpreter.begin_call)
    world.work(0.02)
    interpreter.give_way()
    assert world.slept == pytest.approx(0.001)


def test_a_call_pauses_only_once_it_has_used_the_processor_for_long(world):
    world.other(interpreter.begin_call)
    interpreter.begin_call()
    for _ in range(5):
        world.now += 0.01
        interpreter.give_way()
    assert not world.slept
    for _ in range(2):
        world.work(0.005)
        interpreter.give_way()
    assert world.slept


def test_after_a_large_step_it_waits_for_the_calls_that_arrived_during_it(world):
    interpreter.begin_call()
    world.work(0.03)
    steps = iter([interpreter.begin_call, int, int, interpreter.end_call])
    world.meanwhile = lambda: world.other(next(steps))
    interpreter.yield_after(30_000_000)
    assert next(steps, None) is None


def test_nobody_pauses_for_a_call_while_it_is_in_a_queue(world):
    pool = Pool("locks", 1)
    with pool.take(requester=requesters.OPERATOR):
        world.other(interpreter.begin_call)
        queued = world.thread.submit(pool.take)
        eventually(lambda: pool.waiting and not interpreter._short_calls)
        world.work(0.02)
        interpreter.give_way()
        assert not world.slept
    with queued.result():
        world.work(0.02)
        interpreter.give_way()
    assert world.slept
