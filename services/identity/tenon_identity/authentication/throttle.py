"""Slows the guessing of passwords, without letting a guesser keep the account's holder out.

An attempt's *source* is the network addresses that it passed, nearest first. Each hop vouches only for the next, so a
guesser can make up those beyond their own address, but no others. All that they can make up shares an allowance, which
is smaller than the one that they share with other people.

It goes by email address, so it treats one without an account like any other.
"""

import math
from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_identity.authentication.credentials import digest
from tenon_identity.tables import failures, sources
from tenon_model import clock
from tenon_model.admission.requesters import networks
from tenon_model.emails import normalize_email
from tenon_model.errors import Reason, TenonError

_FREE_ATTEMPTS = 5
_FIRST_WAIT = 15_000
_LONGEST_WAIT = 15 * 60_000
_MEMORY = 60 * 60_000
_CLOCK_SKEW = 5_000
"""Between replicas. A failure that is dated further ahead was counted by a wrong clock, and keeps nobody waiting."""
_FAMILIAR_FOR = 90 * 24 * 60 * 60_000
_SHARED_ALLOWANCES = (100, 50, 30)
"""Failures within `_MEMORY`: of all sources, of those with the same first hop, and of those with the same first two.
The waits keep one source to 13."""


def source_of(hops: Sequence[str]) -> str:
    return " ".join(networks(hops))


def admit(tx: Connection, email: str, source: str) -> None:
    """Refuses while the source must wait."""
    now = clock.now()
    in_memory = (failures.c.failed_at > now - _MEMORY) & (failures.c.failed_at <= now + _CLOCK_SKEW)
    recent = failures.select().where(failures.c.digest == _key(email), in_memory)
    failed = tx.execute(recent.order_by(failures.c.failed_at.desc())).all()
    own = [each.failed_at for each in failed if each.source == source]
    until = 0
    if len(own) >= _FREE_ATTEMPTS:
        until = own[0] + min(_FIRST_WAIT << (len(own) - _FREE_ATTEMPTS), _LONGEST_WAIT)
    if failed and not _is_familiar(tx, email, source):
        for length, allowance in enumerate(_SHARED_ALLOWANCES):
            shared = [each.failed_at for each in failed if each.source.split()[:length] == source.split()[:length]]
            if len(shared) >= allowance:
                until = max(until, shared[allowance - 1] + _MEMORY)
    if until > now:
        seconds = math.ceil((until - now) / 1000)
        message = f"Too many wrong passwords for this address. Try again in {seconds} seconds."
        raise TenonError(Reason.TOO_MANY_REQUESTS, message, retryAfterSeconds=seconds)


def settle(tx: Connection, email: str, source: str, *, right: bool) -> None:
    """Counts an attempt. It admits again, so that guesses sent side by side get no more verdicts than those in turn."""
    admit(tx, email, source)
    now, attempt = clock.now(), {"digest": _key(email), "source": source}
    if right:
        for table in (failures, sources):
            tx.execute(table.delete().filter_by(**attempt))
        tx.execute(sources.delete().where(sources.c.signed_in_at <= now - _FAMILIAR_FOR))
        tx.execute(sources.insert(), attempt | {"signed_in_at": now})
    else:
        tx.execute(failures.delete().where(failures.c.failed_at <= now - _MEMORY))
        tx.execute(failures.insert(), attempt | {"failed_at": now})


def forget(tx: Connection, email: str, *, but: str | None = None) -> None:
    """For a new password: the sources that knew the old one have no head start at guessing it."""
    for table in (failures, sources):
        tx.execute(table.delete().where(table.c.digest == _key(email), table.c.source.is_distinct_from(but)))


def _key(email: str) -> str:
    return digest(normalize_email(email))


def _is_familiar(tx: Connection, email: str, source: str) -> bool:
    signed_in_at = tx.scalar(sa.select(sources.c.signed_in_at).filter_by(digest=_key(email), source=source))
    return signed_in_at is not None and signed_in_at > clock.now() - _FAMILIAR_FOR
