"""An object as the records service uses it: its definition, its table, and the same for every caller."""

from collections.abc import Sequence
from typing import Any

from tenon_model import jsontext
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.field_types import TEXTUAL, Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.layout import Layout, StoredObject
from tenon_model.objects.management import without_affordance
from tenon_model.objects.platform import COMMENT, may_be_parent
from tenon_model.objects.prepare import reads_parent
from tenon_model.objects.system_fields import ID, ORGANIZATION, OWNER
from tenon_records.schema.restrictions import Restrictions
from tenon_rpc.members import identity_fields
from tenon_store.cipher import Cipher
from tenon_store.sql.fragments import Sql
from tenon_store.tables.rows import RecordTable

_SEARCHED_TYPES = {"text", "textarea", "markdown", "email", "phone", "url", "autonumber", "select"}


class RecordObject:
    """An object's definition and table, compiled once for all callers."""

    def __init__(self, effective_text: str, layout_text: str, cipher: Cipher) -> None:
        effective = jsontext.load(effective_text)
        self.definition = definition = ObjectDefinition.load(effective_text)
        self.name, self.fields = definition.name, definition.fields
        self.rows = RecordTable(StoredObject(definition, Layout.load(layout_text)), cipher)
        self.table = Sql(self.rows.layout.physical)
        self.columns = {name: self.rows.keys.column(name, column.name) for name, column in self.rows.columns.items()}
        """By field name. But for `id`, no other table has a column of the same name."""
        self.lookups = self.rows.lookups
        self.is_all_stored = self.fields.keys() == self.columns.keys()
        """Whether it has no formula and no summary."""
        self.member_fields = [each for each in identity_fields(definition) if not (each.system and each.readonly)]
        """Those in which a write may name a user or an organization."""
        self.indexed = {index.fields[0] for index in definition.indexes} - {ID, ORGANIZATION}
        self.reads_parent = reads_parent(definition)
        self.owner = self._user_column(OWNER) or self._user_column("created_by")
        self.takes_shares = definition.sharing_model in ("private", "public_read") and not self.name.startswith("sys_")
        """Whether a share of one of its records could give anything."""
        self.searched = _searched(self.fields, _texts(effective.get("searchableFields")))
        enable = effective["enable"] if isinstance(effective.get("enable"), dict) else {}
        self.api_enabled = enable.get("apiEnabled") is not False
        self.label = label if isinstance(label := effective.get("label"), str) else self.name
        self.takes_comments, self.shows_activity = (
            may_be_parent(effective, COMMENT),
            enable.get("activities") is not False,
        )
        self.restrictions = Restrictions(effective)
        methods = enable.get("apiMethods")
        self.api_methods = None if methods is None else set(_texts(methods)) - without_affordance(effective)
        self.is_served = self.api_enabled and (methods is None or not {"get", "list"}.isdisjoint(_texts(methods)))
        """Whether the API reads its records, and lets a lookup lead to them."""
        self._required = effective.get("requiredPermissions")

    def capabilities(self, operation: str) -> list[str]:
        """Those that a caller needs, all of them, to `read`, `create`, `update` or `delete`."""
        return _texts(self._required.get(operation) if isinstance(self._required, dict) else self._required)

    def is_system(self, name: str) -> bool:
        return name in self.fields and self.fields[name].system

    def _user_column(self, name: str) -> Sql | None:
        field = self.fields.get(name)
        return self.columns[name] if field and field.kind in (Kind.REFERENCE, Kind.TEXT) else None


def is_textual(field: Field) -> bool:
    return field.kind in TEXTUAL


def _searched(fields: dict[str, Field], declared: Sequence[str]) -> list[str]:
    usable = {name: field for name, field in fields.items() if is_textual(field)}
    return [name for name in declared if name in usable] or [
        name
        for name, field in usable.items()
        if field.searchable or (field.type in _SEARCHED_TYPES and not field.system and not field.body.get("hidden"))
    ]


def _texts(value: Any) -> list[str]:
    """Of a key that no schema checks. What is no text becomes a name that nobody holds."""
    return [] if value is None else [str(one) for one in (value if isinstance(value, list) else [value])]
