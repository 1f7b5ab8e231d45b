"""Names and shapes record tables. A name holds only lower-case letters, digits and underscores, and needs no quotes."""

import hashlib
import re
from collections.abc import Mapping
from typing import Final

import msgspec
from sqlalchemy.engine import Connection

from tenon_model.errors import Reason, TenonError
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.field_types import Kind
from tenon_model.objects.layout import Column, Layout
from tenon_model.objects.system_fields import ID, ORGANIZATION, OWNER
from tenon_store.backends import backend_of
from tenon_store.column_types import ColumnType
from tenon_store.locks import lock, try_lock
from tenon_store.tables import statistics
from tenon_store.tables.keys import key_columns

FILLED: Final = "_filled"
"""It ends the name of the column by which a unique index passes over blank text."""

_DROPS = "drops"
_NUMBERED = re.compile(r".*_[0-9]+")


class TableIndex(msgspec.Struct, frozen=True):
    """An index of a record table."""

    fields: tuple[str, ...]
    columns: tuple[str, ...]
    unique: bool
    sparse: bool
    """Whether it leaves out the rows whose first column is null."""

    @property
    def label(self) -> str:
        """Its fields, as an author named them."""
        return ", ".join([name for name in self.fields if name not in (ORGANIZATION, ID)] or self.fields)


def physical_name(name: str, number: int) -> str:
    """The number keeps it apart from every other name and keyword. SQLite reserves names that start with `sqlite_`."""
    physical = f"{name[:40]}_{number}"
    return f"t_{physical}" if physical.startswith("sqlite_") else physical


def is_record_table(name: str) -> bool:
    """No other table of Tenon's has a name that ends in a number."""
    return _NUMBERED.fullmatch(name) is not None


def indexes_of(definition: ObjectDefinition, table_id: int, columns: Mapping[str, Column]) -> dict[str, TableIndex]:
    """By name. A name follows from the index's columns, so renaming a field rebuilds nothing.

    One on a field that `columns` lacks is left out.
    """
    # Every query names its organization and ends its order with the id, so a page is one run of an index.
    wall = (ORGANIZATION,) if definition.walled else ()
    wanted: dict[tuple[tuple[str, ...], bool], bool] = {((*wall, ID), False): False} if wall else {}
    for name, field in definition.fields.items():
        by_owner = name == OWNER and definition.sharing_model == "private"
        if field.kind is Kind.REFERENCE and not field.multiple and (by_owner or not field.system):
            wanted[(name, *wall, ID), False] = True
    for index in definition.indexes:
        if index.unique:
            wanted[(*wall, *index.fields) if index.per_organization else index.fields, True] = False
        else:
            wanted[tuple(dict.fromkeys((*wall, *index.fields, ID))), False] = False
    indexes = {}
    for (fields, unique), sparse in wanted.items():
        if any(name != ID and name not in columns for name in fields):
            continue
        physical = tuple(ID if name == ID else columns[name].physical for name in fields)
        digest = hashlib.blake2b(repr((physical, unique, sparse)).encode(), digest_size=8).hexdigest()
        indexes[f"ix_{table_id}_{digest}_key"] = TableIndex(fields, physical, unique, sparse)
    return indexes


def real_indexes(tx: Connection, layout: Layout) -> dict[str, TableIndex]:
    """By name: those of the layout that exist, and those on their text keys."""
    fields = {column.physical: name for name, column in layout.columns.items()}
    indexes: dict[str, TableIndex] = {}
    for name, unique, sparse, column in backend_of(tx).schema.indexed_columns(tx, layout.physical):
        if name.startswith(layout.indexes):
            listed = (*indexes[name].columns, column) if name in indexes else (column,)
            indexes[name] = TableIndex(tuple(fields.get(each, each) for each in listed), listed, unique, sparse)
    return indexes


def create_table(
    tx: Connection,
    table: str,
    columns: Mapping[str, ColumnType],
    wall: str | None = None,
    indexes: Mapping[str, TableIndex] = {},
) -> None:
    """`wall` is the one of `columns` that holds the organization."""
    defined = backend_of(tx).schema.column_definition
    key, every = key_columns(wall), {ID: ColumnType.TEXT, **columns}
    listed = ", ".join(f"{name} {defined(kind)}{' NOT NULL' * (name in key)}" for name, kind in every.items())
    created = f"CREATE TABLE {table} ({listed}, PRIMARY KEY ({', '.join(key)}))"
    backend_of(tx).schema.run_all(tx, [created, *(_index_statement(tx, table, *each) for each in indexes.items())])
    for name, index in indexes.items():
        _assume_statistics(tx, table, name, index)


def set_key(tx: Connection, table: str, wall: str | None) -> None:
    """For a table that enters or leaves the wall."""
    backend_of(tx).schema.set_primary_key(tx, table, key_columns(wall))


def drop_table(tx: Connection, table: str) -> None:
    _require_no_backup(tx)
    _run(tx, f"DROP TABLE {table}")


def add_column(tx: Connection, table: str, column: str, kind: ColumnType) -> None:
    _run(tx, f"ALTER TABLE {table} ADD COLUMN {column} {backend_of(tx).schema.column_definition(kind)}")


def rename_column(tx: Connection, table: str, column: str, name: str) -> None:
    _run(tx, f"ALTER TABLE {table} RENAME COLUMN {column} TO {name}")


def drop_column(tx: Connection, table: str, column: str) -> None:
    _require_no_backup(tx)
    _run(tx, f"ALTER TABLE {table} DROP COLUMN {column}")


def create_index(tx: Connection, table: str, name: str, index: TableIndex) -> None:
    _run(tx, _index_statement(tx, table, name, index))
    _assume_statistics(tx, table, name, index)


def _index_statement(tx: Connection, table: str, name: str, index: TableIndex) -> str:
    kind = "UNIQUE INDEX" if index.unique else "INDEX"
    where = f" WHERE {index.columns[0]} IS NOT NULL" if index.sparse else ""
    nulls = backend_of(tx).schema.nulls_first
    # Inside the wall the id has it too, and so a page's order is not the primary key's, which spans organizations.
    plain = () if ORGANIZATION in index.fields else (ID,)
    listed = ", ".join(column if column in plain else column + nulls for column in index.columns)
    return f"CREATE {kind} {name} ON {table} ({listed}){where}"


def _assume_statistics(tx: Connection, table: str, name: str, index: TableIndex) -> None:
    telling = index.fields[: len([column for column in index.columns if not column.endswith(FILLED)])]
    statistics.assume(tx, table, name, telling, unique=index.unique, lookup=index.sparse)


def drop_index(tx: Connection, name: str) -> None:
    _run(tx, f"DROP INDEX {name}")


def forbid_drops(tx: Connection) -> None:
    """Until `tx` ends. PostgreSQL drops a table or a column even for a snapshot that was taken before."""
    lock(tx, _DROPS, shared=True)


def _run(tx: Connection, statement: str) -> None:
    """On the driver's cursor, since SQLAlchemy would prepare for a result that there is not."""
    tx.connection.cursor().execute(statement)


def _require_no_backup(tx: Connection) -> None:
    """Waiting would hold up every other change, and the records of this one's objects."""
    if not try_lock(tx, _DROPS):
        message = "This change drops a table or a column that a running backup needs. Try again when it has ended."
        raise TenonError(Reason.SERVICE_UNAVAILABLE, message)
