"""The process's event loop, which does all waiting for clients, and the threads that do the work."""

import asyncio
import queue
import threading
from collections.abc import Callable, Coroutine
from functools import cache
from typing import Any, TypeAlias, TypeVar

import uvloop

T = TypeVar("T")
_Job: TypeAlias = tuple[asyncio.Future[Any], Callable[..., Any], tuple[Any, ...]]

_IDLE_SECONDS = 30
_starting = threading.Lock()
_idle: list[queue.SimpleQueue[_Job]] = []
"""The inboxes of the threads that have nothing to do. The latest is used first, so the others can end."""


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """From any other thread: runs it on the loop, and waits for it."""
    with _starting:
        loop = _loop()
    return asyncio.run_coroutine_threadsafe(coroutine, loop).result()


def in_thread(function: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
    """From the loop: runs it on a thread at once. A queue here would not be fair, so admission bounds the threads."""
    return _start(asyncio.get_running_loop().create_future(), function, arguments)


def to_its_end(function: Callable[[], T], cancelled: Callable[[], object]) -> asyncio.Future[T]:
    """As `in_thread`, but a task that is cancelled while it awaits this calls `cancelled`, and waits for the thread."""
    future: _Uncancellable[T] = _Uncancellable()
    future.on_cancel = cancelled
    return _start(future, function, ())


class _Uncancellable(asyncio.Future[T]):
    """A task whose future declines to be cancelled gets its CancelledError once that future is done."""

    on_cancel: Callable[[], object]

    def cancel(self, msg: Any = None) -> bool:
        self.on_cancel()
        return False


def _start(future: asyncio.Future[T], function: Callable[..., T], arguments: tuple[Any, ...]) -> asyncio.Future[T]:
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = queue.SimpleQueue()
        threading.Thread(target=_work, args=(inbox,), name="worker", daemon=True).start()
    inbox.put((future, function, arguments))
    return future


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = uvloop.new_event_loop()
    threading.Thread(target=loop.run_forever, name="event loop", daemon=True).start()
    return loop


def _work(inbox: queue.SimpleQueue[_Job]) -> None:
    while True:
        try:
            _do(inbox, *inbox.get(timeout=_IDLE_SECONDS))
        except queue.Empty:
            try:
                _idle.remove(inbox)
            except ValueError:  # a job is on its way
                continue
            return


def _do(
    inbox: queue.SimpleQueue[_Job], future: asyncio.Future[T], function: Callable[..., T], arguments: tuple[Any, ...]
) -> None:
    outcome: list[Any]
    try:
        outcome = [future.set_result, function(*arguments)]
    except Exception as error:  # noqa: BLE001
        outcome = [future.set_exception, error]
    _idle.append(inbox)
    future.get_loop().call_soon_threadsafe(_settle, future, outcome)


def _settle(future: asyncio.Future[Any], outcome: list[Any]) -> None:
    settle, value = outcome
    outcome.clear()  # an error's traceback leads back to it, and the cycle would keep the request in memory
    if not future.cancelled():
        settle(value)
