"""Leases on runs and timers. A lease is a random token in the row, and lasts until the row is due again."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Final

from sqlalchemy.engine import Connection

from tenon_automation.store import Store

MILLISECONDS: Final = 10_000
RENEWAL_SECONDS: Final = 3.0


class LeaseLostError(Exception):
    """The row was claimed again, changed or removed since this claim, so the transaction must not commit."""


def new_token() -> str:
    return secrets.token_hex(8)


class LeaseKeeper:
    """Renews the leases of this process's slow work, so that a short lease serves a step of any length."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._renewed_at: dict[Callable[[Connection], None], float] = {}

    @contextmanager
    def keeping(self, renew: Callable[[Connection], None]) -> Iterator[None]:
        with self._lock:
            self._renewed_at[renew] = time.monotonic()
        try:
            yield
        finally:
            with self._lock:
                del self._renewed_at[renew]

    def renew_old(self) -> None:
        now = time.monotonic()
        with self._lock:
            old = [renew for renew, at in self._renewed_at.items() if now - at >= RENEWAL_SECONDS]
            self._renewed_at.update(dict.fromkeys(old, now))
        for renew in old:  # one row at a time, so that it cannot deadlock with their holders
            with self._store.write(None) as tx:
                renew(tx)
