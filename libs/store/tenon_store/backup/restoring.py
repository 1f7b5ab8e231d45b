"""Restores a backup. Every database is filled in one transaction, and none commits before all are full."""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.errors import BootError, Reason, TenonError, quoted
from tenon_store import migrations
from tenon_store.backup import records, rows
from tenon_store.backup.archive import Manifest, Reader, Rows, Table, damaged, too_new
from tenon_store.backup.parts import Part, Schema
from tenon_store.database import Database
from tenon_store.migrations import UNFINISHED_RESTORE
from tenon_store.tables import ddl

_CLOSING_SECONDS = 2
"""How long the connections of a process that has just stopped may take to end."""
_ADVICE = {
    "53200": "Raise its max_locks_per_transaction: a restore makes every table in one transaction.",
    "54000": "Purge the retired fields of the widest objects where the backup was made, and make another.",
}


def require_known(manifest: Manifest, parts: Iterable[Part]) -> None:
    known = {schema.name: migrations.known_revisions(schema.versions) for part in parts for schema in part.schemas}
    for name, revision in manifest.schemas.items():
        if revision not in known.get(name, ()):
            raise too_new(f"{quoted(name)} tables at format {quoted(revision)}")


def restore(databases: Mapping[Part, Database], backup: Reader, *, replace: bool) -> None:
    """The backup has passed `require_known`. Nothing else can use a database from here until it is closed."""
    with ExitStack() as writing:
        opened = {database: writing.enter_context(_alone(database)) for database in dict.fromkeys(databases.values())}
        parts = {part: opened[database] for part, database in databases.items()}
        for part, tx in parts.items():
            _clear(tx, part, replace)
        with _explained():
            _fill(parts, backup)
        for tx in opened.values():
            tx.exec_driver_sql(f"DROP TABLE IF EXISTS {UNFINISHED_RESTORE}")
        _commit(list(opened.values()))


@contextmanager
def _alone(database: Database) -> Iterator[Connection]:
    """A service that ran through a restore would finish calls that it admitted under the accounts of before."""
    with database.write() as tx:
        give_up = time.monotonic() + _CLOSING_SECONDS
        while not (_exclude_from_sqlite if database.is_sqlite else _exclude_from_postgres)(tx):
            if time.monotonic() > give_up:
                raise BootError(
                    "Tenon is using these databases, so nothing was restored. Stop `tenon serve` (apart: identity, "
                    "metadata, marketplace and records), let any backup end, and try again."
                )
            time.sleep(0.05)
        yield tx


def _exclude_from_sqlite(tx: Connection) -> bool:
    """In WAL mode every connection shares a lock on the file for as long as it is open."""
    for statement in ("ROLLBACK", "PRAGMA locking_mode = EXCLUSIVE", "PRAGMA busy_timeout = 0"):
        tx.exec_driver_sql(statement)
    try:
        tx.exec_driver_sql("BEGIN IMMEDIATE")
    except sa.exc.OperationalError as error:
        if getattr(error.orig, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_BUSY:
            raise
        tx.exec_driver_sql("BEGIN")
        return False
    return True


def _exclude_from_postgres(tx: Connection) -> bool:
    from tenon_store.postgres import IN_USE

    tx.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")  # it waits while the others are filled
    return bool(tx.scalar(sa.select(sa.func.pg_try_advisory_lock(IN_USE))))


def _clear(tx: Connection, part: Part, replace: bool) -> None:
    """Tables that are not Tenon's stay."""
    present = [schema for schema in part.schemas if migrations.stored_revision(tx, schema.name)]
    if present and not replace:
        message = f"The destination already holds Tenon's {part.name}. To destroy what it holds, add --replace."
        raise TenonError(Reason.DESTRUCTIVE_CHANGE, message)
    for schema in present:
        migrations.upgrade(tx, schema.name, schema.versions)  # so that its tables are those that it declares today
    with _explained():
        if records.CATALOG in present:
            existing = set(sa.inspect(tx).get_table_names())
            for name in existing.intersection(layout.physical for layout in records.layouts(tx)):
                ddl.drop_table(tx, name)
    for schema in present:
        schema.tables.drop_all(tx)
        tx.exec_driver_sql(f"DROP TABLE {migrations.version_table(schema.name)}")


def _fill(parts: Mapping[Part, Connection], backup: Reader) -> None:
    """Makes the tables as they were when the backup was written, loads them, and migrates them as a start would."""
    schemas = [(schema, tx) for part, tx in parts.items() for schema in part.schemas]
    [environment] = [tx for part, tx in parts.items() if part.has_record_tables]
    waiting = {
        (schema.name, table.name): (tx, table)
        for schema, tx in schemas
        if schema.name in backup.manifest.schemas
        for table in _make_tables(tx, schema, backup.manifest.schemas[schema.name])
    }
    for table, batches in backup.tables():
        if table.schema is None:
            records.restore(environment, table, batches)
        elif (table.schema, table.name) in waiting:
            _load(*waiting.pop((table.schema, table.name)), table, batches)
        else:
            raise damaged(f"Tenon has no table {table.name}")
    if waiting:
        raise damaged(f"it lacks the table {min(waiting)[1]}")
    for schema, tx in schemas:
        migrations.upgrade(tx, schema.name, schema.versions)
    records.check_names(environment)
    for part, tx in parts.items():
        part.renew(tx)


def _make_tables(tx: Connection, schema: Schema, revision: str) -> list[sa.Table]:
    others = {*sa.inspect(tx).get_table_names(), migrations.version_table(schema.name)}
    migrations.upgrade(tx, schema.name, schema.versions, revision)
    made = sa.MetaData()
    made.reflect(tx, only=lambda name, _: name not in others)
    for table in reversed(made.sorted_tables):
        tx.execute(table.delete())  # a revision may have given it a first row
    return made.sorted_tables


def _load(tx: Connection, made: sa.Table, table: Table, batches: Iterable[Rows]) -> None:
    if table.columns != rows.kinds_of(made):
        raise damaged(f"{table.name} does not have its columns")
    rows.load(tx, table, batches)
    if tx.dialect.name == "postgresql" and (serial := made.autoincrement_column) is not None:
        sequence = sa.func.pg_get_serial_sequence(made.name, serial.name)
        tx.execute(sa.select(sa.func.setval(sequence, sa.func.max(serial))))


def _commit(connections: list[Connection]) -> None:
    """Several databases cannot commit as one. Until all have, each one that has bears a mark that stops a boot."""
    marked = connections if len(connections) > 1 else []
    for tx in marked:
        tx.exec_driver_sql(f"CREATE TABLE {UNFINISHED_RESTORE} (mark TEXT)")
    for tx in connections:
        tx.commit()
    for tx in marked:
        tx.exec_driver_sql(f"DROP TABLE {UNFINISHED_RESTORE}")


@contextmanager
def _explained() -> Iterator[None]:
    """What the destination will not take. An outage or a full disk is left for `Database` to report."""
    try:
        yield
    except Exception as error:
        cause = getattr(error, "orig", error)
        advice = _ADVICE.get(getattr(cause, "sqlstate", None) or "")
        kinds = {kind.__name__ for kind in type(cause).__mro__}  # both drivers name theirs as the DB-API does
        if not advice and not kinds & {"DataError", "IntegrityError"}:
            raise
        reason = str(cause).partition("\n")[0]  # later lines quote rows
        advice = advice or "Run `tenon check` where the backup was made."
        raise BootError(f"The database refused the backup, so nothing was restored: {reason}. {advice}") from None
