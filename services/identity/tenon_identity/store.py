"""What identity's modules share: its transactions, its ids and the settings of the running service."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import msgspec
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.tenancy import Posture
from tenon_store.database import Database
from tenon_store.locks import lock

Row: TypeAlias = sa.Row[*tuple[Any, ...]]


class IdentityContext(msgspec.Struct, frozen=True):
    """Identity's database, with the settings of the running service."""

    database: Database
    posture: Posture
    operators: frozenset[str]
    """The listed addresses. An address alone makes no operator."""


@contextmanager
def changing(database: Database) -> Iterator[Connection]:
    """A transaction that commits unless the block raises.

    Changes take turns, across replicas too, so what a block has checked still holds when it commits. A block
    therefore never hashes a password and never calls another service.
    """
    with database.queued_for(["identity"]), database.write() as tx:
        lock(tx, "identity")
        yield tx
        tx.commit()


def new_id(kind: str) -> str:
    """Unguessable, as an invitation's must be."""
    return f"{kind}_{secrets.token_hex(16)}"


def insert(tx: Connection, table: sa.Table, /, **values: Any) -> Row:
    return tx.execute(table.insert().returning(table), values).one()
