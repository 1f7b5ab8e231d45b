"""Second factors, and the last step of every sign-in, which asks for one."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.authentication import sessions, tokens, totp, users
from tenon_identity.authentication.tokens import Purpose
from tenon_identity.store import Row, changing
from tenon_identity.tables import factors
from tenon_model import clock
from tenon_model.errors import Reason, TenonError
from tenon_store.cipher import Cipher, WrongKeyError
from tenon_store.database import Database

_FREE_ATTEMPTS = 5
_FIRST_WAIT, _LONGEST_WAIT = 15_000, 60 * 60_000
_CLOCK_SKEW = 5_000


class SignIn(msgspec.Struct, frozen=True):
    """How far a sign-in has come: to a session's token, or to a challenge that a code must answer."""

    user: Row
    token: str = ""
    challenge: str = ""


def admit(tx: Connection, user: Row) -> SignIn:
    """For a user who has shown a first factor, of whatever kind."""
    users.require_unbarred(user)
    if user.two_factor_enabled:
        return SignIn(user, challenge=tokens.issue(tx, Purpose.SECOND_FACTOR, user))
    return SignIn(user, sessions.begin(tx, user.id))


def sign_in(database: Database, email: str, password: str, source: str) -> SignIn:
    wrong = TenonError(Reason.INVALID_EMAIL_OR_PASSWORD, "The email address or the password is wrong.")
    with sessions.proving(database, email, password, source, wrong) as (tx, user):
        return admit(tx, user)


def enroll(database: Database, cipher: Cipher, caller: Caller, password: str, source: str) -> tuple[str, list[str]]:
    """The secret and the backup codes. Neither counts until a code has shown that the app has the secret."""
    with _reauthenticated(database, caller, password, source) as (tx, user):
        if user.two_factor_enabled:
            raise TenonError(Reason.RESOURCE_CONFLICT, "You have a second factor. To replace it, disable it first.")
        secret = totp.new_secret()
        tx.execute(factors.delete().filter_by(user_id=user.id))
        tx.execute(factors.insert(), {"user_id": user.id, "secret": cipher.seal(secret), "last_step": 0, "failures": 0})
        return secret, _renew_backup_codes(tx, user.id)


def verify(database: Database, cipher: Cipher, caller: Caller, challenge: str, code: str, *, backup: bool) -> SignIn:
    """Finishes the challenge's sign-in or, without a live challenge, the caller's enrolment."""
    with database.read() as tx:  # a stranger takes no lock
        _awaited(tx, caller, challenge, backup=backup)
    with changing(database) as tx:
        user, factor, found = _awaited(tx, caller, challenge, backup=backup)
        if _use_backup_code(tx, factor, code) if backup else _use_code(tx, cipher, factor, code):
            if found:
                tokens.use(tx, found)
                return SignIn(user, sessions.begin(tx, user.id))
            sessions.end_all(tx, user.id, but=caller.session_id)
            audit.record(tx, AuditAction.TWO_FACTOR_ENABLED, user.id, user.id)
            return SignIn(users.update(tx, user.id, two_factor_enabled=True))
        _update(tx, user.id, failures=factor.failures + 1, failed_at=clock.now())
        audit.record_failed_sign_in(tx, user.id)
    raise TenonError(Reason.INVALID_CODE, "The code is wrong, or has been used. Give the next one, or a backup code.")


def renew_backup_codes(database: Database, caller: Caller, password: str, source: str) -> list[str]:
    with _reauthenticated(database, caller, password, source) as (tx, user):
        if not user.two_factor_enabled:
            raise TenonError(Reason.RESOURCE_NOT_FOUND, "You have no second factor. Enable one first.")
        audit.record(tx, AuditAction.BACKUP_CODES_RENEWED, user.id, user.id)
        return _renew_backup_codes(tx, user.id)


def disable(database: Database, caller: Caller, password: str, source: str) -> None:
    with _reauthenticated(database, caller, password, source) as (tx, user):
        remove(tx, user.id, user)


