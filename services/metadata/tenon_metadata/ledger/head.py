"""The ledger's head: its position, and the secret key that its environment was written with."""

import secrets
from collections.abc import Iterable
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.metadata.v1.ledger_pb2 import Position
from tenon_metadata.ledger import tables
from tenon_model.errors import BootError
from tenon_store.cipher import Cipher
from tenon_store.database import Database
from tenon_store.ledger_head import HEAD, position_fields
from tenon_store.locks import lock
from tenon_store.migrations import migrate

VERSIONS = Path(__file__).with_name("versions")


def open_ledger(database: Database, cipher: Cipher) -> None:
    migrate(database, "ledger", VERSIONS)
    with database.write() as tx:
        lock(tx, "ledger")
        if tx.scalar(sa.select(tables.head.c.epoch)) is None:
            row = {"epoch": _new_epoch(), "revision": 0, "key_fingerprint": cipher.key_fingerprint}
            tx.execute(tables.head.insert(), row)
            tx.commit()
        else:
            require_key(tx, cipher)


def has_key(tx: Connection, cipher: Cipher) -> bool:
    """Whether everything is encrypted with the key that `cipher` encrypts with."""
    return _keys(tx) == {cipher.key_fingerprint}


def set_keys(database: Database, fingerprints: Iterable[str]) -> None:
    """Those that a process must have to start: two during a rotation."""
    with database.write() as tx:
        lock(tx, "ledger")
        tx.execute(tables.head.update().values(key_fingerprint=" ".join(fingerprints)))
        tx.commit()


def require_key(tx: Connection, cipher: Cipher) -> None:
    if not _keys(tx).issubset(cipher.key_fingerprints):
        raise BootError(
            "This environment was written with another secret key, so its secrets could not be read. "
            "Set OS_SECRET_KEY to that key, or put its secret.key back in the data folder."
        )


def renew_epoch(tx: Connection) -> None:
    """The revisions from here on are those of another history, so whatever is kept by position starts afresh."""
    tx.execute(tables.head.update().values(epoch=_new_epoch()))


def current_position(database: Database) -> Position:
    return Position(**position_fields(database.fetch(HEAD)))


def position_in(tx: Connection) -> Position:
    return Position(**position_fields(HEAD.run(tx)))


def lock_head(tx: Connection) -> None:
    """Writers queue here, across replicas too."""
    lock(tx, "ledger")


def _keys(tx: Connection) -> set[str]:
    return set((tx.scalar(sa.select(tables.head.c.key_fingerprint)) or "unknown").split())


def _new_epoch() -> str:
    return secrets.token_hex(8)
