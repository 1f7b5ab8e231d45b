"""What PostgreSQL's SQLSTATEs mean."""

from collections.abc import Sequence

import psycopg
import sqlalchemy as sa
from psycopg import errors

from tenon_store.backends.base.errors import Errors, Failure, unwrapped

# The first that fits counts.
_FAILURES: dict[type[psycopg.Error], Failure] = {
    errors.UniqueViolation: Failure.UNIQUE_VIOLATION,
    errors.IntegrityError: Failure.BAD_DATA,
    errors.DataError: Failure.BAD_DATA,
    errors.ProgramLimitExceeded: Failure.ROW_TOO_WIDE,
    errors.TooManyArguments: Failure.TOO_COMPLEX,
    errors.StatementTooComplex: Failure.TOO_COMPLEX,
    errors.QueryCanceled: Failure.TIMED_OUT,
    errors.DeadlockDetected: Failure.DEADLOCK,
    errors.UndefinedTable: Failure.UNDEFINED_TABLE,
    errors.UndefinedColumn: Failure.UNDEFINED_COLUMN,
    errors.InsufficientPrivilege: Failure.PERMISSION_DENIED,
    errors.DiskFull: Failure.DISK_FULL,
}
_WRAPAROUND_GUARDS = ("GetNewTransactionId", "GetNewMultiXactId")
"""They refuse every write until the operator vacuums, with the SQLSTATE of a value that is too large."""


class PostgresErrors(Errors):
    """Reads the errors of psycopg."""

    raised = (psycopg.Error, sa.exc.SQLAlchemyError)
    commit_survives_full_disk = True

    def classify(self, error: BaseException) -> Failure | None:
        cause = unwrapped(error)
        # Its SQLSTATE is that of any lack of memory. The hint names the setting, in every language.
        if isinstance(cause, psycopg.OperationalError) and "max_locks_per_transaction" in str(cause):
            return Failure.LOCK_TABLE_FULL
        if isinstance(cause, errors.ProgramLimitExceeded) and cause.diag.source_function in _WRAPAROUND_GUARDS:
            return None
        return next((failure for kind, failure in _FAILURES.items() if isinstance(cause, kind)), None)

    def is_outage(self, error: BaseException) -> bool:
        return isinstance(unwrapped(error), psycopg.OperationalError | errors.IdleInTransactionSessionTimeout)

    def violates(self, error: BaseException, table: str, index: str, columns: Sequence[str]) -> bool:
        cause = unwrapped(error)
        return isinstance(cause, errors.UniqueViolation) and cause.diag.constraint_name == index
