"""A bound on how many calls may wait or stay open at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tenon_model.errors import Reason, TenonError


class SharedLimit:
    """A number of places, of which an organization gets another only while it holds fewer than are free."""

    def __init__(self, count: int, what: str) -> None:
        self._count, self._what = count, what
        self._holders: list[str | None] = []
        self._lock = threading.Lock()

    @contextmanager
    def place(self, organization: str | None) -> Iterator[None]:
        """None may take any place that is free."""
        with self._lock:
            free = self._count - len(self._holders)
            if not free:
                message = f"This server already has {self._count} {self._what}, which is the limit. Try again shortly."
                raise TenonError(Reason.TOO_MANY_REQUESTS, message)
            if organization is not None and self._holders.count(organization) >= free:
                message = f"Your organization has its share of this server's {self._what}. Close one, or try again."
                raise TenonError(Reason.TOO_MANY_REQUESTS, message)
            self._holders.append(organization)
        try:
            yield
        finally:
            with self._lock:
                self._holders.remove(organization)


class ConcurrencyLimit:
    """Entering takes a place, or is refused if none comes free within `patience` seconds."""

    def __init__(self, count: int, what: str, patience: float = 0) -> None:
        self._patience = patience
        self._free = threading.BoundedSemaphore(count)
        self._full = f"This server already has {count} {what}, which is the limit. Try again shortly."

    def __enter__(self) -> None:
        if not self._free.acquire(timeout=self._patience):
            raise TenonError(Reason.TOO_MANY_REQUESTS, self._full)

    def __exit__(self, *_: object) -> None:
        self._free.release()
