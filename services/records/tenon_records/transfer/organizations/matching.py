"""Compares an organization's file with this environment before anything is written, and finds the taken ids."""

import hashlib
import secrets
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from typing import Any, Final

from sqlalchemy.engine import Connection

from tenon_model import files, jsontext
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.objects.field_types import Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.system_fields import ID
from tenon_model.tenancy import Posture
from tenon_records.schema.snapshots import ResolvedObject, SchemaSnapshot
from tenon_records.transfer.organizations.archive import Archive, ArchivedField, FileHead, Records, damaged
from tenon_rpc import deadlines
from tenon_store.backends import backend_of
from tenon_store.database import Database
from tenon_store.files import entries
from tenon_store.sql.fragments import Sql, sql
from tenon_store.tables import row_security
from tenon_store.tables.rows import RecordTable

FILES: Final = "sys_file"
_REMEMBERED = 200_000
"""Taken ids. Past this, an object with one more has all its ids changed, which takes no memory."""


class NewIds:
    """The id that each of a file's ids has here."""

    def __init__(self) -> None:
        self.people: Mapping[str, str] = {}
        """Of users, units and the like, as identity has chosen them."""
        self._salt, self._room = secrets.token_bytes(16), _REMEMBERED
        self._taken: defaultdict[str, set[str]] = defaultdict(set)
        self._all_changed: set[str] = set()

    def note_taken(self, object_name: str, ids: Collection[str]) -> None:
        if len(ids) > self._room:
            self._all_changed.add(object_name)
        else:
            self._taken[object_name].update(ids)
            self._room -= len(ids)

    def of(self, object_name: str, old: str) -> str:
        """A record's new id begins as the old one, and so keeps its place in the order of creation."""
        if object_name not in self._all_changed and old not in self._taken[object_name]:
            return self.people.get(old, old) if object_name.startswith("sys_") else old
        return self.changed(object_name, old)

    def changed(self, object_name: str, old: str) -> str:
        digest = hashlib.blake2b(old.encode(), key=self._salt, digest_size=16).hexdigest()
        if object_name == FILES:
            return f"file_{digest}" if files.ids_in(old) else old
        return f"{old[:40]}-{digest[:16]}"

    def user(self, old: str | None) -> Any:
        return old and self.people.get(old, old)

    def in_value(self, field: Field, value: Any) -> Any:
        """Of a value as it is read. Only lookups and file fields hold ids."""
        if not (target := FILES if field.kind is Kind.FILE else field.reference):
            return value
        if isinstance(value, list):
            return [self.in_value(field, each) for each in value]
        return self.of(target, value) if isinstance(value, str) else value


class Match:
    """A file's objects as this environment stores them. Making one refuses a file that does not fit."""

    def __init__(self, archive: Archive, schema: SchemaSnapshot, database: Database, posture: Posture) -> None:
        self.revision, self.ids = schema.position.revision, NewIds()
        self.tables: dict[str, RecordTable] = {}
        self.unique_ids: set[str] = set()
        """The objects whose ids no two organizations may share."""
        self._schema = schema
        for name, fields in archive.manifest.objects.items():
            found = schema.find(name)
            if name.startswith("sys_") or not isinstance(found, ResolvedObject):
                raise _mismatch(f"it has records of {quoted(name)}, and this environment has no such object")
            _require_same_fields(found.object.rows, fields)
            self.tables[name] = found.object.rows
            if posture is not Posture.ISOLATED or schema.is_named_outside_the_wall(found):
                self.unique_ids.add(name)
        totals = Counter[str]()
        for line in archive.lines():
            deadlines.remaining()
            if isinstance(line, FileHead | Records):
                totals.update({"files": 1} if isinstance(line, FileHead) else {"records": len(line.rows)})
                with database.read() as tx:
                    row_security.admit_all(tx)
                    if isinstance(line, FileHead):
                        self.ids.note_taken(FILES, entries.find(tx, [line.id]))
                    else:
                        self._look_at(tx, line, list(archive.manifest.objects.get(line.object, ())))
        if (totals["records"], totals["files"]) != (archive.end.records, archive.end.files):
            raise damaged("its totals are wrong")

    def _look_at(self, tx: Connection, line: Records, names: list[str]) -> None:
        if line.object not in self.tables or any(len(row) != len(names) + 1 for row in line.rows):
            raise damaged(f"a record of {quoted(line.object)} does not fit its fields")
        table = self.tables[line.object]
        if line.object in self.unique_ids:
            self.ids.note_taken(line.object, existing(tx, table, [str(row[0]) for row in line.rows]))
        for field in table.lookups:
            target = None if (field.reference or "").startswith("sys_") else self._schema.object(field.reference or "")
            if target and not target.definition.walled and field.name in names:
                values = [str(value) for row in line.rows if (value := row[names.index(field.name) + 1])]
                wanted = {one for value in values for one in (jsontext.load(value) if field.multiple else [value])}
                if missing := wanted - existing(tx, target.rows, list(wanted)):
                    message = (
                        f"{quoted(f'{line.object}.{field.name}')} names the {quoted(target.name)} record "
                        f"{quoted(min(missing))}, which is outside the wall and so not in the file. Create those "
                        "records here with their ids, and import it again."
                    )
                    raise TenonError(Reason.DEPENDENCY_UNSATISFIED, message)


def existing(tx: Connection, table: RecordTable, ids: list[str]) -> set[str]:
    """Those that a record has, in any organization that `tx` admits."""
    backend = backend_of(tx)
    select = sql(f"SELECT id FROM {table.layout.physical} WHERE {{}}", backend.dialect.among(Sql(ID), ids))
    return {record_id for (record_id,) in backend.executor.run(tx, select)}


def _require_same_fields(table: RecordTable, archived: Mapping[str, ArchivedField]) -> None:
    """The environment may have more fields and more options, as a later version of an app would."""
    name, fields = table.definition.name, table.definition.fields
    if not table.layout.walled:
        raise _mismatch(f"{quoted(name)} is outside the wall here")
    for field_name, source in archived.items():
        shown = quoted(f"{name}.{field_name}")
        if field_name not in table.layout.columns:
            raise _mismatch(f"it has the field {shown}, which this environment lacks")
        field = fields[field_name]
        if field.form != source.form:
            raise _mismatch(f"{shown} holds {quoted(source.form)} in the file, and {quoted(field.form)} here")
        if field.options and (missing := set(source.options) - field.options.keys()):
            raise _mismatch(f"{shown} lacks the option {quoted(min(missing))} here")
    for field_name in table.layout.columns.keys() - archived.keys():
        if fields[field_name].required or fields[field_name].autonumber:
            raise _mismatch(f"{quoted(f'{name}.{field_name}')} needs a value here, and the file lacks that field")


def _mismatch(why: str) -> TenonError:
    message = f"The file does not fit this environment: {why}. Install the same apps, and import it again."
    return TenonError(Reason.DEPENDENCY_UNSATISFIED, message)
