"""The process's event loop, which does all waiting for clients, and the threads that do the work."""

import asyncio
import math
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Coroutine
from functools import cache, partial
from typing import Any, TypeAlias, TypeVar

import uvloop

from tenon_model.admission import interpreter
from tenon_rpc.alarms import new_alarm

T = TypeVar("T")
_Task: TypeAlias = Callable[[], "_Job"]
"""What a thread does. It ends with a job that has run, and whose outcome is yet to be reported."""
_Inbox: TypeAlias = queue.SimpleQueue[_Task]

_IDLE_SECONDS = 30
_BRIEF_SECONDS = 0.003
_QUEUE_SECONDS = 0.04
_TAKEOVERS, _WINDOW_SECONDS = 20, 1.0
_starting = threading.Lock()
_idle: list[_Inbox] = []
"""The inboxes of the threads that have nothing to do. The latest is used first, so the others can end."""
_inboxes: set[_Inbox] = set()
on_thread_count: list[Callable[[int], None]] = []
"""Told the number of threads, whenever one begins or ends."""


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """From any other thread: runs it on the loop, and waits for it."""
    with _starting:
        loop = _runner().loop
    return asyncio.run_coroutine_threadsafe(coroutine, loop).result()


def in_thread(function: Callable[..., T], *arguments: Any, brief: bool = False) -> asyncio.Future[T]:
    """From the loop: runs it on a thread. A queue here would not be fair, so admission bounds the threads.

    `brief` is for work that mostly ends within a millisecond or two, and waits for no other process. See `_Runner`.
    """
    return _start(asyncio.get_running_loop().create_future(), partial(function, *arguments), brief=brief)


def to_its_end(function: Callable[[], T], cancelled: Callable[[], object], *, brief: bool = False) -> asyncio.Future[T]:
    """As `in_thread`, but a task that is cancelled while it awaits this calls `cancelled`, and waits for the thread."""
    future: _Uncancellable[T] = _Uncancellable()
    future.on_cancel = cancelled
    return _start(future, function, brief=brief)


class _Uncancellable(asyncio.Future[T]):
    """A task whose future declines to be cancelled gets its CancelledError once that future is done."""

    on_cancel: Callable[[], object]

    def cancel(self, msg: Any = None) -> bool:
        self.on_cancel()
        return False


class _Job:
    """Work for a thread, and the future that gets its outcome."""

    __slots__ = ("_function", "_future", "_outcome", "since")

    def __init__(self, future: asyncio.Future[T], function: Callable[[], T]) -> None:
        self._future, self._function, self.since = future, function, time.monotonic()

    def run(self) -> "_Job":
        self._outcome: tuple[Callable[[Any], None], Any]
        interpreter.begin_call()
        try:
            self._outcome = self._future.set_result, self._function()
        except Exception as error:  # noqa: BLE001
            self._outcome = self._future.set_exception, error
        finally:
            interpreter.end_call()
        return self

    def report(self) -> None:
        """From a thread that does not have the loop."""
        self._future.get_loop().call_soon_threadsafe(self.settle)

    def settle(self) -> None:
        future, (settle, value) = self._future, self._outcome
        del self._future, self._outcome, self._function  # an error's traceback leads here, and would keep the request
        if not future.cancelled():
            settle(value)


class _Runner:
    """Runs the loop, and between its rounds does brief jobs on the same thread: the pattern of leader and followers.

    To hand a brief job to another thread and back costs a good part of the job itself. And many at once would pass the
    interpreter to and fro at each statement, and get half as much done.

    If a job turns out slow it keeps the thread, and another takes the loop over. Jobs get threads of their own while
    that happens often, and once they have waited long, since this queue is not fair.
    """

    def __init__(self) -> None:
        self.loop = uvloop.new_event_loop()
        self._jobs: deque[_Job] = deque()
        self._lead = threading.Lock()
        """Held by the thread that has the loop. It is free only during a brief job."""
        self._overdue = new_alarm()
        self._takeovers = deque([-math.inf] * _TAKEOVERS, _TAKEOVERS)
        self._lead.acquire()
        _on_a_thread(self._run)
        threading.Thread(target=self._stand_by, name="standby", daemon=True).start()
        interpreter.before_a_wait.append(self._take_over)

    def offer(self, job: _Job) -> bool:
        """From the loop. Whether it takes the job."""
        if job.since - self._takeovers[0] < _WINDOW_SECONDS:
            return False
        if not self._jobs:
            self.loop.stop()
        self._jobs.append(job)
        return True

    def _run(self) -> _Job:
        while True:
            if self._jobs:
                self.loop.stop()  # after one round
            self.loop.run_forever()
            while self._jobs and time.monotonic() - self._jobs[0].since > _QUEUE_SECONDS:
                _on_a_thread(self._jobs.popleft().run)
            if self._jobs:
                job = self._jobs.popleft()
                self._lead.release()
                if self._overdue.due - time.monotonic() < _BRIEF_SECONDS:
                    self._overdue.set(2 * _BRIEF_SECONDS)
                job.run()
                if not self._lead.acquire(blocking=False):
                    return job
                job.settle()

    def _stand_by(self) -> None:
        while True:
            self._overdue.wait()
            self._take_over()

    def _take_over(self) -> None:
        if self._lead.acquire(blocking=False):
            self._takeovers.append(time.monotonic())
            _on_a_thread(self._run)


@cache
def _runner() -> _Runner:
    return _Runner()


def _start(future: asyncio.Future[T], function: Callable[[], T], *, brief: bool) -> asyncio.Future[T]:
    job = _Job(future, function)
    if not (brief and _runner().offer(job)):
        _on_a_thread(job.run)
    return future


def _on_a_thread(task: _Task) -> None:
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = queue.SimpleQueue()
        threading.Thread(target=_work, args=(inbox,), name="worker", daemon=True).start()
    inbox.put(task)


def _work(inbox: _Inbox) -> None:
    _inboxes.add(inbox)
    _tell_count()
    while True:
        try:
            job = inbox.get(timeout=_IDLE_SECONDS)()
        except queue.Empty:
            try:
                _idle.remove(inbox)
            except ValueError:  # a job is on its way
                continue
            _inboxes.remove(inbox)
            _tell_count()
            return
        _idle.append(inbox)
        job.report()


def _tell_count() -> None:
    for listener in on_thread_count:
        listener(len(_inboxes))
