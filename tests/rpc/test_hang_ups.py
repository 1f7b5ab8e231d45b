"""What becomes of work whose client has gone."""

import asyncio
import threading

import pytest

from tenon_rpc import loop


@pytest.mark.parametrize("fails", [False, True])
def test_a_cancelled_task_ends_only_after_its_thread(fails):
    told, may_end = threading.Event(), threading.Event()

    def work():
        may_end.wait(20)
        if fails:
            raise ValueError

    async def serve():
        await loop.to_its_end(work, told.set)

    async def cancel():
        task = asyncio.create_task(serve())
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task], timeout=0.05)
        before = told.is_set(), task.done()
        may_end.set()
        await asyncio.wait([task], timeout=20)
        return before, task.cancelled()

    assert loop.run(cancel()) == ((True, False), True)
