"""Restores a backup. Every database is filled in one transaction, and none commits before all are full."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.errors import BootError, Reason, TenonError, quoted
from tenon_store import migrations
from tenon_store.backends import backend_of
from tenon_store.backends.base.errors import Failure
from tenon_store.backup import records, rows, takeover
from tenon_store.backup.archive import ArchivedTable, ArchiveManifest, ArchiveReader, Rows, damaged, too_new
from tenon_store.backup.parts import MigratedTables, Part
from tenon_store.checkpoints import await_checkpoint
from tenon_store.database import Database
from tenon_store.migrations import UNFINISHED_RESTORE
from tenon_store.tables import ddl

_ADVICE = {
    Failure.PERMISSION_DENIED: "Restore as the role that Tenon's services use.",
    Failure.LOCK_TABLE_FULL: "Raise its max_locks_per_transaction: a restore makes every table in one transaction.",
    Failure.ROW_TOO_WIDE: "Purge the retired fields of the widest objects where the backup was made, and make another.",
    **dict.fromkeys((Failure.UNIQUE_VIOLATION, Failure.BAD_DATA), "Run `tenon check` where the backup was made."),
}


def require_known(manifest: ArchiveManifest, parts: Iterable[Part]) -> None:
    known = {schema.name: migrations.known_revisions(schema.versions) for part in parts for schema in part.schemas}
    for name, revision in manifest.schemas.items():
        if revision not in known.get(name, ()):
            raise too_new(f"{quoted(name)} tables at format {quoted(revision)}")


def restore(
    databases: Mapping[Part, Database], backup: ArchiveReader, *, replace: bool, revive_access: bool = False
) -> int:
    """The backup has passed `require_known`. Tenon may be serving: see `tenon_rpc.restore_fence`.

    Returns how many revocations since the backup it has kept in force, which is none with `revive_access`.
    """
    with ExitStack() as writing:
        opened = {database: writing.enter_context(database.write()) for database in dict.fromkeys(databases.values())}
        parts = {part: opened[database] for part, database in databases.items()}
        for part, tx in parts.items():
            if _present(tx, part) and not replace:
                message = f"The destination already holds Tenon's {part.name}. To destroy what it holds, add --replace."
                raise TenonError(Reason.DESTRUCTIVE_CHANGE, message)
        obstacle = next(filter(None, (_obstacle(tx, part, backup) for part, tx in parts.items())), None)
        for tx in opened.values():
            with _explained(tx):
                writing.enter_context(takeover.taken_over(tx, obstacle))
        revocations = []
        for part, tx in parts.items():
            for schema in _present(tx, part):
                migrations.upgrade(tx, schema.name, schema.versions)  # so that it has the tables that it declares today
            if not revive_access and _is_whole(tx, part):
                revocations.append((part.revocations(tx), tx))
            _clear(tx, part)
        with _explained(*opened.values()):
            _fill(parts, backup)
            kept = sum(repeat(tx) for repeat, tx in revocations)
            for part, tx in parts.items():
                part.renew(tx, backup.cipher)
        stamp = 1 + secrets.randbelow(2**31 - 1)  # so it differs from NEVER_RESTORED
        for tx in opened.values():
            tx.exec_driver_sql(f"DROP TABLE IF EXISTS {UNFINISHED_RESTORE}")
            backend_of(tx).backups.write_stamp(tx, stamp, needs_restart=obstacle is not None)
        _commit(list(opened.values()))
    for database in opened:
        await_checkpoint(database)  # the log may hold what `renew` has since encrypted
    return kept


def _present(tx: Connection, part: Part) -> list[MigratedTables]:
    return [schema for schema in part.schemas if migrations.stored_revision(tx, schema.name)]


def _is_whole(tx: Connection, part: Part) -> bool:
    return set(sa.inspect(tx).get_table_names()) >= {name for schema in part.schemas for name in schema.tables.tables}


def _obstacle(tx: Connection, part: Part, backup: ArchiveReader) -> str | None:
    """A running service has checked the database against its own version and settings, so that tells what they are."""
    for schema in part.schemas:
        stored = migrations.stored_revision(tx, schema.name)
        if stored is None:
            return f"has not made its {part.name} there"
        if stored != migrations.known_revisions(schema.versions)[-1]:
            return "is another version than this command"
    return part.obstacle(tx, backup.manifest.facts, backup.cipher)


def _clear(tx: Connection, part: Part) -> None:
    """Tables that are not Tenon's stay."""
    present = _present(tx, part)
    with _explained(tx):
        if records.CATALOG in present:
            existing = set(sa.inspect(tx).get_table_names())
            for name in existing.intersection(layout.physical for layout in records.layouts(tx)):
                ddl.drop_table(tx, name)
    for schema in present:
        schema.tables.drop_all(tx)
        tx.exec_driver_sql(f"DROP TABLE {migrations.version_table(schema.name)}")


def _fill(parts: Mapping[Part, Connection], backup: ArchiveReader) -> None:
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
    if records.CATALOG.name in backup.manifest.schemas:
        records.check_names(environment)  # first, since a revision may alter the record tables
    for schema, tx in schemas:
        migrations.upgrade(tx, schema.name, schema.versions)


def _make_tables(tx: Connection, schema: MigratedTables, revision: str) -> list[sa.Table]:
    others = {*sa.inspect(tx).get_table_names(), migrations.version_table(schema.name)}
    migrations.upgrade(tx, schema.name, schema.versions, revision)
    made = sa.MetaData()
    made.reflect(tx, only=lambda name, _: name not in others)
    for table in reversed(made.sorted_tables):
        tx.execute(table.delete())  # a revision may have given it a first row
    return made.sorted_tables


def _load(tx: Connection, made: sa.Table, table: ArchivedTable, batches: Iterable[Rows]) -> None:
    if table.columns != rows.kinds_of(made):
        raise damaged(f"{table.name} does not have its columns")
    backend = backend_of(tx)
    with backend.row_security.suspended(tx, made.name):
        rows.load(tx, table, batches)
        if made.autoincrement_column is not None:
            backend.bulk.advance_serial(tx, made.autoincrement_column)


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
def _explained(*connections: Connection) -> Iterator[None]:
    """What the destination will not take. An outage or a full disk is left for `Database` to report."""
    try:
        yield
    except Exception as error:
        for errors in (backend_of(tx).errors for tx in connections):
            if (failure := errors.classify(error)) in _ADVICE:
                reason = f"{errors.summary(error)}. {_ADVICE[failure]}"
                raise BootError(f"The database refused the backup, so nothing was restored: {reason}") from None
        raise
