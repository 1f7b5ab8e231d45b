"""Where an object's values are stored. Ids and physical names are given once, and never change or return."""

from typing import Annotated, Any

import msgspec

from tenon_model.caching import cached
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.renames import OptionMoves, moved
from tenon_model.objects.system_fields import ORGANIZATION

Physical = Annotated[str, msgspec.Meta(pattern=r"\A[a-z][a-z0-9_]{0,62}\Z")]
"""The name of a table, column or index. It goes into SQL as it is, so it is checked as it is read."""


class FormerColumn(msgspec.Struct, frozen=True):
    """How the values of a field's other column read in its present one."""

    form: str
    moves: OptionMoves


class Column(msgspec.Struct, frozen=True, omit_defaults=True):
    """The column that holds one field's values."""

    field_id: int
    """Stays with the field through renames and changes of type."""
    id: int
    """A change of type gives the field a new column."""
    physical: Physical
    form: str
    """The `Field.form` of the values in it."""
    former: dict[int, FormerColumn] = {}
    """By id: the field's other columns, from the first rename of an option on. Events name them."""

    def continues(self, column_id: int | None) -> bool:
        """Whether the values of that column differ from this one's by no more than the names of options."""
        return column_id == self.id or (column_id in self.former and self.former[column_id].form == self.form)

    def present(self, column_id: int, value: Any) -> Any:
        """A value of that column, with its options under their present names."""
        return moved(value, self.former[column_id].moves) if column_id in self.former else value


class Layout(msgspec.Struct, frozen=True, omit_defaults=True):
    """An object's table, columns and indexes."""

    table_id: int
    physical: Physical
    walled: bool
    columns: dict[str, Column]
    """By field name. The column `id` is not listed, and computed fields have none."""
    indexes: tuple[Physical, ...]
    """Their physical names."""
    former_names: tuple[str, ...] = ()
    """Those that its object has had, the latest first."""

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


class StoredObject(msgspec.Struct, frozen=True):
    """An object's definition, with its layout."""

    definition: ObjectDefinition
    layout: Layout
