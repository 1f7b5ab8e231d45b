"""Column types and indexes of Tenon's own tables that SQLAlchemy must be told separately for each database."""

from typing import Final

import sqlalchemy as sa

SERIAL: Final = sa.BigInteger().with_variant(sa.Integer, "sqlite")
"""Of a primary key that numbers itself. SQLite does that only for an INTEGER, which has 64 bits there."""
CODE_POINT_TEXT: Final = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
"""Text that sorts by code point, whatever the database's locale."""


def partial_index(name: str, *columns: str, where: str | sa.ColumnElement[bool], unique: bool = False) -> sa.Index:
    condition = sa.text(where) if isinstance(where, str) else where
    index = sa.Index(name, *columns, unique=unique)

    @sa.event.listens_for(index, "before_create")
    def restrict(_index: sa.Index, tx: sa.Connection, **_: object) -> None:
        """Only then, since to name a database's option is to import its dialect."""
        index.dialect_options[tx.dialect.name]["where"] = condition

    return index
