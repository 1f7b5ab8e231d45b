"""Emptying SQLite's write-ahead log, for work that has overwritten secrets and can wait for readers."""

import time

from tenon_store.database import Database

_PAUSE_SECONDS = 1.0


def await_checkpoint(database: Database, seconds: float = 5.0) -> None:
    """Writers go on between the attempts. If a reader outlasts the wait, later writes empty the log."""
    give_up_at = time.monotonic() + seconds
    while not database.try_checkpoint() and time.monotonic() < give_up_at:
        time.sleep(_PAUSE_SECONDS)
