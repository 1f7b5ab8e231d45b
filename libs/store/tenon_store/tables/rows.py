"""One object's table, and how to read it. It knows values, not callers: who may see which row comes in as `where`."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.jsontext import Document
from tenon_model.objects.field_types import MASKED, Kind
from tenon_model.objects.layout import StoredObject
from tenon_model.objects.system_fields import ID, ORGANIZATION
from tenon_store.backends import backend_of
from tenon_store.cipher import Cipher
from tenon_store.column_types import ColumnType
from tenon_store.queries import chunks
from tenon_store.tables.encoding import encoded, hidden, reader
from tenon_store.tables.text_keys import TextKeys, unique_form

Condition = sa.ColumnElement[bool]


class RecordTable:
    """One object's table. Build one per definition and keep it, since SQLAlchemy caches statements by table."""

    def __init__(self, stored: StoredObject, cipher: Cipher) -> None:
        self.stored, self.definition, self.layout = stored, stored.definition, stored.layout
        self._cipher = cipher
        fields = self.definition.fields
        self.columns: dict[str, sa.Column[Any]] = {ID: sa.Column(ID, sa.Text())} | {
            name: sa.Column(
                self.layout.columns[name].physical, sa.BigInteger if field.kind is Kind.BOOLEAN else sa.Text
            )
            for name, field in fields.items()
            if name in self.layout.columns
        }
        """By field name, in display order."""
        self.table = sa.Table(self.layout.physical, sa.MetaData(), *self.columns.values())
        self.keys = TextKeys.of(stored)
        self._unique_texts = {field.name for key in self.keys.unique_keys for field in key.fields}
        self.numeric = {
            column.name for name, column in self.columns.items() if ColumnType.of(fields[name]) is not ColumnType.TEXT
        }
        """The names of the columns that do not hold text."""
        self._decoders = {name: reader(fields[name]) for name in self.columns}
        self._verbatim = {
            name: column.name
            for name, column in self.columns.items()
            if not (column.name in self.numeric or fields[name].structured)
            and fields[name].kind not in (*MASKED, Kind.NUMBER)
        }
        """The columns that store a value as it is."""
        self.lookups = [field for field in fields.values() if field.reference and not field.system]
        self.has_rules = bool(self.definition.rules) or any(field.required_when for field in fields.values())
        """Whether a change of one field can make a record invalid for the sake of another."""

    def within(self, organizations: Collection[str] | None) -> Condition:
        """The wall. None stands for all organizations."""
        if organizations is None or not self.definition.walled:
            return sa.true()
        return self.columns[ORGANIZATION].in_(list(organizations))

    def operand(self, tx: Connection, name: str, value: Any) -> Any:
        """A normalised value, as the column of field `name` is compared with it."""
        field = self.definition.fields[name]
        return backend_of(tx).dialect.number(value) if field.kind is Kind.NUMBER else encoded(field, value)

    def identity(self, name: str, value: Any) -> Any:
        """What tells a normalised value from others. Unique text is the same in any spelling that would collide."""
        return unique_form(self.definition.fields[name], value) if name in self._unique_texts else value

    def record(self, names: Sequence[str], row: Sequence[Any]) -> Document:
        """A row of the columns of `names`, with passwords and secrets masked."""
        decoders = self._decoders
        return {
            name: value if value is None or (decode := decoders[name]) is None else decode(value)
            for name, value in zip(names, row, strict=True)
        }

    def select(
        self,
        tx: Connection,
        where: Condition,
        names: Sequence[str] | None = None,
        *,
        order_by: Sequence[sa.ColumnElement[Any]] = (),
        limit: int | None = None,
        offset: int | None = None,
        for_update: bool = False,
    ) -> list[Document]:
        """Ends its order with `id`, which is the order of creation."""
        names = names or list(self.columns)
        query = sa.select(*(self.columns[name] for name in names)).where(where)
        query = query.order_by(*order_by, self.columns[ID]).limit(limit).offset(offset)
        rows = tx.execute(query.with_for_update(key_share=True) if for_update else query)
        return [self.record(names, row) for row in rows]

    def find(
        self, tx: Connection, name: str, values: Collection[Any], where: Condition, names: Sequence[str] | None = None
    ) -> list[Document]:
        """The records whose field `name` has the `identity` of one of any number of normalised values."""
        if name in self._unique_texts:
            key, wanted = self.keys.sort_keys[name], {self.identity(name, value) for value in values} - {None}
            return [
                record
                for chunk in chunks(list({key.of(value) for value in values}))
                for record in self.select(tx, sa.column(key.column).in_(chunk) & where, names and [*{*names, name}])
                if self.identity(name, record[name]) in wanted
            ]
        return [
            record
            for chunk in chunks([self.operand(tx, name, value) for value in values])
            for record in self.select(tx, self.columns[name].in_(chunk) & where, names)
        ]

    def pin(self, tx: Connection, ids: Collection[str], where: Condition) -> set[str]:
        """Those of `ids` that exist. No other transaction can delete them before this one ends."""
        query = sa.select(self.columns[ID]).where(where).with_for_update(read=True, key_share=True)
        return {
            found for chunk in chunks(sorted(ids)) for found in tx.scalars(query.where(self.columns[ID].in_(chunk)))
        }

    def encoded(self, tx: Connection, values: Mapping[str, Any]) -> Document:
        """Prepared values as they are stored, by column."""
        fields, verbatim, row = self.definition.fields, self._verbatim, {}
        for name, value in values.items():
            if column := verbatim.get(name):
                row[column] = value
            elif value is None:
                row[self.columns[name].name] = None
            else:
                row[self.columns[name].name] = self.operand(tx, name, hidden(fields[name], value, self._cipher))
        return row
