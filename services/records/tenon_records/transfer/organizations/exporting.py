"""Writes an organization's file from one snapshot. It reads the catalog, and so needs no definitions."""

import gzip
import secrets
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any, NamedTuple, TypeVar

import msgspec
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.identity.v1 import sharing_pb2
from tenon.identity.v1.sharing_pb2_grpc import SharingDirectoryServiceStub
from tenon_model import clock, jsontext
from tenon_model.objects.field_types import Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.layout import Column, Layout
from tenon_records.access.sharing import recipient_of
from tenon_records.transfer.organizations import archive
from tenon_records.transfer.organizations.archive import ArchivedField, ArchiveWriter, End, Related
from tenon_rpc import deadlines
from tenon_store.backends import backend_of
from tenon_store.cipher import Cipher
from tenon_store.events import reading
from tenon_store.events.log import Action, Cause
from tenon_store.events.reading import EventHeader
from tenon_store.files import organizations
from tenon_store.files.contents import FileContents
from tenon_store.files.tables import attachments, links
from tenon_store.sql.fragments import bound, sql
from tenon_store.tables import catalog, ddl, row_security
from tenon_store.usage import sizes

T = TypeVar("T")

ROWS = 500
_BYTES = 2_000_000
"""A line holds up to so many rows, and ends once it has so many bytes."""


class _Table(NamedTuple):
    name: str
    layout: Layout
    fields: dict[str, ArchivedField]
    by_field_id: dict[int, tuple[str, Column]]


