"""Stores the lines of an organization's file, each in a transaction of its own.

As in a restore, the rows are stored as they were: no rule or hook sees them, and their events start nothing.
"""

import secrets
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from msgspec.structs import asdict
from sqlalchemy.engine import Connection

from tenon.identity.v1 import sharing_pb2
from tenon.identity.v1.sharing_pb2_grpc import SharingDirectoryServiceStub
from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.objects.field_types import MASKED, Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.record_ids import new_record_id
from tenon_model.objects.system_fields import ID, ORGANIZATION
from tenon_records.access.sharing import recipient_of
from tenon_records.transfer.organizations import archive
from tenon_records.transfer.organizations.archive import Archive, Value, damaged
from tenon_records.transfer.organizations.matching import FILES, Match, existing
from tenon_store.backends import backend_of
from tenon_store.backends.base.errors import Failure
from tenon_store.cipher import Cipher
from tenon_store.files import entries, holders, organizations
from tenon_store.files.contents import FileContents
from tenon_store.files.entries import File
from tenon_store.files.tables import attachments, links
from tenon_store.tables import catalog, comments, counters, guards, keys, record_locks, row_security, shares
from tenon_store.usage import counts, sizes
from tenon_store.usage.counts import ENTRY_BYTES, Usage


class Loader:
    """One import's writes, for an organization that nobody can reach yet."""

    def __init__(
        self,
        contents: FileContents,
        directory: SharingDirectoryServiceStub,
        match: Match,
        organization_id: str,
        ciphers: tuple[Cipher | None, Cipher],
    ) -> None:
        """`ciphers` are the file's, without which secrets are left out, and the environment's."""
        self._contents, self._directory, self._match, self._id = contents, directory, match, organization_id
        self._ids, (self._file_cipher, self._cipher) = match.ids, ciphers
        self.changed_ids = 0

    def load(self, file: Archive, before_each: Callable[[], None]) -> None:
        def paced() -> Iterator[archive.Line]:
            for line in file.lines():
                before_each()
                yield line

        for line in (lines := paced()):
            match line:
                case archive.FileHead():
                    self._file(line, lines)
                case archive.Records():
                    self._records(line, list(file.manifest.objects[line.object]))
                case archive.Related():
                    self._related(line)
                case archive.Preferences():
                    self._preferences(line.preferences)
                case archive.Events():
                    self._events(line.events)

    @contextmanager
    def _writing(self, *objects: str) -> Iterator[Connection]:
        with self._contents.writing(self._id) as tx:
            if not guards.try_share(tx, objects, self._match.revision, guards.Guard.ROWS.of(*objects)):
                message = "An object was changed during the import, so that is undone. Import the file again."
                raise TenonError(Reason.CONCURRENT_UPDATE, message)
            yield tx

    def _file(self, head: archive.FileHead, lines: Iterator[archive.Line]) -> None:
        def data() -> Iterator[bytes]:
            left = head.size
            while left > 0:
                if not isinstance(line := next(lines), archive.FileData):
                    raise damaged("one of its files is cut short")
                left -= len(line.data)
                yield line.data

        own = {"id": self._ids.of(FILES, head.id), "uploader_id": self._ids.user(head.uploader_id)}
        file = File(**asdict(head) | own, organization_id=self._id, part_size=0, state="", due_at=None)
        organizations.import_file(self._contents, file, data())

    def _records(self, line: archive.Records, names: list[str]) -> None:
        table, records = self._match.tables[line.object], list[dict[str, Any]]()
        fields = [table.definition.fields[name] for name in names]
        for old_id, *values in line.rows:
            record = dict.fromkeys(table.columns) | {
                field.name: self._stored(field, value) for field, value in zip(fields, values, strict=True)
            }
            records.append(record | {ID: self._ids.of(line.object, str(old_id)), ORGANIZATION: self._id})
            self.changed_ids += records[-1][ID] != old_id
        with self._writing(line.object) as tx:
            backend, ids = backend_of(tx), [record[ID] for record in records]
            if line.object in self._match.unique_ids:
                keys.lock_ids(tx, table.layout, ids)
                row_security.admit_all(tx)
                if existing(tx, table, ids):
                    message = "Another organization took one of the ids meanwhile, so the import is undone. Repeat it."
                    raise TenonError(Reason.CONCURRENT_UPDATE, message)
            rows, size = [], 0
            for record in records:
                row = {column.name: record[name] for name, column in table.columns.items()}
                size += ENTRY_BYTES + sizes.of_values(row, table.numeric)
                for field in (each for each in fields if each.kind is Kind.NUMBER):
                    row[table.columns[field.name].name] = backend.dialect.number(record[field.name])
                rows.append(row | table.keys.values(record))
            try:
                backend.row_writes.insert(tx, table.layout.physical, rows)
            except backend.errors.raised as error:
                if backend.errors.classify(error) is not Failure.UNIQUE_VIOLATION:
                    raise
                message = (
                    f"A {quoted(line.object)} record has a value that must be unique here, and that another record "
                    "has. The import is undone. Change one of the two, and export the organization again."
                )
                raise TenonError(Reason.UNIQUE_VIOLATION, message, object=line.object) from None
            for field in (each for each in fields if each.autonumber):  # a counter may be that of all organizations
                numbered = [(self._id, record[field.name]) for record in records if record[field.name]]
                counters.pass_by(tx, field, table.layout.columns[field.name].field_id, list(numbered))
            counts.add(tx, self._id, table.layout.table_id, Usage(size))

    def _stored(self, field: Field, value: Value) -> Any:
        if value is None:
            return None
        if field.kind in MASKED:
            plain = self._file_cipher.unseal(str(value)) if self._file_cipher else None
            return self._cipher.seal(plain) if plain is not None and field.kind is Kind.SECRET else plain
        if field.multiple and (field.reference or field.kind is Kind.FILE):
            return jsontext.dump(self._ids.in_value(field, jsontext.load(str(value))))
        return self._ids.in_value(field, value)

    def _related(self, line: archive.Related) -> None:
        table, ids = self._match.tables[line.object], self._ids
        columns, own = table.layout.columns, {"table_id": table.layout.table_id, "organization_id": self._id}

        def placed(entry: Any) -> dict[str, Any]:
            row: dict[str, Any] = asdict(entry) | own | {"record_id": ids.of(line.object, entry.record_id)}
            row |= {key: ids.user(row[key]) for key in ("created_by", "updated_by", "granted_by") if key in row}
            return row | ({"file_id": ids.of(FILES, row["file_id"])} if "file_id" in row else {})

        linked = [placed(each) | {"field_id": columns[each.field].field_id} for each in line.links]
        attached = [placed(each) | {"id": new_record_id()} for each in line.attachments]
        shared = [placed(each) | found for each in line.shares if (found := self._recipient(each))]
        unannounced = {"unnotified": None, "notify_at": None}  # an import notifies nobody of a mention
        commented = [placed(each) | self._in_comment(each) | unannounced for each in line.comments]
        if commented:
            with self._contents.writing(self._id) as tx:
                if not record_locks.is_lockable(tx, table.stored):  # or its deletes would not look for comments
                    record_locks.make_lockable(tx, table.stored)
        if shared:
            with self._contents.writing(self._id) as tx:
                shares.enable(tx, table.stored, self._id)
        with self._writing(line.object) as tx:
            for stored, rows in (
                (links, linked),
                (attachments, attached),
                (catalog.record_shares, shared),
                (catalog.comments, commented),
            ):
                if rows:
                    tx.execute(
                        stored.insert(), [{column.name: row[column.name] for column in stored.c} for row in rows]
                    )
            holders.claim(tx, {str(row["file_id"]) for row in (*linked, *attached)})
            counts.add(tx, self._id, entries.FILES, Usage(len(attached) * entries.DESCRIPTION_BYTES))
            counts.add(tx, self._id, comments.USAGE, Usage(sum(each.size for each in line.comments)))
            for counter in line.counters:
                key = {
                    "field_id": columns[counter.field].field_id,
                    "organization_id": self._id,
                    "series": counter.series,
                }
                tx.execute(catalog.counters.delete().filter_by(**key))
                tx.execute(catalog.counters.insert().values(**key, last=counter.last))

    def _in_comment(self, comment: archive.Comment) -> dict[str, str | None]:
        ids = self._ids
        mentions = list(map(ids.user, jsontext.load(comment.mentions or "[]")))
        reactions = {sign: list(map(ids.user, by)) for sign, by in jsontext.load(comment.reactions or "{}").items()}
        return {
            "id": ids.changed("sys_comment", comment.id),
            "parent_id": comment.parent_id and ids.changed("sys_comment", comment.parent_id),
            "mentions": comment.mentions and jsontext.dump(mentions),
            "reactions": comment.reactions and jsontext.dump(reactions),
        }

    def _preferences(self, preferences: list[archive.Preference]) -> None:
        rows = [
            asdict(each)
            | {"id": new_record_id(), "organization_id": self._id}
            | {"created_by": self._ids.user(each.created_by), "updated_by": self._ids.user(each.updated_by)}
            for each in preferences
        ]
        with self._contents.writing(self._id) as tx:
            tx.execute(catalog.preferences.insert(), rows)
            counts.add(tx, self._id, comments.USAGE, Usage(sum(each.size for each in preferences)))

    def _recipient(self, share: archive.Share) -> dict[str, str] | None:
        """None if the share's member, team, unit or position is gone."""
        number, _, old_key = share.recipient.partition(":")
        if int(number) == sharing_pb2.RECIPIENT_TYPE_POSITION:
            wanted = sharing_pb2.Recipient(type=sharing_pb2.RECIPIENT_TYPE_POSITION, name=share.recipient_id)
            key = self._directory.FindRecipients(sharing_pb2.FindRecipientsRequest(recipients=[wanted])).found[0].key
        else:
            key = self._ids.people.get(old_key, "")
        named = {"id": f"shr_{secrets.token_hex(12)}", "recipient_id": self._ids.user(share.recipient_id)}
        return named | {"recipient": recipient_of(int(number), key)} if key else None

    def _events(self, events: list[archive.Event]) -> None:
        rows, used = [], Counter[int]()
        for event in events:
            table, changes = self._match.tables[event.object], {}
            for name, values in event.changes.items():
                column, field = table.layout.columns[name], table.definition.fields[name]
                changes[column.field_id] = [column.id, *(self._ids.in_value(field, each) for each in values)]
            text = jsontext.encode(changes)
            used[table.layout.table_id] += ENTRY_BYTES + len(text)
            rows.append(
                {
                    "id": secrets.token_hex(12),
                    "table_id": table.layout.table_id,
                    "record_id": self._ids.of(event.object, event.record_id),
                    "organization_id": self._id,
                    "actor_id": self._ids.user(event.actor_id),
                    "action": event.action.value,
                    "cause": event.cause.value,
                    "at": event.at,
                    "kept": event.kept,
                    "size": len(text),
                    "changes": text,
                    **dict.fromkeys(("payer_id", "chain", "revision")),
                }
            )
        with self._writing(*{event.object for event in events}) as tx:
            backend_of(tx).events.append(tx, rows)
            for table_id, size in used.items():
                counts.add(tx, self._id, table_id, Usage(events=size))
