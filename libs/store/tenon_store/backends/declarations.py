"""Column types and indexes of Tenon's own tables that SQLAlchemy must be told separately for each database."""

from typing import Final

import sqlalchemy as sa

SERIAL: Final = sa.BigInteger().with_variant(sa.Integer, "sqlite")
"""Of a primary key that numbers itself. SQLite does that only for an INTEGER, which has 64 bits there."""
CODE_POINT_TEXT: Final = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
"""Text that sorts by code point, whatever the database's locale."""


def partial_index(name: str, *columns: str, where: str | sa.ColumnElement[bool], unique: bool = False) -> sa.Index:
    condition = sa.text(where) if isinstance(where, str) else where
    return sa.Index(name, *columns, unique=unique, sqlite_where=condition, postgresql_where=condition)
