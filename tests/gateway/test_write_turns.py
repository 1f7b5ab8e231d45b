"""The order in which a process starts its small writes."""

import asyncio
import threading
from functools import partial

import pytest

from tenon_gateway import write_turns
from tenon_gateway.write_turns import WriteTurns
from tenon_model.admission import interpreter
from tenon_rpc import loop
from tests.support.processes import PATIENCE_SECONDS


@pytest.fixture
def endless_turns(monkeypatch):
    monkeypatch.setattr(write_turns, "_TURN_SECONDS", 2 * PATIENCE_SECONDS)


def test_writes_wait_for_the_one_before_and_accounts_take_turns(endless_turns):
    turns, ran, may_end = WriteTurns(), [], threading.Event()

    async def serve():
        first = asyncio.ensure_future(turns.run("a", partial(may_end.wait, PATIENCE_SECONDS)))
        names = ["a1", "a2", "a3", "b1", "b2", "c1"]
        others = [asyncio.ensure_future(turns.run(name[0], partial(ran.append, name))) for name in names]
        await asyncio.sleep(0.05)
        assert ran == []
        may_end.set()
        await asyncio.gather(first, *others)

    loop.run(serve())
    assert ran == ["a1", "b1", "c1", "a2", "b2", "a3"]


def test_a_write_that_fails_or_is_cancelled_passes_its_turn_on(endless_turns):
    turns = WriteTurns()

    async def serve():
        writes = [asyncio.ensure_future(turns.run("a", partial(divmod, 6, number))) for number in range(3)]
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
        return await asyncio.gather(*(turns.run("a", write) for _ in range(10)))

    return sorted(loop.run(serve()))


def test_a_slow_write_holds_no_other_up():
    assert run_together(lambda: None) == list(range(10))


def test_writes_that_wait_for_the_disk_do_so_together(endless_turns):
    assert run_together(interpreter.expect_a_wait) == list(range(10))
