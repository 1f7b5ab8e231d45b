"""The order in which a process starts its small writes."""

import asyncio
import threading
from functools import partial

import pytest

from tenon_gateway import write_turns
from tenon_gateway.write_turns import WriteTurns
from tenon_model.admission import interpreter
from tenon_model.admission.requesters import of_member
from tenon_rpc import loop
from tests.support.processes import PATIENCE_SECONDS

ANN = of_member("A", "a")


@pytest.fixture
def endless_turns(monkeypatch):
    monkeypatch.setattr(write_turns, "_TURN_SECONDS", 2 * PATIENCE_SECONDS)


@pytest.mark.parametrize(
    ("arrivals", "order"),
    [
        ("Aa1 Aa2 Aa3 Bb1 Bb2 Cc1", "Aa1 Bb1 Cc1 Aa2 Bb2 Aa3"),
        ("Aa1 Aa2 Aa3 Ab1", "Aa1 Ab1 Aa2 Aa3"),
        ("Aa1 Ab1 Ac1 Dd1 Dd2", "Aa1 Dd1 Ab1 Dd2 Ac1"),
        ("Aa1 Ba1 Ca1 Dd1 Dd2", "Aa1 Dd1 Ba1 Dd2 Ca1"),
        ("Ab1 Ab2 Ba1 Ba2 Aa1", "Ab1 Ba1 Aa1 Ab2 Ba2"),
    ],
    ids=["organizations", "members", "more members get no more", "more organizations get no more", "nobody starves"],
)
def test_writes_wait_for_the_one_before_and_requesters_take_turns(endless_turns, arrivals, order):
    """A write's name is its organization, its user and a number."""
    turns, ran, may_end = WriteTurns(), [], threading.Event()

    async def serve():
        first = asyncio.ensure_future(turns.run(ANN, partial(may_end.wait, PATIENCE_SECONDS)))
        writes = (turns.run(of_member(name[0], name[1]), partial(ran.append, name)) for name in arrivals.split())
        others = list(map(asyncio.ensure_future, writes))
        await asyncio.sleep(0.05)
        assert ran == []
        may_end.set()
        await asyncio.gather(first, *others)

    loop.run(serve())
    assert ran == order.split()


def test_a_write_that_fails_or_is_cancelled_passes_its_turn_on(endless_turns):
    turns = WriteTurns()

    async def serve():
        writes = [asyncio.ensure_future(turns.run(ANN, partial(divmod, 6, number))) for number in range(3)]
        await asyncio.sleep(0)
        writes[1].cancel()
        return await asyncio.wait_for(asyncio.gather(*writes, return_exceptions=True), PATIENCE_SECONDS)

    failed, cancelled, last = loop.run(serve())
    assert (type(failed), type(cancelled), last) == (ZeroDivisionError, asyncio.CancelledError, (3, 0))


def run_together(before):
    """Ends only if ten writes come to be under way at once."""
    turns, all_running = WriteTurns(), threading.Barrier(10, timeout=PATIENCE_SECONDS)

    def write():
        before()
        return all_running.wait()

    async def serve():
        return await asyncio.gather(*(turns.run(ANN, write) for _ in range(10)))

    return sorted(loop.run(serve()))


def test_a_slow_write_holds_no_other_up():
    assert run_together(lambda: None) == list(range(10))


def test_writes_that_wait_for_the_disk_do_so_together(endless_turns):
    assert run_together(interpreter.expect_a_wait) == list(range(10))
