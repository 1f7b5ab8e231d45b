"""Each restore leaves a new stamp in the databases that it fills. One that was never restored has the stamp 0."""

import secrets

from sqlalchemy.engine import Connection

from tenon_store.backends import backend_of


def new() -> int:
    return 1 + secrets.randbelow(2**31 - 1)


def write(tx: Connection, stamp: int, *, needs_restart: bool) -> None:
    backend_of(tx).backups.write_stamp(tx, stamp, needs_restart=needs_restart)
