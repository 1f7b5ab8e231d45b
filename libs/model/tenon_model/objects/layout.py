"""Where an object's values are stored. Ids and physical names are given once, and never change or return."""

from dataclasses import dataclass
from typing import Annotated

import msgspec

from tenon_model.caching import cached
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.system_fields import ORGANIZATION

Physical = Annotated[str, msgspec.Meta(pattern=r"\A[a-z][a-z0-9_]{0,62}\Z")]
"""The name of a table, column or index. It goes into SQL as it is, so it is checked as it is read."""


class Column(msgspec.Struct, frozen=True, omit_defaults=True):
    """The column that holds one field's values."""

    field_id: int
    """Stays with the field through renames and changes of type."""
    id: int
    """A change of type gives the field a new column."""
    physical: Physical
    form: str
    """The `Field.form` of the values in it."""


class Layout(msgspec.Struct, frozen=True):
    """An object's table, columns and indexes."""

    table_id: int
    physical: Physical
    walled: bool
    columns: dict[str, Column]
    """By field name. The column `id` is not listed, and computed fields have none."""
    indexes: tuple[Physical, ...]
    """Their physical names."""

    @property
    def wall(self) -> str | None:
        """The column that holds the organization, and with `id` makes the primary key. None outside the wall."""
        return self.columns[ORGANIZATION].physical if self.walled else None

    @staticmethod
    @cached(4, per_character=6)
    def load(text: str) -> "Layout":
        return msgspec.json.decode(text, type=Layout)

    def dump(self) -> str:
        return msgspec.json.encode(self).decode()


@dataclass(frozen=True, slots=True)
class StoredObject:
    """An object's definition, with its layout."""

    definition: ObjectDefinition
    layout: Layout
