"""Pieces of SQL, from the store."""

from pathlib import Path
from typing import Any

from tenon_store.backends import backend_at
from tenon_store.sql.fragments import FALSE, TRUE, Sql, all_of, any_of, bound, joined, negated, sql

__all__ = ["FALSE", "TRUE", "Dialect", "Sql", "all_of", "any_of", "bound", "joined", "negated", "sql"]


def Dialect(is_sqlite: bool) -> Any:  # noqa: N802
    return backend_at(Path() if is_sqlite else "").dialect
