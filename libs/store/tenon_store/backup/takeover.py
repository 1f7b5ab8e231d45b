"""Takes a database from the services that use it, for a restore."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy.engine import Connection

from tenon_model.errors import BootError
from tenon_store.backends import backend_of

_CLOSING_SECONDS = 2
"""How long the connections of a process that has just stopped may take to end."""


@contextmanager
def taken_over(tx: Connection, obstacle: str | None) -> Iterator[None]:
    """No one else writes until the block ends. `obstacle` says why running services could not go on afterwards."""
    backend = backend_of(tx)
    try:
        if obstacle:
            _require_alone(tx, obstacle)
        backend.backups.take_over(tx)
        yield
    finally:
        with suppress(*backend.errors.raised):  # a lost connection holds nothing
            backend.backups.hand_back(tx)


def _require_alone(tx: Connection, obstacle: str) -> None:
    give_up = time.monotonic() + _CLOSING_SECONDS
    while not backend_of(tx).backups.try_exclude_others(tx):
        if time.monotonic() > give_up:
            raise BootError(
                f"Nothing was restored, because the Tenon that is using these databases {obstacle}. Stop `tenon serve` "
                "(apart: identity, metadata, marketplace, records and automation), and try again."
            )
        time.sleep(0.05)
