"""Does what is due, on a few threads. Organizations take turns, and what waits costs nothing here."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol

import sqlalchemy as sa

from tenon_automation.background import as_a_call
from tenon_automation.leases import RENEWAL_SECONDS, LeaseKeeper
from tenon_automation.store import Store
from tenon_automation.suspensions import Suspensions
from tenon_model import clock
from tenon_model.admission import context
from tenon_model.admission.pools import without_seat
from tenon_model.background import BackgroundWorker, log_fault
from tenon_store.queries import Query, parameter

_THREADS = 16
_THREADS_PER_ORGANIZATION = 4
_WAITING = 256
_WAITING_PER_ORGANIZATION = 12
"""Further threads, for work that waits for the outside."""
_STOP_SECONDS = 5.0
_POLL_SECONDS = RENEWAL_SECONDS
_FAILURE_SECONDS = 1.0
_LONGEST_REST = 0.1
_LOOKING_SHARE = 0.05
"""Of the time, at most, is spent in looking for due rows, however many there are."""

_turn: ContextVar["tuple[Worker, str] | None"] = ContextVar("turn", default=None)


class Queue(Protocol):
    """A table of work, with indexes on its `due_at` and `organization_id` in either order."""

    table: sa.Table

    def claim(self, organization_id: str) -> Callable[[], object] | None:
        """Leases one piece of the organization's due work, and returns the function that does it."""


class Worker(BackgroundWorker):
    """One thread that finds due work, and a pool that does it. While none is due, it makes one read in a while."""

    def __init__(self, store: Store, leases: LeaseKeeper, suspensions: Suspensions, queues: Sequence[Queue]) -> None:
        """With no `queues`, it only renews this process's leases and does its chores."""
        super().__init__("automation", retry_pause=_FAILURE_SECONDS, woken=store.has_news if queues else None)
        self._store, self._leases, self._suspensions = store, leases, suspensions
        self._queues = [(queue, *_queries(queue.table)) for queue in queues]
        self._chores: dict[Callable[[], None], tuple[float, float]] = {}
        self._lock = threading.Condition()
        self._turns: dict[tuple[Queue, str], None] = {}
        """Who may have work due. The first is served next, and then goes to the end."""
        self._busy, self._waiting = Counter[str](), Counter[str]()
        self._pool = ThreadPoolExecutor(_THREADS + _WAITING, "automation")

    def every(self, seconds: float, chore: Callable[[], None]) -> None:
        """Before `start`. Each replica does the chore, so it must be safe to do twice at once, and cheap if idle."""
        self._chores[chore] = seconds, time.monotonic() + seconds

    def stop(self) -> None:
        """Waits for the work under way, each piece of which is short. What waits long for the outside is done again."""
        super().stop()
        with self._lock:
            self._lock.wait_for(lambda: not self._busy and not self._waiting, _STOP_SECONDS)
            self._lock.wait_for(lambda: not self._busy or not self._waiting)
            abandons = bool(self._waiting)
        self._pool.shutdown(wait=not abandons)

    @contextmanager
    def stepping_aside(self, organization_id: str) -> Iterator[None]:
        """The turn does not count among the busy ones, if the organization has room among the waiting."""
        one = Counter([organization_id])
        with self._lock:
            room = min(_WAITING_PER_ORGANIZATION, _WAITING - self._waiting.total())
            moved = one if self._waiting[organization_id] < room else Counter[str]()
            self._busy, self._waiting = self._busy - moved, self._waiting + moved
            self._lock.notify_all()
            self._dispatch()
        try:
            yield
        finally:
            with self._lock:
                self._busy, self._waiting = self._busy + moved, self._waiting - moved
                self._lock.notify_all()

    def run_next(self) -> float:
        began, pause = time.thread_time(), _FAILURE_SECONDS
        with _logged("Looking for due work"), as_a_call():
            self._leases.renew_old()
            pause = self._look()
        self.sleep(rest := min((time.thread_time() - began) / _LOOKING_SHARE, _LONGEST_REST))
        return max(pause - rest, 0.001)

    def _look(self) -> float:
        """Returns the seconds until more may be due."""
        now, pause = clock.now(), _POLL_SECONDS
        found: list[tuple[Queue, str]] = []
        with self._store.read(None) as tx:
            for queue, due, following in self._queues:
                found += ((queue, organization_id) for (organization_id,) in due.run(tx, now=now))
                if (next_at := following.run(tx, now=now)[0][0]) is not None:
                    pause = min(pause, (next_at - now) / 1000)
        if suspended := self._suspensions.known_among({organization_id for _, organization_id in found}):
            found = [turn for turn in found if turn[1] not in suspended]
        with self._lock:
            self._turns = dict.fromkeys(turn for turn in found if turn not in self._turns) | self._turns
            self._dispatch()
            for chore, (seconds, at) in self._chores.items():
                if at <= time.monotonic() and not self.stopping:
                    self._chores[chore] = seconds, float("inf")
                    self._pool.submit(self._do_chore, chore)
        return pause

    def _dispatch(self) -> None:
        """Under the lock. An organization gets another thread only while it has fewer than are free."""
        for turn in list(self._turns):
            free = _THREADS - self._busy.total()
            if self.stopping or free <= 0:
                return
            if self._busy[turn[1]] < min(_THREADS_PER_ORGANIZATION, free):
                del self._turns[turn]
                self._busy[turn[1]] += 1
                self._pool.submit(self._take_turn, *turn)

    def _take_turn(self, queue: Queue, organization_id: str) -> None:
        with (
            _logged(f"Work on {queue.table.name}"),
            as_a_call(organization_id),
            context.setting(_turn, (self, organization_id)),
        ):
            if not self._suspensions.is_suspended(organization_id) and (work := queue.claim(organization_id)):
                with self._lock:  # there may be more
                    self._turns[queue, organization_id] = None
                    self._dispatch()
                work()
        with self._lock:
            self._busy -= Counter([organization_id])
            self._lock.notify_all()
            self._dispatch()

    def _do_chore(self, chore: Callable[[], None]) -> None:
        with _logged("Upkeep"), as_a_call():
            chore()
        with self._lock:
            seconds, _ = self._chores[chore]
            self._chores[chore] = seconds, time.monotonic() + seconds


@contextmanager
def waiting_for_the_outside() -> Iterator[None]:
    """Meanwhile other work may have this thread's place: in the worker, or among the calls that are admitted."""
    turn = _turn.get()
    with turn[0].stepping_aside(turn[1]) if turn else without_seat():
        yield


@contextmanager
def _logged(what: str) -> Iterator[None]:
    """Whatever failed is due again, at the latest when its lease runs out."""
    try:
        yield
    except Exception as error:  # noqa: BLE001
        log_fault(error, what)


def _queries(table: sa.Table) -> tuple[Query, Query]:
    due_at, now = table.c.due_at, parameter("now")
    # Of an expression, or SQLite would read the whole of the index that begins with the organization.
    organizations = sa.select(table.c.organization_id + "").where(due_at <= now).distinct()
    return Query(organizations), Query(sa.select(sa.func.min(due_at)).where(due_at > now))
