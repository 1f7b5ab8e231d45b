"""A bound on how many calls may wait or stay open at once."""

import threading

from tenon_model.errors import Reason, TenonError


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
