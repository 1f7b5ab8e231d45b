"""The platform's objects as sources of rows. Queries read each as they read a record table."""

from dataclasses import dataclass

from tenon_model import jsontext
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.layout import Column, Layout
from tenon_model.objects.platform import ATTACHMENT, PLATFORM_OBJECTS
from tenon_model.objects.system_fields import ID
from tenon_records.schema.objects import RecordObject
from tenon_store.cipher import Cipher
from tenon_store.sql.fragments import Sql


@dataclass(frozen=True, slots=True)
class RowSource:
    """Where the rows of one of the platform's objects come from."""

    table_id: int
    """Below -100, and its own. Answers that are kept for request ids name it."""
    select: str
    """A column for each field, under its name, with numbers as integers.

    Rows that belong to records also have `parent_table`, the id of the record's table, and `parent_id`.
    """


_SOURCES = {
    ATTACHMENT: RowSource(
        -101,
        "SELECT id, organization_id, table_id AS parent_table, record_id AS parent_id, file_id, file_name, description,"
        " created_at, created_by, created_by AS uploaded_by, updated_at, updated_by,"
        " (SELECT t.object FROM storage_tables AS t WHERE t.id = a.table_id) AS parent_object,"
        " (SELECT f.content_type FROM files AS f WHERE f.id = a.file_id) AS mime_type,"
        " (SELECT f.size FROM files AS f WHERE f.id = a.file_id) AS size"
        " FROM file_attachments AS a",
    )
}


class PlatformObject(RecordObject):
    """One of the platform's objects. It has no record table, and its rows have no events."""

    def __init__(self, name: str, cipher: Cipher) -> None:
        source, effective = _SOURCES[name], jsontext.dump(PLATFORM_OBJECTS[name])
        definition = ObjectDefinition.load(effective)
        columns = {
            field.name: Column(number, number, field.name, field.form)
            for number, field in enumerate(definition.fields.values())
            if field.name != ID
        }
        super().__init__(effective, Layout(source.table_id, name, definition.walled, columns, ()).dump(), cipher)
        self.table = Sql(f"({source.select})")
        self.columns = {field: Sql(field) for field in self.columns}  # which have no text keys
