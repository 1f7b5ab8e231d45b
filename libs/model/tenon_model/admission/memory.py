"""The memory in which a process builds answers and reads the rows of writes. Requesters share it fairly.

A call that finds no room does not wait where it stands, holding a connection and locks that another may need in order
to finish. It is undone, waits holding nothing, and runs again.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import Final, ParamSpec, TypeVar

from tenon_model import limits
from tenon_model.admission.pools import Lease, Pool
from tenon_model.errors import Reason, TenonError

P = ParamSpec("P")
T = TypeVar("T")

UNCOUNTED_BYTES: Final = 512 * 1024
"""What any call may use without asking. The number of running calls bounds the sum."""

pool: Final = Pool("bytes for answers", 2 * limits.ANSWER_BYTES + limits.ANSWER_BYTES // 4)
"""It counts bytes of JSON, of which a call holds several copies."""


class _NoRoomError(Exception):
    pass


class _Reservation:
    lease: Lease | None = None

    def grow(self, size: int) -> None:
        if self.lease and self.lease.amount >= min(size, limits.ANSWER_BYTES):
            return
        size = min(size + size // 4, limits.ANSWER_BYTES)
        try:
            if self.lease:
                self.lease.resize(size)
            else:
                self.lease = pool.take(size, patience=0)
        except TenonError:
            raise _NoRoomError from None

    def await_all(self) -> None:
        """Takes the most that a call can need, so that none starts a third time."""
        self.release()
        self.lease = pool.take(limits.ANSWER_BYTES)

    def release(self) -> None:
        if self.lease:
            self.lease.release()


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
                reservation.await_all()
        finally:
            _current.reset(previous)
            if outer is None:
                reservation.release()

    return run


def require(size: int) -> None:
    """Says that the running work holds `size` bytes in all, or is about to."""
    if size > UNCOUNTED_BYTES and (reservation := _current.get()):
        reservation.grow(size)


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
        if used > UNCOUNTED_BYTES:
            require(used)

    def refusal(self) -> AnswerTooLargeError:
        return AnswerTooLargeError(self._remedy)
