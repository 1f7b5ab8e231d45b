"""Writes a backup, while Tenon goes on reading and writing."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing
from typing import IO

from sqlalchemy.engine import Connection

from tenon_model import clock
from tenon_store import migrations
from tenon_store.backends import backend_of
from tenon_store.backup import archive, records, rows
from tenon_store.backup.archive import ArchivedTable, ArchiveManifest, Batch, End, Rows
from tenon_store.backup.parts import MigratedTables, Part
from tenon_store.cipher import Cipher
from tenon_store.database import Database
from tenon_store.tables import ddl, row_security


def back_up(databases: Mapping[Part, Database], cipher: Cipher, file: IO[bytes]) -> tuple[ArchiveManifest, End]:
    """The snapshots are taken in the order of the parts: give one that refers to another before it."""
    with ExitStack() as reading:
        snapshots = _snapshots(databases, reading)
        manifest = ArchiveManifest(
            clock.iso(clock.now()),
            {schema.name: _latest(schema) for part in snapshots for schema in part.schemas},
            {name: fact for part, tx in snapshots.items() for name, fact in part.facts(tx, cipher).items()},
        )
        tables = count = 0
        with archive.writing(file, cipher) as writer:
            writer.write(manifest)
            for part, tx in snapshots.items():
                for table, batches in _tables(part, tx):
                    writer.write(table)
                    tables += 1
                    with closing(batches):  # a statement that is still streaming would block the rollback
                        for batch in batches:
                            writer.write(Batch(rows.neutral(tx, table, batch)))
                            count += len(batch)
            writer.write(end := End(tables, count))
        return manifest, end


def _snapshots(databases: Mapping[Part, Database], reading: ExitStack) -> dict[Part, Connection]:
    """Migrations and table changes wait for the instant that this takes. On SQLite, every write does."""
    distinct = list(dict.fromkeys(databases.values()))
    with ExitStack() as pausing:
        paused = {database: pausing.enter_context(database.write()) for database in distinct}
        for part, database in databases.items():
            part.pause(paused[database])
            require_latest(paused[database], part)
        opened = {database: reading.enter_context(database.read()) for database in distinct}
        for part, database in databases.items():
            _pin(opened[database], part)
    return {part: opened[database] for part, database in databases.items()}


def require_latest(tx: Connection, part: Part) -> None:
    migrations.require_finished_restore(tx)
    for schema in part.schemas:
        migrations.require_latest(tx, schema.name, schema.versions, part.name)


def _pin(tx: Connection, part: Part) -> None:
    """Takes the snapshot, and keeps from it what PostgreSQL would do even to a snapshot."""
    migrations.stored_revision(tx, part.schemas[0].name)  # the first read is what takes it
    backend_of(tx).backups.hold_snapshot(tx, [name for schema in part.schemas for name in schema.tables.tables])
    if part.has_record_tables:
        ddl.forbid_drops(tx)
    row_security.admit_all(tx)


def _tables(part: Part, tx: Connection) -> Iterator[tuple[ArchivedTable, Generator[Rows]]]:
    for schema in part.schemas:
        for declared in schema.tables.sorted_tables:  # each after those that its foreign keys name
            table = ArchivedTable(str(declared.name), rows.kinds_of(declared), schema.name)
            yield table, rows.read(tx, table, empty=table.name in schema.transient)
    for layout in records.layouts(tx) if part.has_record_tables else ():
        table = records.describe(tx, layout)
        yield table, records.read(tx, table)


def _latest(schema: MigratedTables) -> str:
    return migrations.known_revisions(schema.versions)[-1]
