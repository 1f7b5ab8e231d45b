"""Brief jobs, which the event loop's own thread does."""

import asyncio
import threading

import pytest

from tenon_rpc import loop


@pytest.fixture
def runner(monkeypatch):
    """One of its own, whose takeovers no other test has used up."""
    own = loop._Runner()
    monkeypatch.setattr(loop, "_runner", lambda: own)
    return own


def test_brief_jobs_run_in_order_on_the_loops_thread_but_outside_the_loop(runner, monkeypatch):
    monkeypatch.setattr(loop, "_BRIEF_SECONDS", 60)
    monkeypatch.setattr(loop, "_QUEUE_SECONDS", 60)
    ran = []

    def work(number):
        ran.append((number, threading.get_ident(), runner.loop.is_running()))
        return 6 // number

    async def serve():
        jobs = [loop.in_thread(work, number, brief=True) for number in range(4)]
        return threading.get_ident(), await asyncio.gather(*jobs, return_exceptions=True)

    thread, (failure, *results) = loop.run(serve())
    assert ran == [(number, thread, False) for number in range(4)]
    assert isinstance(failure, ZeroDivisionError)
    assert results == [6, 3, 2]


@pytest.mark.parametrize("count", [1, 100])
def test_jobs_that_turn_out_slow_hold_up_neither_the_loop_nor_each_other(runner, count):
    all_running = threading.Barrier(count + 1, timeout=20)

    async def serve():
        jobs = [loop.in_thread(all_running.wait, brief=True) for _ in range(count)]
        await asyncio.sleep(0.01)
        return await asyncio.gather(*jobs, loop.in_thread(all_running.wait, brief=True))

    assert sorted(loop.run(serve())) == list(range(count + 1))


def test_while_many_turn_out_slow_a_brief_job_gets_a_thread_of_its_own(runner, monkeypatch):
    monkeypatch.setattr(loop, "_QUEUE_SECONDS", 60)
    monkeypatch.setattr(loop, "_WINDOW_SECONDS", 60)

    async def thread_of_loop():
        return threading.get_ident()

    async def serve():
        for _ in range(loop._TAKEOVERS):
            await loop.in_thread(lambda: loop.run(thread_of_loop()), brief=True)
        return threading.get_ident(), await loop.in_thread(threading.get_ident, brief=True)

    of_loop, of_job = loop.run(serve())
    assert of_loop != of_job
