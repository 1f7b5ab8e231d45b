"""Takes a database from the services that use it, for a restore."""

import time

from sqlalchemy.engine import Connection

from tenon_model.errors import BootError
from tenon_store.backends import backend_of

_CLOSING_SECONDS = 2
"""How long the connections of a process that has just stopped may take to end."""


def take_over(tx: Connection, obstacle: str | None) -> None:
    """No one else writes until `tx` ends. `obstacle` says why running services could not go on afterwards."""
    if obstacle:
        _require_alone(tx, obstacle)
    backend_of(tx).backups.take_over(tx)


def _require_alone(tx: Connection, obstacle: str) -> None:
    give_up = time.monotonic() + _CLOSING_SECONDS
    while not backend_of(tx).backups.try_exclude_others(tx):
        if time.monotonic() > give_up:
            raise BootError(
                f"Nothing was restored, because the Tenon that is using these databases {obstacle}. Stop `tenon serve` "
                "(apart: identity, metadata, marketplace, records and automation), and try again."
            )
        time.sleep(0.05)
