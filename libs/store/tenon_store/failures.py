"""What a database's error means to the caller."""

import logging
import sqlite3
from typing import Any

from tenon_model.errors import OUTCOME_UNKNOWN, Reason, TenonError

log = logging.getLogger(__name__)

_SQLITE_BUSY = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN}
_POSTGRES_DISK_FULL, _POSTGRES_IDLE_TOO_LONG = "53100", "25P03"
_LOCK_TABLE_SIZE = "max_locks_per_transaction"


def incomplete() -> TenonError:
    """For a table, or a row, that every running Tenon has."""
    message = "The database lacks some of Tenon's tables or rows. If it is being restored, try again afterwards."
    return TenonError(Reason.SERVICE_UNAVAILABLE, message)


def translated(error: Exception, driver: Any, *, committing: bool = False) -> Exception:
    """Outages become refusals that quote no SQL. Anything else is a fault of ours, and stays as it is."""
    cause = getattr(error, "orig", error)
    is_sqlite, summary = isinstance(cause, sqlite3.Error), str(cause).partition("\n")[0]  # later lines quote rows
    sqlite_code, state = getattr(cause, "sqlite_errorcode", 0) & 0xFF, getattr(cause, "sqlstate", None)
    if sqlite_code == sqlite3.SQLITE_FULL or state == _POSTGRES_DISK_FULL:
        log.error("The database's disk is full: %s", summary)
        outcome = OUTCOME_UNKNOWN if committing and not is_sqlite else "Try again once there is room."
        return TenonError(Reason.STORAGE_FULL, f"The database's disk is full. {outcome}")
    # Its SQLSTATE is that of any lack of memory. The hint names the setting, in every language.
    if not is_sqlite and isinstance(cause, driver.OperationalError) and _LOCK_TABLE_SIZE in str(cause):
        log.error("PostgreSQL's lock table is full. Raise its %s.", _LOCK_TABLE_SIZE)
        message = f"PostgreSQL's lock table is full, so nothing was stored. The operator must raise {_LOCK_TABLE_SIZE}."
        return TenonError(Reason.STORAGE_FULL, message)
    outage = sqlite_code in _SQLITE_BUSY if is_sqlite else isinstance(cause, driver.OperationalError)
    if outage or state == _POSTGRES_IDLE_TOO_LONG:
        log.warning("The database did not answer: %s", summary)
        if committing:
            return TenonError(Reason.SERVICE_UNAVAILABLE, f"The database did not confirm the commit. {OUTCOME_UNKNOWN}")
        return TenonError(Reason.SERVICE_UNAVAILABLE, "The database is unavailable or busy. Try again.")
    return error
