"""What a service tells a backup about its tables."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import msgspec
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.jsontext import Document
from tenon_store.cipher import Cipher
from tenon_store.database import Database
from tenon_store.resealing import declared_columns


class MigratedTables(msgspec.Struct, frozen=True):
    """The tables that one series of Alembic revisions makes."""

    name: str
    versions: Path
    tables: sa.MetaData
    """As the latest revision leaves them."""
    transient: Collection[str] = ()
    """The tables whose rows are left out."""


class Part:
    """What a deployment may keep in a database of its own."""

    name: str
    schemas: Sequence[MigratedTables]
    has_record_tables = False

    def pause(self, tx: Connection) -> None:
        """Holds off, until `tx` ends, the changes that must not fall between the snapshots of two databases."""

    def facts(self, tx: Connection, cipher: Cipher) -> Document:
        """What tells this backup from another. Raises if the snapshot could not be restored with `cipher`."""
        return {}

    def obstacle(self, tx: Connection, facts: Document, cipher: Cipher) -> str | None:
        """Why a service that started on this database could not go on with a backup. It follows the word "Tenon"."""
        return None

    def revocations(self, tx: Connection) -> Callable[[Connection], int]:
        """Reads the tables that a restore replaces. The function revokes the same in the new ones, and counts it."""
        return lambda _restored: 0

    def reseal(self, database: Database, cipher: Cipher) -> int:
        """One pass of a key's rotation, while Tenon serves. Returns how many values it met under the old key."""
        columns = (each for schema in self.schemas for each in declared_columns(schema.tables, cipher.resealed))
        return sum(column.reseal_all(database) for column in columns)

    def renew(self, tx: Connection, cipher: Cipher) -> None:
        """The last step of a restore, on tables at their latest revision."""
