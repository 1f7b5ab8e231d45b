"""Slows the guessing of passwords. It counts by address, so it treats one without an account like any other."""

import math

from sqlalchemy.engine import Connection

from tenon_identity.credentials import digest
from tenon_identity.tables import failures
from tenon_model import clock
from tenon_model.errors import Reason, TenonError

_FREE_ATTEMPTS = 5
_FIRST_WAIT = 15_000
_LONGEST_WAIT = 15 * 60_000
_MEMORY = 60 * 60_000


def admit(tx: Connection, email: str) -> int:
    """Refuses while the address must wait. Otherwise says how often it has failed lately."""
    now = clock.now()
    recent = failures.select().where(failures.c.digest == digest(email), failures.c.failed_at > now - _MEMORY)
    row = tx.execute(recent).first()
    if row is None:
        return 0
    if row.attempts >= _FREE_ATTEMPTS:
        left = row.failed_at + min(_FIRST_WAIT << (row.attempts - _FREE_ATTEMPTS), _LONGEST_WAIT) - now
        if left > 0:
            message = f"Too many wrong passwords for this address. Try again in {math.ceil(left / 1000)} seconds."
            raise TenonError(Reason.TOO_MANY_REQUESTS, message)
    return int(row.attempts)


def settle(tx: Connection, email: str, *, right: bool) -> None:
    """Counts an attempt. It admits again, so that guesses sent side by side get no more verdicts than those in turn."""
    attempts, now = admit(tx, email), clock.now()
    forget(tx, email)
    if not right:
        tx.execute(failures.delete().where(failures.c.failed_at <= now - _MEMORY))
        tx.execute(failures.insert(), {"digest": digest(email), "attempts": attempts + 1, "failed_at": now})


def forget(tx: Connection, email: str) -> None:
    tx.execute(failures.delete().where(failures.c.digest == digest(email)))
