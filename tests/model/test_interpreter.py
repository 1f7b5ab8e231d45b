"""Long work pauses for short calls and for SQLite's writer. The clocks are the test's."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib.util import module_from_spec
from queue import Empty, SimpleQueue
from threading import get_ident
from types import SimpleNamespace

import pytest

from tenon_model.admission import context, interpreter, requesters
from tenon_model.admission.pools import Pool
from tenon_rpc import deadlines
from tenon_store.database import Database
from tenon_store.deadlines import check_deadline
from tests.support.processes import eventually

A, B = requesters.of_member("org_a", "ann"), requesters.of_member("org_b", "bob")


@pytest.fixture
def world():
    """`work` uses the processor, `other` runs a step on another thread, and `meanwhile` runs in each ms of a pause.

    It is a module of its own, since threads that other tests have left would use the real one.
    """
    world = SimpleNamespace(now=100.0, cpu=1.0, paused=0.0, meanwhile=lambda: None)

    def sleep(seconds):
        world.now, world.paused = world.now + seconds, world.paused + seconds
        world.meanwhile()

    class Wakings(list):
        put = list.append

        def get(self, timeout):
            while not self:
                if timeout <= 0:
                    raise Empty
                sleep(0.001)
                timeout -= 0.001
            self.pop()

    def work(seconds):
        world.now, world.cpu = world.now + seconds, world.cpu + seconds

    spec = interpreter.__spec__
    world.own = module_from_spec(spec)
    spec.loader.exec_module(world.own)
    clocks = {"monotonic": lambda: world.now, "thread_time": lambda: world.cpu, "sleep": sleep, "SimpleQueue": Wakings}
    vars(world.own).update(clocks)
    world.own.give_way()
    with ThreadPoolExecutor(1) as thread, context.setting(context.requester, A):
        world.work, world.other = work, lambda step: thread.submit(step).result()
        yield world


def call(world):
    """Begins one, up to its first look."""
    world.own.begin_call()
    world.now += 0.001
    world.own.give_way()


def pause_after(world, seconds):
    before = world.paused
    world.work(seconds)
    world.own.give_way()
    return pytest.approx(world.paused - before, abs=0.0011)


def test_long_work_pauses_until_a_short_call_has_ended(world):
    assert pause_after(world, 0.02) == 0
    world.other(world.own.begin_call)
    world.meanwhile = lambda: world.paused > 0.0045 and world.other(world.own.end_call)
    assert pause_after(world, 0.02) == 0.005


def test_it_keeps_half_of_its_time_and_stops_pausing_for_a_call_that_is_silent(world):
    world.other(world.own.begin_call)
    assert pause_after(world, 0.01) == 0.01
    assert pause_after(world, 0.001) == 0
    world.now += 0.15
    world.own.give_way()
    assert pause_after(world, 0.02) == 0


def test_the_long_calls_of_heavy_requesters_keep_a_sixth_in_all(world):
    ends = []

    def a_second_one_pauses():
        world.meanwhile = lambda: None
        with ThreadPoolExecutor(1) as third:
            third.submit(world.own._precedence.pause, world.now, 0.1, in_turn=True).result()
        ends.append(world.paused)

    world.other(world.own.begin_writing)
    call(world)
    assert pause_after(world, 0.02) == 0.1
    world.now += 0.006
    world.own.give_way()
    world.meanwhile = a_second_one_pauses
    pause_after(world, 0.02)
    assert ends == [pytest.approx(0.1 + 0.206, abs=0.003)]


def test_the_operator_and_whoever_holds_a_lock_keep_half(world):
    world.other(world.own.begin_writing)
    call(world)
    with world.own.holding_locks():
        assert pause_after(world, 0.02) == 0.02
    assert pause_after(world, 0.02) == 0.1
    with context.setting(context.requester, requesters.OPERATOR):
        assert pause_after(world, 0.02) == 0.02


def test_a_long_writer_goes_before_long_work_and_after_short_calls(world):
    world.other(world.own.begin_writing)
    assert pause_after(world, 0.008) == 0
    world.meanwhile = lambda: world.paused > 0.0045 and world.other(world.own.end_writing)
    assert pause_after(world, 0.02) == 0.005
    world.meanwhile = lambda: None
    call(world)
    world.own.begin_writing()
    assert pause_after(world, 0.05) == 0
    world.other(world.own.begin_call)
    assert pause_after(world, 0.001) == 0.05


def test_a_writer_that_has_kept_others_waiting_for_long_pauses_no_more(world):
    world.own.begin_writing()
    world.now += 10
    world.own.give_way()
    world.other(world.own.begin_call)
    assert pause_after(world, 0.02) == 0


def test_a_call_is_long_after_many_rows_however_quick_they_were(world):
    call(world)
    for _ in world.own.paced(range(300)):
        world.work(0.00002)
    assert not world.own.end_call()


def test_no_pause_makes_up_for_a_query_that_ran_without_the_lock(world):
    call(world)
    world.other(world.own.begin_call)
    world.work(0.1)
    world.own.ran_unlocked()
    assert pause_after(world, 0.001) == 0


def test_a_call_pauses_only_once_it_has_used_the_processor_for_long(world):
    world.other(world.own.begin_call)
    world.own.begin_call()
    for _ in range(5):
        world.now += 0.01
        world.own.give_way()
    assert not world.paused
    assert pause_after(world, 0.005) == 0
    assert pause_after(world, 0.006) == 0.006


def test_after_a_large_step_it_waits_for_the_calls_that_arrived_during_it(world):
    world.work(0.03)
    steps = iter([world.own.expect_a_call, world.own.begin_call, int, int, int, world.own.end_call])
    world.meanwhile = lambda: world.other(next(steps))
    world.own.yield_after(30_000_000)
    assert next(steps, None) is None


def test_a_call_that_a_large_step_has_held_up_is_still_waited_for(world):
    world.other(world.own.begin_call)
    world.work(0.4)
    world.meanwhile = lambda: world.paused > 0.1 and world.other(world.own.end_call)
    world.own.yield_after(30_000_000)
    assert world.paused == pytest.approx(0.1, abs=0.002)


def test_the_calls_of_a_heavy_requester_do_not_go_first_until_it_has_been_quiet(world):
    def goes_first(requester):
        world.own.begin_call()
        world.own.name_requester(requester)
        return world.own.end_call()

    call(world)
    pause_after(world, 0.012)
    assert goes_first(A)
    call(world)
    pause_after(world, 0.012)
    assert (goes_first(A), goes_first(B)) == (False, True)
    world.now += 0.5
    assert goes_first(A)


@pytest.mark.parametrize(
    ("ran", "is_busy", "seconds"),
    [
        (10, lambda _: False, 0),
        (10, lambda paused: paused < 2, 2.3),
        (10, lambda paused: round(paused * 100) % 10 != 9, 3),
        (1, lambda _: True, 5),
        (10, lambda _: True, 15),
    ],
    ids=["no short call", "they catch up", "a gap now and then", "it keeps a sixth", "a waiter keeps time to run"],
)
def test_a_slow_steps_seat_pauses_until_short_calls_have_caught_up(world, ran, is_busy, seconds):
    released = SimpleQueue()
    world.meanwhile = lambda: world.other(world.own.begin_call if is_busy(world.paused) else world.own.end_call)
    world.meanwhile()
    world.own.begin_call()
    world.own.release_after_a_pause(lambda: released.put(world.paused), ran)
    assert released.get(timeout=30) == pytest.approx(seconds, abs=0.11)


def test_a_slow_steps_seat_is_released_at_once_if_no_thread_can_pause_for_it(world):
    def refuse():
        raise RuntimeError("can't start new thread")

    released = []
    world.own.Thread = lambda **_: SimpleNamespace(start=refuse)
    world.other(world.own.begin_call)
    world.own.release_after_a_pause(lambda: released.append(world.paused), 10)
    assert released == [0]


def test_more_threads_ask_for_the_lock_less_often(world):
    intervals = []
    world.own.sys = SimpleNamespace(setswitchinterval=intervals.append)
    for threads in (0, 16, 100, 700):
        world.own.set_switch_interval(threads)
    assert intervals == pytest.approx([0.0001, 0.0001, 0.0005, 0.001])


def test_paced_rows_all_come_with_pauses_between_them(world):
    world.other(world.own.begin_writing)
    assert [world.work(0.001) or row for row in world.own.paced(range(100))] == list(range(100))
    assert world.paused == pytest.approx(0.096, abs=0.004)


@pytest.mark.parametrize("check", [deadlines.remaining, check_deadline])
def test_work_gives_way_wherever_it_checks_its_deadline(monkeypatch, check):
    threads = []
    monkeypatch.setattr(interpreter, "give_way", lambda: threads.append(get_ident()))
    check()
    assert get_ident() in threads


def test_a_call_in_a_queue_is_not_short_until_it_goes_on():
    pool, short_calls = Pool("locks", 1), interpreter._precedence.short_calls

    def call():
        interpreter.begin_call()
        with pool.take():
            return interpreter.end_call()

    with ThreadPoolExecutor(1) as threads:
        thread = threads.submit(get_ident).result()
        with pool.take(requester=requesters.OPERATOR):
            queued = threads.submit(call)
            eventually(lambda: pool.waiting and thread not in short_calls)
        assert queued.result()


@pytest.mark.parametrize(("rows", "synchronous"), [(1, 1), (10_000, 2)], ids=["short", "long"])
def test_a_long_calls_commit_is_synced_before_any_reader_can_see_it(tmp_path, monkeypatch, rows, synchronous):
    monkeypatch.setattr(interpreter, "_LOOK_SECONDS", 0)

    def call():
        interpreter.begin_call()
        interpreter.give_way(rows)
        interpreter.end_call()
        with closing(Database(tmp_path / "some.db")) as database, database.write(grouped=True) as tx:
            return tx.exec_driver_sql("PRAGMA synchronous").scalar()

    with ThreadPoolExecutor(1) as threads:
        assert threads.submit(call).result() == synchronous


def test_a_thread_is_sqlites_writer_for_as_long_as_its_transaction(tmp_path):
    with closing(Database(tmp_path / "some.db")) as database, database.write():
        assert get_ident() in interpreter._precedence.writers
    assert get_ident() not in interpreter._precedence.writers
