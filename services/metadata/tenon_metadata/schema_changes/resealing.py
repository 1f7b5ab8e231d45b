"""Encrypts the record tables' secrets again under a new key, in retired tables and columns too."""

from collections.abc import Iterator
from functools import partial

from sqlalchemy.engine import Connection

from tenon_metadata.ledger.head import lock_head
from tenon_metadata.schema_changes import table as tables
from tenon_metadata.schema_changes.witnesses import Witness
from tenon_model.objects.field_types import Kind
from tenon_store.cipher import Cipher
from tenon_store.database import Database
from tenon_store.resealing import SealedColumn
from tenon_store.tables import catalog
from tenon_store.tables.keys import key_columns


def reseal_records(database: Database, cipher: Cipher) -> int:
    """Returns how many old values it met. A column that a table change has made or altered meanwhile counts as one."""

    def shapes() -> dict[tuple[int, str, tuple[str, ...]], SealedColumn]:
        with database.read() as tx:
            return {_shape(row, each): each for row in tables.find(tx) for each in _columns(tx, row, cipher)}

    def is_unchanged(shape: tuple[int, str, tuple[str, ...]], tx: Connection) -> bool:
        lock_head(tx)  # no table changes until this transaction ends
        rows = tables.find(tx, catalog.tables.c.id == shape[0])
        return any(_shape(row, each) == shape for row in rows for each in _columns(tx, row, cipher))

    before = shapes()
    met = sum(column.reseal_all(database, partial(is_unchanged, shape)) for shape, column in before.items())
    return met + len(shapes().keys() - before.keys())


def _shape(row: tables.CatalogRow, column: SealedColumn) -> tuple[int, str, tuple[str, ...]]:
    return row.id, column.name, tuple(column.derived)


def _columns(tx: Connection, row: tables.CatalogRow, cipher: Cipher) -> Iterator[SealedColumn]:
    table, witness = tables.load(tx, row), Witness(cipher)
    for slot in (*table.live.values(), *table.retired.values()):
        if slot.sealed or slot.field.kind is Kind.SECRET:
            # A secret's marks are of its encrypted text. Left as they are, each would say that it has been edited.
            earlier = [each.witness for each in table.retired.values() if each.successor_id == slot.id]
            marks = {name: lambda key, text: witness.mark(key[0], text) for name in earlier if name and not slot.sealed}
            yield SealedColumn(table.physical, key_columns(table.layout.wall), slot.physical, cipher.resealed, marks)
