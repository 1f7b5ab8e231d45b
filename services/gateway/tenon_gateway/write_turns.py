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
from tenon_model.admission.requesters import Requester
from tenon_rpc import loop

T = TypeVar("T")
_Turn: TypeAlias = asyncio.Future[None]

_TURN_SECONDS = 0.005
_step_aside: ContextVar[Callable[[], object] | None] = ContextVar("step aside", default=None)


class WriteTurns:
    """One turn, which goes round the requesters. A write has it until it ends, awaits the disk or proves slow.

    A `Pool` would weigh the turns, which are all short, and would add a tenth to each write.
    """

    def __init__(self) -> None:
        self._waiting: dict[Requester, deque[_Turn]] = {}
        """In the order in which the requesters come next."""
        self._round: deque[_Turn] = deque()
        self._current: _Turn | None = None

    async def run(self, requester: Requester, write: Callable[[], T]) -> T:
        running = asyncio.get_running_loop()
        self._waiting.setdefault(requester, deque()).append(turn := running.create_future())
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
        while self._current is None and (self._round or self._waiting):
            if not self._round:
                self._fill_round()
            if not (turn := self._round.popleft()).cancelled():
                self._current = turn
                turn.set_result(None)

    def _fill_round(self) -> None:
        """With at most one write of each organization and of each user. Whoever is left out comes first in the next."""
        accounts: set[str] = set()
        for requester in list(self._waiting):
            if accounts.isdisjoint(requester.accounts):
                accounts.update(requester.accounts)
                self._round.append((turns := self._waiting.pop(requester)).popleft())
                if turns:
                    self._waiting[requester] = turns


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
