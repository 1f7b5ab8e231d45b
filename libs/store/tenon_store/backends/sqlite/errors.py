"""What SQLite's result codes mean."""

import sqlite3
from collections.abc import Sequence

import sqlalchemy as sa

from tenon_store.backends.base.errors import Errors, Failure, unwrapped

_BY_CODE = {
    sqlite3.SQLITE_CONSTRAINT_UNIQUE: Failure.UNIQUE_VIOLATION,
    sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY: Failure.UNIQUE_VIOLATION,
    sqlite3.SQLITE_CONSTRAINT: Failure.BAD_DATA,
    sqlite3.SQLITE_MISMATCH: Failure.BAD_DATA,
    sqlite3.SQLITE_TOOBIG: Failure.BAD_DATA,
    sqlite3.SQLITE_INTERRUPT: Failure.TIMED_OUT,
    sqlite3.SQLITE_FULL: Failure.DISK_FULL,
    sqlite3.SQLITE_CORRUPT: Failure.CORRUPT,
    sqlite3.SQLITE_NOTADB: Failure.CORRUPT,
}
# These all have the code SQLITE_ERROR.
_BY_MESSAGE = {
    "no such table": Failure.UNDEFINED_TABLE,
    "no such column": Failure.UNDEFINED_COLUMN,
    "parser stack overflow": Failure.TOO_COMPLEX,
    "Expression tree is too large": Failure.TOO_COMPLEX,
    "too many SQL variables": Failure.TOO_COMPLEX,
}
_OUTAGES = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN}


class SqliteErrors(Errors):
    """Reads the errors of `sqlite3`."""

    raised = (sqlite3.Error, sa.exc.SQLAlchemyError)
    commit_survives_full_disk = False

    def classify(self, error: BaseException) -> Failure | None:
        if primary_code(error) == sqlite3.SQLITE_ERROR:
            message = self.summary(error)
            return next((failure for start, failure in _BY_MESSAGE.items() if message.startswith(start)), None)
        return _BY_CODE.get(_extended_code(error)) or _BY_CODE.get(primary_code(error))

    def is_outage(self, error: BaseException) -> bool:
        return primary_code(error) in _OUTAGES

    def violates(self, error: BaseException, table: str, index: str, columns: Sequence[str]) -> bool:
        """SQLite names the index's columns."""
        listed = ", ".join(f"{table}.{column}" for column in columns)
        return self.classify(error) is Failure.UNIQUE_VIOLATION and self.summary(error).endswith(f": {listed}")


def primary_code(error: BaseException) -> int:
    return _extended_code(error) & 0xFF


def _extended_code(error: BaseException) -> int:
    return getattr(unwrapped(error), "sqlite_errorcode", sqlite3.SQLITE_OK)
