"""The platform's objects as sources of rows. Queries read each as they read a record table."""

from collections.abc import Sequence
from copy import copy

import msgspec

from tenon_model import jsontext
from tenon_model.jsontext import Document
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.layout import Column, Layout
from tenon_model.objects.platform import ATTACHMENT, COMMENT, PLATFORM_OBJECTS, PREFERENCE
from tenon_model.objects.system_fields import ID
from tenon_records.schema.objects import RecordObject
from tenon_store.backends.base.dialect import Dialect
from tenon_store.cipher import Cipher
from tenon_store.sql.fragments import Sql, bound


class RowSource(msgspec.Struct, frozen=True):
    """Where the rows of one of the platform's objects come from."""

    table_id: int
    """Below -100 for what is written, and its own. Answers that are kept for request ids name it."""
    select: str
    """A column for each field, under its name, with numbers as integers.

    Rows that belong to records also have `parent_table`, the id of the record's table, and `parent_record`.
    """


_SOURCES = {
    ATTACHMENT: RowSource(
        -101,
        "SELECT id, organization_id, table_id AS parent_table, record_id AS parent_record, record_id AS parent_id,"
        " file_id, file_name, description, created_at, created_by, created_by AS uploaded_by, updated_at, updated_by,"
        " (SELECT t.object FROM storage_tables AS t WHERE t.id = a.table_id) AS parent_object,"
        " (SELECT f.content_type FROM files AS f WHERE f.id = a.file_id) AS mime_type,"
        " (SELECT f.size FROM files AS f WHERE f.id = a.file_id) AS size"
        " FROM file_attachments AS a",
    ),
    COMMENT: RowSource(
        -102,
        "SELECT id, organization_id, table_id AS parent_table, record_id AS parent_record, record_id, parent_id, body,"
        " mentions, reactions, created_by AS author_id, author_name, CAST(NULL AS TEXT) AS author_avatar_url,"
        " created_at, created_by, updated_at, updated_by,"
        " (SELECT t.object FROM storage_tables AS t WHERE t.id = c.table_id) AS object_name,"
        " (SELECT t.object FROM storage_tables AS t WHERE t.id = c.table_id) || ':' || record_id AS thread_id"
        " FROM storage_comments AS c",
    ),
    PREFERENCE: RowSource(
        -103,
        "SELECT id, organization_id, created_by AS user_id, name AS key, content AS value,"
        " created_at, created_by, updated_at, updated_by FROM storage_preferences",
    ),
}
_VIEW = RowSource(-100, "")
"""A view's rows come with each request."""


class PlatformObject(RecordObject):
    """One of the platform's objects. It has no record table, and its rows have no events."""

    def __init__(self, name: str, cipher: Cipher) -> None:
        source, effective = _SOURCES.get(name, _VIEW), jsontext.dump(PLATFORM_OBJECTS[name])
        definition = ObjectDefinition.load(effective)
        columns = {
            field.name: Column(number, number, field.name, field.form)
            for number, field in enumerate(definition.fields.values())
            if field.name != ID
        }
        super().__init__(effective, Layout(source.table_id, name, definition.walled, columns, ()).dump(), cipher)
        self.table = Sql(f"({source.select})")
        self.columns = {field: Sql(field) for field in self.columns}  # which have no text keys

    def holding(self, rows: Sequence[Document], dialect: Dialect) -> "PlatformObject":
        """A view with these rows, whose values are text or null."""
        cells = [[value and value.replace("\0", "") for value in map(row.get, self.columns)] for row in rows]
        filled = copy(self)
        filled.table = dialect.table_of(list(self.columns), bound(jsontext.dump(cells)))
        return filled
