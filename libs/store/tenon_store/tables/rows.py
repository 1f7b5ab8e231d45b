"""The rows of one object. It knows values, not callers: who may touch which row comes in as `where`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.objects.layout import StoredObject
from tenon_model.objects.system_fields import ID, ORGANIZATION
from tenon_store.cipher import Cipher
from tenon_store.queries import chunks
from tenon_store.tables import counters, ddl
from tenon_store.tables.encoding import ColumnType, ExactNumber, encoded, hidden, reader

Condition = sa.ColumnElement[bool]

_TYPES: dict[ColumnType, sa.types.TypeEngine[Any]] = {
    ColumnType.TEXT: sa.Text(),
    ColumnType.NUMERIC: ExactNumber(),
    ColumnType.BIGINT: sa.BigInteger(),
}
_POSTGRES_LIMIT_EXCEEDED = "54000"


class RecordTable:
    """Build one per definition and keep it, since SQLAlchemy caches compiled statements by table."""

    def __init__(self, stored: StoredObject, cipher: Cipher) -> None:
        self.definition = stored.definition
        self.layout = stored.layout
        self._cipher = cipher
        fields = self.definition.fields
        self.columns: dict[str, sa.Column[Any]] = {ID: sa.Column(ID, sa.Text())} | {
            name: sa.Column(self.layout.columns[name].physical, _TYPES[ColumnType.of(field)])
            for name, field in fields.items()
            if name in self.layout.columns
        }
        """By field name, in display order."""
        self.table = sa.Table(self.layout.physical, sa.MetaData(), *self.columns.values())
        self._decoders = {name: reader(fields[name]) for name in self.columns}
        self._autonumbers = [field for field in fields.values() if field.autonumber]
        self._insert = self.table.insert()

    def within(self, organizations: Collection[str] | None) -> Condition:
        """The wall. None stands for all organizations."""
        if organizations is None or not self.definition.walled:
            return sa.true()
        return self.columns[ORGANIZATION].in_(list(organizations))

    def operand(self, name: str, value: Any) -> Any:
        """A normalised value, as the column of field `name` is compared with it."""
        return encoded(self.definition.fields[name], value)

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
        """The records whose field `name` holds one of any number of normalised values."""
        return [
            record
            for chunk in chunks([self.operand(name, value) for value in values])
            for record in self.select(tx, self.columns[name].in_(chunk) & where, names)
        ]

    def pin(self, tx: Connection, ids: Collection[str], where: Condition) -> set[str]:
        """Those of `ids` that exist. No other transaction can delete them before this one ends."""
        query = sa.select(self.columns[ID]).where(where).with_for_update(read=True, key_share=True)
        return {
            found for chunk in chunks(sorted(ids)) for found in tx.scalars(query.where(self.columns[ID].in_(chunk)))
        }

    def insert(self, tx: Connection, rows: Sequence[Mapping[str, Any]], now: int) -> list[Document]:
        """Stores prepared rows, and returns them as they would be read. Raises UNIQUE_VIOLATION."""
        records = [dict.fromkeys(self.columns) | dict(row) for row in rows]
        if self.definition.walled and not all(record[ORGANIZATION] for record in records):
            raise TenonError(Reason.PERMISSION_DENIED, "A new record needs an organization. Make one active first.")
        for record in records:
            self._number(tx, record, now)
        stored = [self.encoded(record) for record in records]
        if stored:
            with self.refusals():
                tx.execute(self._insert, stored)
        return [self.record(list(self.columns), list(row.values())) for row in stored]

    def update(self, tx: Connection, where: Condition, values: Mapping[str, Any]) -> int:
        """Stores prepared values, and returns the number of rows. Raises UNIQUE_VIOLATION."""
        with self.refusals():
            return tx.execute(
                self.table.update().where(where).values(self.encoded(values) or {ID: self.columns[ID]})
            ).rowcount

    def delete(self, tx: Connection, where: Condition) -> int:
        return tx.execute(self.table.delete().where(where)).rowcount

    def encoded(self, values: Mapping[str, Any]) -> Document:
        """Prepared values as they are stored, by column."""
        fields = self.definition.fields
        return {
            self.columns[name].name: encoded(fields[name], hidden(fields[name], value, self._cipher))
            for name, value in values.items()
        }

    def _number(self, tx: Connection, record: Document, now: int) -> None:
        organization_id = record[ORGANIZATION] if self.definition.walled else None
        for field in self._autonumbers:
            assert field.autonumber
            field_id = self.layout.columns[field.name].field_id
            if record[field.name] is None:
                number = counters.draw(tx, field, field_id, organization_id, field.autonumber.series(record, now))
                record[field.name] = field.autonumber.render(number, record, now)
            else:
                counters.pass_by(tx, field, field_id, [(organization_id, record[field.name])])

    @contextmanager
    def refusals(self) -> Iterator[None]:
        name = self.definition.name
        try:
            with refusing_wide_rows(Reason.VALIDATION_FAILED):
                yield
        except sa.exc.IntegrityError as error:
            fields = self._collided(error.orig)
            message = f"Another {quoted(name)} record has the same {fields}. Use another value."
            raise TenonError(Reason.UNIQUE_VIOLATION, message, object=name, field=fields) from None

    def _collided(self, error: Any) -> str:
        """PostgreSQL names the index, and SQLite its columns."""
        for name, index in ddl.indexes_of(self.definition, self.layout.table_id, self.layout.columns).items():
            listed = ", ".join(f"{self.layout.physical}.{column}" for column in index.columns)
            if error.diag.constraint_name == name if hasattr(error, "diag") else str(error).endswith(f": {listed}"):
                return index.label
        return ID


@contextmanager
def refusing_wide_rows(reason: Reason) -> Iterator[None]:
    """An object's live fields always fit a PostgreSQL row, but its retired ones take room too."""
    try:
        yield
    except Exception as error:
        if getattr(getattr(error, "orig", error), "sqlstate", None) != _POSTGRES_LIMIT_EXCEEDED:
            raise
        message = "A record would be wider than a PostgreSQL row can be. Purge its object's retired fields."
        raise TenonError(reason, message) from None
