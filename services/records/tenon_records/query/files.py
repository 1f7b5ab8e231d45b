"""Replaces the ids in records' file fields by the files' descriptions."""

from collections.abc import Collection, Sequence
from contextlib import nullcontext
from typing import Any

import msgspec

from tenon_model.jsontext import Document
from tenon_model.objects.system_fields import ID
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.files import FILE_PATH
from tenon_records.access.statements import Statements
from tenon_store.sql.fragments import TRUE, Sql, bound, sql

_DESCRIPTIONS = (
    "SELECT h.record_id, h.field_id, f.id, f.name, f.size, f.content_type FROM file_links AS h"
    " JOIN files AS f ON f.id = h.file_id WHERE h.table_id = {} AND {} AND {} AND {}"
)


class FileDescriptions:
    """The descriptions of the files in some fields of some records. An id that holds no file stays as it is."""

    def __init__(self, accessor: ObjectAccessor, names: Collection[str]) -> None:
        self._accessor, self._layout = accessor, accessor.object.rows.layout
        self._field_ids = {name: self._layout.columns[name].field_id for name in names}
        self._found: dict[tuple[str, int, str], Sequence[Any]] = {}

    def load(self, statements: Statements, record_ids: Sequence[str]) -> None:
        """Of records that the caller may read."""
        among, wall = statements.dialect.among, self._accessor.access.reader.principal.wall
        statement = sql(
            _DESCRIPTIONS,
            bound(self._layout.table_id),
            among(Sql("h.record_id"), record_ids),
            Sql(f"h.field_id IN ({', '.join(map(str, self._field_ids.values()))})"),
            among(Sql("h.organization_id"), wall) if self._layout.walled else TRUE,
        )
        with nullcontext() if self._layout.walled else statements.across_the_wall():
            self._found = {tuple(row[:3]): row[3:] for row in statements.rows(statement)}

    def describe(self, record_id: str, record: Document) -> None:
        for name, field_id in self._field_ids.items() if self._found else ():
            value = record[name]
            if isinstance(value, msgspec.Raw):
                value = msgspec.json.decode(value)
            if isinstance(value, list):
                record[name] = [self._described(record_id, field_id, one) for one in value]
            else:
                record[name] = self._described(record_id, field_id, value)

    def _described(self, record_id: str, field_id: int, file_id: str) -> Document | str:
        if (found := self._found.get((record_id, field_id, file_id))) is None:
            return file_id
        name, size, content_type = found
        return {ID: file_id, "name": name, "size": size, "mimeType": content_type, "url": f"{FILE_PATH}/{file_id}"}
