"""All that differs between SQLite and PostgreSQL. `base` is the interface, and the other two implement it.

Code elsewhere asks a `Backend` to do the thing, and never asks which database it has.
"""

from functools import cache
from importlib import import_module
from pathlib import Path

from sqlalchemy.engine import Connection

from tenon_store.backends.base import Backend

__all__ = ["Backend", "backend_at", "backend_of"]

_PACKAGES = {"sqlite": "sqlite", "postgresql": "postgres"}
"""By SQLAlchemy's name for the database."""


def backend_of(tx: Connection) -> Backend:
    return _loaded(tx.dialect.name)


def backend_at(location: str | Path) -> Backend:
    """`location` is a PostgreSQL URL, or the path of a SQLite file."""
    return _loaded("sqlite" if isinstance(location, Path) else "postgresql")


@cache
def _loaded(name: str) -> Backend:
    """At its first use, so that a server on SQLite does not pay for PostgreSQL's driver."""
    backend: Backend = import_module(f"{__name__}.{_PACKAGES[name]}").BACKEND
    return backend
