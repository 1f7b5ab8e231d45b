"""Starts a process's small writes one at a time, where the database has one writer.

Started together, each would wait for the writer on a thread of its own. Those threads take the interpreter from the one
that writes, which then holds the writer twice as long. Here a write waits on the event loop, and has no thread.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import TypeAlias, TypeVar

from tenon_model.admission import interpreter
from tenon_rpc import loop

T = TypeVar("T")
_Turn: TypeAlias = asyncio.Future[None]

_TURN_SECONDS = 0.005
_step_aside: ContextVar[Callable[[], object] | None] = ContextVar("step aside", default=None)


class WriteTurns:
    """One turn, which goes round the accounts that wait. A write has it until it ends, awaits the disk or proves slow.

    A `Pool` would weigh the turns, which are all short, and would add a tenth to each write.
    """

    def __init__(self) -> None:
        self._waiting: dict[str, deque[_Turn]] = {}
        """In the order in which the accounts come next."""
        self._current: _Turn | None = None

    async def run(self, account: str, write: Callable[[], T]) -> T:
        running = asyncio.get_running_loop()
        self._waiting.setdefault(account, deque()).append(turn := running.create_future())
        if self._current is None:
            self._begin_next()
        timer = None
        try:
            await turn
            timer = running.call_later(_TURN_SECONDS, self._end, turn)
            return await loop.in_thread(
                _in_turn, write, partial(running.call_soon_threadsafe, self._end, turn), brief=True
            )
        finally:
            if timer:
                timer.cancel()
            self._end(turn)

    def _end(self, turn: _Turn) -> None:
        if turn is self._current:
            self._begin_next()

    def _begin_next(self) -> None:
        self._current = None
        while self._waiting and self._current is None:
            turns = self._waiting.pop(account := next(iter(self._waiting)))
            if not (turn := turns.popleft()).cancelled():
                self._current = turn
                turn.set_result(None)
            if turns:
                self._waiting[account] = turns


def _in_turn(write: Callable[[], T], step_aside: Callable[[], object]) -> T:
    previous = _step_aside.set(step_aside)
    try:
        return write()
    finally:
        _step_aside.reset(previous)


def _before_a_wait() -> None:
    """The writes that follow can then share this one's sync."""
    if step_aside := _step_aside.get():
        step_aside()


interpreter.before_a_wait.append(_before_a_wait)