def remove_lost(database: Database, caller: Caller, user_id: str) -> None:
    with changing(database) as tx:
        sessions.current(tx, caller)
        if user_id == caller.user_id:
            raise TenonError(Reason.FORBIDDEN, "Your own second factor needs your password. Disable it instead.")
        remove(tx, caller.user_id, users.get(tx, user_id))
        sessions.end_all(tx, user_id)  # the lost device may have one


def remove(tx: Connection, actor_id: str | None, user: Row) -> None:
    tx.execute(factors.delete().filter_by(user_id=user.id))
    if user.two_factor_enabled:
        users.update(tx, user.id, two_factor_enabled=False)
        audit.record(tx, AuditAction.TWO_FACTOR_REMOVED, actor_id, user.id)


@contextmanager
def _reauthenticated(
    database: Database, caller: Caller, password: str, source: str
) -> Iterator[tuple[Connection, Row]]:
    with database.read() as tx:  # a key may not even test a guess
        sessions.current(tx, caller)
        has_password = bool(users.get(tx, caller.user_id).password_hash)
    if has_password:
        wrong = TenonError(Reason.INVALID_PASSWORD, "`password` is wrong, so nothing is changed.")
        with sessions.proving(database, caller.email, password, source, wrong) as (tx, user):
            sessions.current(tx, caller)
            yield tx, user
    else:
        with changing(database) as tx:
            sessions.require_recent(tx, caller)
            yield tx, users.get(tx, caller.user_id)


def _awaited(tx: Connection, caller: Caller, challenge: str, *, backup: bool) -> tuple[Row, Row, Row | None]:
    """Whose code is due, their factor, and the challenge unless they are enrolling."""
    found = tokens.find(tx, Purpose.SECOND_FACTOR, challenge)
    user = tokens.holder(tx, found)
    if user is None and caller.session_id and not backup:
        found, user = None, users.get(tx, sessions.current(tx, caller).user_id)
    factor = tx.execute(factors.select().filter_by(user_id=user.id)).first() if user else None
    if user is None or factor is None or users.is_barred(user) or user.two_factor_enabled != (found is not None):
        raise TenonError(Reason.INVALID_TOKEN, "No sign-in or enrolment is waiting for a code. Begin it again.")
    _throttle(factor)
    return user, factor, found


def _throttle(factor: Row) -> None:
    """By account, since only someone who has the first factor gets this far."""
    now = clock.now()
    if factor.failures >= _FREE_ATTEMPTS and factor.failed_at <= now + _CLOCK_SKEW:
        wait = min(_FIRST_WAIT << (factor.failures - _FREE_ATTEMPTS), _LONGEST_WAIT)
        if (seconds := math.ceil((factor.failed_at + wait - now) / 1000)) > 0:
            message = f"Too many wrong codes for this account. Try again in {seconds} seconds."
            raise TenonError(Reason.TOO_MANY_REQUESTS, message, retryAfterSeconds=seconds)


def _use_code(tx: Connection, cipher: Cipher, factor: Row, code: str) -> bool:
    try:
        secret = cipher.unseal(factor.secret)
    except WrongKeyError:
        message = "This factor was set up under another secret key than the restored backup's, so no code of it fits."
        raise TenonError(Reason.INVALID_CODE, f"{message} Give a backup code, and set the factor up again.") from None
    if step := totp.step_of(secret, code, after=factor.last_step):
        _update(tx, factor.user_id, last_step=step, failures=0)
    return step is not None


def _use_backup_code(tx: Connection, factor: Row, code: str) -> bool:
    unused, given = set(factor.backup_codes.split()), totp.backup_digest(factor.user_id, code)
    if given in unused:
        _update(tx, factor.user_id, backup_codes=" ".join(unused - {given}), failures=0)
        audit.record(tx, AuditAction.BACKUP_CODE_USED, factor.user_id, factor.user_id, left=len(unused) - 1)
    return given in unused


def _renew_backup_codes(tx: Connection, user_id: str) -> list[str]:
    codes = totp.new_backup_codes()
    _update(tx, user_id, backup_codes=" ".join(totp.backup_digest(user_id, code) for code in codes))
    return codes


def _update(tx: Connection, user_id: str, **values: object) -> None:
    tx.execute(factors.update().filter_by(user_id=user_id).values(**values))
