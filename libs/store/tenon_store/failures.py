"""What a database's error means to the caller."""

import logging

from tenon_model.errors import OUTCOME_UNKNOWN, Reason, TenonError
from tenon_store.backends.base.errors import Errors, Failure
from tenon_store.deadlines import past_deadline

log = logging.getLogger(__name__)

_LOCK_TABLE_SIZE = "max_locks_per_transaction"


def incomplete() -> TenonError:
    """For a table, or a row, that every running Tenon has."""
    message = "The database lacks some of Tenon's tables or rows. If it is being restored, try again afterwards."
    return TenonError(Reason.SERVICE_UNAVAILABLE, message)


def row_too_wide(reason: Reason) -> TenonError:
    """An object's live fields always fit a PostgreSQL row, but its retired ones take room too."""
    message = "A record would be wider than a PostgreSQL row can be. Purge its object's retired fields."
    return TenonError(reason, message)


def translated(error: Exception, errors: Errors, *, committing: bool = False) -> Exception:
    """Outages become refusals that quote no SQL. Anything else is a fault of ours, and stays as it is."""
    failure = errors.classify(error)
    if failure is Failure.DISK_FULL:
        log.error("The database's disk is full: %s", errors.summary(error))
        unknown = committing and errors.commit_survives_full_disk
        outcome = OUTCOME_UNKNOWN if unknown else "Try again once there is room."
        return TenonError(Reason.STORAGE_FULL, f"The database's disk is full. {outcome}")
    if failure is Failure.LOCK_TABLE_FULL:
        log.error("PostgreSQL's lock table is full. Raise its %s.", _LOCK_TABLE_SIZE)
        message = f"PostgreSQL's lock table is full, so nothing was stored. The operator must raise {_LOCK_TABLE_SIZE}."
        return TenonError(Reason.STORAGE_FULL, message)
    if failure is Failure.ROW_TOO_WIDE:  # its driver counts it among the outages, but another try would fail too
        log.warning("PostgreSQL refused a value: %s", errors.summary(error))
        return TenonError(Reason.INVALID_REQUEST, "A value is too large for PostgreSQL, so nothing was stored.")
    if failure is Failure.TIMED_OUT and not committing:
        return past_deadline()
    if errors.is_outage(error):
        log.warning("The database did not answer: %s", errors.summary(error))
        if committing:
            return TenonError(Reason.SERVICE_UNAVAILABLE, f"The database did not confirm the commit. {OUTCOME_UNKNOWN}")
        return TenonError(Reason.SERVICE_UNAVAILABLE, "The database is unavailable or busy. Try again.")
    return error