class Export:
    """One export of one organization."""

    def __init__(
        self, contents: FileContents, directory: SharingDirectoryServiceStub, cipher: Cipher, organization_id: str
    ) -> None:
        self._contents, self._directory, self._cipher, self._id = contents, directory, cipher, organization_id
        self.key = secrets.token_urlsafe(32)
        """Of the secret and password fields in the file."""
        self._file_cipher, self._totals = Cipher(self.key), Counter[str]()

    def write(self, file: IO[bytes], people: Callable[[], str]) -> End:
        """`people` is asked once the snapshot is taken, so that it knows everyone whom a record names."""
        with self._contents.database.read() as tx, gzip.GzipFile("", "wb", compresslevel=1, fileobj=file) as packed:
            backend_of(tx).backups.hold_snapshot(tx, [catalog.tables.name])
            ddl.forbid_drops(tx)
            row_security.admit(tx, [self._id])
            tables, writer = self._tables(tx), ArchiveWriter(packed)
            self._cipher = self._cipher.pinned()
            objects = {table.name: table.fields for table in tables.values()}
            writer.write(archive.Manifest(clock.iso(clock.now()), msgspec.Raw(people()), objects))
            for line in self._lines(tx, tables):
                deadlines.remaining()
                writer.write(line)
            totals = {name: self._totals[name] for name in ("records", "events", "files", "secrets")}
            writer.write(end := End(**totals, key_fingerprint=self._file_cipher.key_fingerprint, digest=""))
        return end

    def _lines(self, tx: Connection, tables: dict[int, _Table]) -> Iterator[archive.Line]:
        for file, data in organizations.exported(self._contents.as_of(tx), self._id):
            self._totals["files"] += 1
            yield archive.FileHead(file.id, file.uploader_id, file.name, file.content_type, file.size, file.created_at)
            yield from map(archive.FileData, data)
        for table in tables.values():
            tx.exec_driver_sql("SAVEPOINT unlocked")
            yield from self._records(tx, table)
            tx.exec_driver_sql("RELEASE unlocked")
            yield from self._related(tx, table)
        for rows in self._pages(tx, catalog.preferences):
            for piece in _pieces(rows, lambda row: row.size):
                yield archive.Preferences([_as(archive.Preference, row) for row in piece])
        yield from self._events(tx, tables)

    def _tables(self, tx: Connection) -> dict[int, _Table]:
        """By id: the live ones inside the wall in which it has or has had records."""
        usage, live = catalog.usage.c, catalog.tables.c.retired_at.is_(None)
        used = set(tx.scalars(sa.select(usage.table_id).where(usage.organization_id == self._id)))
        counted = set(tx.scalars(sa.select(catalog.counters.c.field_id).filter_by(organization_id=self._id)))
        found = {}
        for row in tx.execute(catalog.tables.select().where(live).order_by(catalog.tables.c.id)).all():
            layout = Layout.load(row.layout)
            by_field_id = {column.field_id: (name, column) for name, column in layout.columns.items()}
            if layout.walled and (row.id in used or not counted.isdisjoint(by_field_id) or self._has_rows(tx, layout)):
                bodies, fields = jsontext.load(row.fields), {}
                for name, column in layout.columns.items():
                    options = Field.of(name, bodies[name], row.object).options if name in bodies else {}
                    fields[name] = ArchivedField(column.form, list(options))
                found[row.id] = _Table(row.object, layout, fields, by_field_id)
        return found

    def _has_rows(self, tx: Connection, layout: Layout) -> bool:
        """So that a wrong count of its usage loses nothing."""
        tx.exec_driver_sql("SAVEPOINT unlocked")
        first = sql(f"SELECT id FROM {layout.physical} WHERE {layout.wall} = {{}} LIMIT 1", bound(self._id))
        found = backend_of(tx).executor.run(tx, first)
        tx.exec_driver_sql("ROLLBACK TO unlocked")
        tx.exec_driver_sql("RELEASE unlocked")
        return bool(found)

    def _records(self, tx: Connection, table: _Table) -> Iterator[archive.Records]:
        """Between two batches the table is not locked, so a change to it does not wait for the export."""
        backend, layout, after = backend_of(tx), table.layout, ""
        columns = [column.physical for column in layout.columns.values()]
        forms = list(enumerate((field.form for field in table.fields.values()), 1))
        numbers = [place for place, form in forms if form == Kind.NUMBER]
        masked = [(place, form) for place, form in forms if form in (Kind.SECRET, Kind.PASSWORD)]
        size = sizes.of_row(tx, layout.physical, columns)

        def page(listed: str, count: int) -> list[Any]:
            own = sql(f"{layout.wall} = {{}} AND id > {{}}", bound(self._id), bound(after))
            select = sql(f"SELECT {listed} FROM {layout.physical} WHERE {{}} ORDER BY id LIMIT {count}", own)
            return backend.executor.run(tx, select)

        while measured := page(size, ROWS):
            for piece in _pieces(measured, lambda row: row[0]):
                found = backend.bulk.decoded(
                    page(", ".join(["id", *columns]), len(piece)), booleans=(), numbers=numbers
                )
                tx.exec_driver_sql("ROLLBACK TO unlocked")
                rows = list(map(list, found))
                for row, place, form in ((row, *each) for row in rows for each in masked if row[each[0]] is not None):
                    plain = self._cipher.unseal(row[place]) if form == Kind.SECRET else row[place]
                    row[place] = self._file_cipher.seal(plain)
                    self._totals["secrets"] += 1
                self._totals["records"] += len(rows)
                after = rows[-1][0]
                yield archive.Records(table.name, rows)
        tx.exec_driver_sql("ROLLBACK TO unlocked")

    def _related(self, tx: Connection, table: _Table) -> Iterator[Related]:
        table_id, names = table.layout.table_id, {key: name for key, (name, _) in table.by_field_id.items()}
        for rows in self._pages(tx, links, links.c.table_id == table_id, links.c.field_id.in_(names)):
            yield Related(table.name, links=[archive.Link(r.record_id, names[r.field_id], r.file_id) for r in rows])
        for rows in self._pages(tx, attachments, attachments.c.table_id == table_id):
            yield Related(table.name, attachments=[_as(archive.Attachment, row) for row in rows])
        for rows in self._pages(tx, catalog.record_shares, catalog.record_shares.c.table_id == table_id):
            yield Related(table.name, shares=[_as(archive.Share, row) for row in self._in_force(rows)])
        for rows in self._pages(tx, catalog.comments, catalog.comments.c.table_id == table_id):
            yield Related(table.name, comments=[_as(archive.Comment, row) for row in rows])
        for rows in self._pages(tx, catalog.counters, catalog.counters.c.field_id.in_(names)):
            yield Related(table.name, counters=[archive.Counter(names[r.field_id], r.series, r.last) for r in rows])

    def _in_force(self, shares: Sequence[Any]) -> list[Any]:
        """An import finds a position by its name, which would revive a share with an earlier position of that name."""
        kind = sharing_pb2.RECIPIENT_TYPE_POSITION
        names = {row.recipient_id for row in shares if row.recipient.startswith(recipient_of(kind, ""))}
        asked = sharing_pb2.FindRecipientsRequest(recipients=[sharing_pb2.Recipient(type=kind, name=n) for n in names])
        live = {recipient_of(kind, each.key) for each in self._directory.FindRecipients(asked).found}
        return [row for row in shares if row.recipient in live or not row.recipient.startswith(recipient_of(kind, ""))]

    def _pages(self, tx: Connection, table: sa.Table, *which: sa.ColumnElement[bool]) -> Iterator[Sequence[Any]]:
        key = list(table.primary_key)
        page = first = table.select().where(table.c.organization_id == self._id, *which).order_by(*key).limit(ROWS)
        while rows := tx.execute(page).all():
            yield rows
            page = first.where(sa.tuple_(*key) > tuple(rows[-1]._mapping[column] for column in key))

    def _events(self, tx: Connection, tables: dict[int, _Table]) -> Iterator[archive.Events]:
        for headers in self._headers(tx):
            wanted = [each for each in headers if each.table_id in tables and each.record_id]
            for piece in _pieces(wanted, lambda event: event.size):
                self._totals["events"] += len(piece)
                changed = reading.with_changes(tx, piece)
                yield archive.Events([_event(tables[each.table_id], each, text) for each, text in changed])

    def _headers(self, tx: Connection) -> Iterator[list[EventHeader]]:
        position, serial, c = 0, 0, catalog.events.c
        while headers := reading.following(tx, [self._id], position, ROWS):
            yield headers
            position = headers[-1].position
        waiting = reading.HEADERS.where(reading.UNNUMBERED, c.organization_id == self._id).order_by(c.serial)
        while headers := list(map(EventHeader._make, tx.execute(waiting.where(c.serial > serial).limit(ROWS)))):
            yield headers
            serial = headers[-1].serial


def _event(table: _Table, event: EventHeader, text: str) -> archive.Event:
    changes = {}
    for field_id, (column_id, *values) in jsontext.load(text).items():
        if found := table.by_field_id.get(int(field_id)):
            name, column = found
            changes[name] = [column.present(column_id, each) for each in values] if column.continues(column_id) else []
    action, cause = Action(event.action), Cause(event.cause)
    return archive.Event(
        table.name, event.record_id, event.actor_id, action, cause, event.at, bool(event.kept), changes
    )


def _pieces(items: Sequence[T], size_of: Callable[[T], int]) -> Iterator[Sequence[T]]:
    start = size = 0
    for place, item in enumerate(items, 1):
        if (size := size + size_of(item)) >= _BYTES or place == len(items):
            yield items[start:place]
            start, size = place, 0


def _as(kind: Any, row: Any) -> Any:
    return kind(*(getattr(row, name) for name in kind.__struct_fields__))
