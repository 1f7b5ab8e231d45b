"""The row writer's part in files: it checks what file fields are given, and keeps their links."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext

from sqlalchemy.engine import Connection

from tenon_model import files
from tenon_model.jsontext import Document
from tenon_model.objects.fields import Field
from tenon_model.objects.rules import FieldError
from tenon_store.files import holders
from tenon_store.files.entries import File
from tenon_store.files.holders import Link
from tenon_store.tables.row_changes import FileAccess, RowChange, ids_by_organization
from tenon_store.tables.rows import RecordTable


class FileFields:
    """The file fields of one object, for one list of changes."""

    def __init__(self, tx: Connection, table: RecordTable, access: FileAccess | None) -> None:
        """Without `access`, as for a seed, no file may be used."""
        self._tx, self._layout, self._access = tx, table.layout, access
        self.fields = table.definition.file_fields
        self._usable: dict[str, File] = {}

    def prefetch(self, rows: Sequence[tuple[Document, Document]]) -> None:
        """Looks up all the files that are new. Each row is its values to store, and those that its writer knows."""
        wanted = {one for row in rows for field in self.fields for one in files.ids_in(_added(field, *row))}
        self._usable = self._access.usable(wanted) if wanted and self._access else {}

    def failures(self, values: Document, known: Document, organization: str | None) -> Iterator[FieldError]:
        for field in self.fields:
            found = (self._failure(field, one, organization) for one in _added(field, values, known))
            if failure := next(filter(None, found), None):
                yield failure

    def link(self, rows: Sequence[tuple[str, Document, Document]]) -> None:
        """For stored rows: each one's id, the values that were written, and those from before."""
        removed, added = list[tuple[int, str, int, str]](), list[Link]()
        for record_id, values, previous in rows:
            for field in (field for field in self.fields if field.name in values):
                place = self._layout.table_id, record_id, self._layout.columns[field.name].field_id
                new, old = files.ids_in(values[field.name]), files.ids_in(previous.get(field.name))
                removed += ((*place, one) for one in old - new)
                added += (Link(*place, one, self._usable[one].organization_id) for one in new - old)
        if removed or added:
            with self._access.across_the_wall() if self._access and not self._layout.walled else nullcontext():
                holders.relink(self._tx, removed, added)

    def release(self, deletes: Sequence[RowChange]) -> None:
        if not (self._access and self._access.may_be_held()):
            return
        for organization, ids in ids_by_organization(deletes).items():
            with nullcontext() if organization else self._access.across_the_wall():
                holders.release_records(self._tx, self._layout.table_id, ids, organization)

    def _failure(self, field: Field, file_id: str, organization: str | None) -> FieldError | None:
        if (file := self._usable.get(file_id)) and organization in (None, file.organization_id):
            return files.constraint_failure(field, file.name, file.content_type, file.size)
        if files.ids_in(file_id) or files.is_constrained(field):
            return FieldError(field.name, "reference_not_found", f"{field.label} names no file that you may use here")
        return None


def _added(field: Field, values: Document, known: Document) -> list[str]:
    new, old = values.get(field.name), known.get(field.name)
    if not new:
        return []
    return sorted(set(new) - set(old or ()) if field.multiple else {new} - {old})
