"""The memory in which a process builds answers, reads the rows of writes and runs scripts. Requesters share it fairly.

A call that finds no room does not wait where it stands, holding a connection and locks that another may need in order
to finish. It is undone, waits holding nothing, and runs again.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import Final, ParamSpec, TypeVar

from tenon_model import limits
from tenon_model.admission.interpreter import give_way
from tenon_model.admission.pools import Lease, Pool
from tenon_model.errors import Reason, TenonError

P = ParamSpec("P")
T = TypeVar("T")

UNCOUNTED_BYTES: Final = 512 * 1024
"""What any call may use without asking. The number of running calls bounds the sum."""

pool: Final = Pool("bytes for answers", 2 * limits.ANSWER_BYTES + limits.ANSWER_BYTES // 4)
"""It counts bytes of JSON, of which a call holds several copies."""
script_pool: Final = Pool("bytes for scripts", limits.ALL_SCRIPTS_MEMORY_MB * 2**20)
"""It counts what scripts may grow to, since the engine cannot be made to wait when one does."""


class _NoRoomError(Exception):
    pass


class _Reservation:
    """A call may wait for answers' room while it has scripts', but never the other way round, so no two deadlock."""

    lease: Lease | None = None
    script_lease: Lease | None = None
    _lacking_for_scripts = 0

    def grow(self, size: int) -> None:
        if self.lease and self.lease.amount >= min(size, limits.ANSWER_BYTES):
            return
        self.lease = _grown(self.lease, pool, min(size + size // 4, limits.ANSWER_BYTES))

    def grow_for_scripts(self, size: int) -> None:
        held = self.script_lease.amount if self.script_lease else 0
        if held < size:
            self._lacking_for_scripts = min(max(size, 2 * held), limits.NESTED_SCRIPTS_MEMORY_MB * 2**20)
            self.script_lease = _grown(self.script_lease, script_pool, size)
            self._lacking_for_scripts = 0

    def await_room(self) -> None:
        """Takes the most that an answer can need, or twice what its scripts had, so that it seldom starts again."""
        if size := self._lacking_for_scripts:
            self.release()
            self.script_lease, self._lacking_for_scripts = script_pool.take(size), 0
        else:
            if self.lease:
                self.lease.release()
            self.lease = pool.take(limits.ANSWER_BYTES)

    def release(self) -> None:
        if self.lease:
            self.lease.release()
        if self.script_lease:
            self.script_lease.release()
        self.lease = self.script_lease = None


def _grown(lease: Lease | None, source: Pool, size: int) -> Lease:
    try:
        if lease is None:
            return source.take(size, patience=0)
        lease.resize(size)
    except TenonError:
        raise _NoRoomError from None
    return lease


_current: ContextVar[_Reservation | None] = ContextVar("reservation", default=None)


def metered(work: Callable[P, T]) -> Callable[P, T]:
    """For work that may be run again. What it `require`s is held until the outermost metered function returns."""

    @wraps(work)
    def run(*arguments: P.args, **keywords: P.kwargs) -> T:
        outer = _current.get()
        previous = _current.set(reservation := outer or _Reservation())
        try:
            while True:
                try:
                    return work(*arguments, **keywords)
                except _NoRoomError:
                    pass  # the traceback holds what was built, so the wait comes after it is gone
                reservation.await_room()
        finally:
            _current.reset(previous)
            if outer is None:
                reservation.release()

    return run


def require(size: int) -> None:
    """Says that the running work holds `size` bytes in all, or is about to."""
    if size > UNCOUNTED_BYTES and (reservation := _current.get()):
        reservation.grow(size)


def require_for_scripts(size: int) -> None:
    """Says that the running work's scripts may come to hold `size` bytes together."""
    if reservation := _current.get():
        reservation.grow_for_scripts(size)


def release_for_scripts() -> None:
    """Says that the running work has run its last script."""
    if (reservation := _current.get()) and reservation.script_lease:
        reservation.script_lease.release()
        reservation.script_lease = None


class AnswerTooLargeError(TenonError):
    """The refusal of an answer that would pass the limit."""

    def __init__(self, remedy: str) -> None:
        message = f"The answer would hold more than {limits.ANSWER_BYTES // 2**20} MB, which is the limit. {remedy}"
        super().__init__(Reason.INVALID_REQUEST, message, maxAnswerBytes=limits.ANSWER_BYTES)


class AnswerBudget:
    """The bytes that one answer has taken so far."""

    __slots__ = ("_limit", "_remedy", "used")

    def __init__(self, remedy: str, limit: int | None = None) -> None:
        self._remedy, self._limit, self.used = remedy, limit or limits.ANSWER_BYTES, 0

    @property
    def room(self) -> int:
        return self._limit - self.used

    def spend(self, size: int) -> None:
        if (used := self.used + size) > self._limit:
            raise self.refusal()
        self.used = used
        give_way()
        if used > UNCOUNTED_BYTES:
            require(used)

    def refusal(self) -> AnswerTooLargeError:
        return AnswerTooLargeError(self._remedy)
