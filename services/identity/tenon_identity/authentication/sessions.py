"""Signing in, and the sessions that come of it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.authentication import credentials, expiry, throttle, users
from tenon_identity.organizations import states
from tenon_identity.store import Row, changing, insert, new_id
from tenon_identity.tables import members, sessions
from tenon_model import clock, limits
from tenon_model.errors import Reason, TenonError
from tenon_store.database import Database

_RECENT_MINUTES = 15


@contextmanager
def proving(
    database: Database, email: str, password: str, source: str, wrong: TenonError
) -> Iterator[tuple[Connection, Row]]:
    """A change that only the account's password admits. Any other password is counted, and refused with `wrong`."""
    with database.read() as tx:
        throttle.admit(tx, email, source)
        user = users.named(tx, email)
    checked_hash = user.password_hash if user else None
    matched = credentials.matches(checked_hash, password)
    with changing(database) as tx:
        user = users.named(tx, email)  # the password may have been reset while it was being checked
        right = matched and user is not None and user.password_hash == checked_hash
        throttle.settle(tx, email, source, right=right)
        if user and right:
            yield tx, user
            return
        audit.record_failed_sign_in(tx, user.id if user else None)
    raise wrong


def begin(tx: Connection, user_id: str) -> str:
    """The token of a new session, which claims the active organization that the user joined first."""
    users.require_unbarred(users.get(tx, user_id))
    own = (members.c.user_id == user_id) & ~members.c.suspended
    is_stopped = ~states.is_active(members.c.organization_id)
    joined = sa.select(members.c.organization_id).where(own).order_by(is_stopped, members.c.created_at)
    token, now, claim = credentials.new_token(), clock.now(), tx.scalar(joined.limit(1))
    tx.execute(sessions.delete().where(sessions.c.expires_at <= now))
    expiry.cap(tx)
    newest_first = sa.select(sessions.c.id).filter_by(user_id=user_id).order_by(sessions.c.created_at.desc())
    tx.execute(sessions.delete().where(sessions.c.id.in_(newest_first.offset(limits.SESSIONS - 1))))
    session = insert(
        tx,
        sessions,
        id=new_id("ses"),
        digest=credentials.digest(token),
        user_id=user_id,
        organization_id=claim,
        created_at=now,
        expires_at=now + expiry.SESSION_LIFETIME,
    )
    audit.record(tx, AuditAction.SIGNED_IN, user_id, user_id, claim, sessionId=session.id)
    return token


def current(tx: Connection, caller: Caller) -> Row:
    """The caller's session, for what only a person may do. It is read again, as it may have ended since the gate."""
    if caller.api_key_id:
        raise TenonError(Reason.FORBIDDEN, "An API key may not do this. Sign in, and send the session's token.")
    session = tx.execute(sessions.select().where(sessions.c.id == caller.session_id)).first()
    if session is None:
        raise TenonError(Reason.UNAUTHENTICATED, "This session has ended. Sign in again.")
    return session


def require_recent(tx: Connection, caller: Caller) -> None:
    """For what would let the thief of a session keep the account."""
    if current(tx, caller).created_at < clock.now() - _RECENT_MINUTES * 60_000:
        message = f"This needs a session that began in the last {_RECENT_MINUTES} minutes. Sign in again."
        raise TenonError(Reason.FORBIDDEN, message)


def describe(database: Database, caller: Caller) -> tuple[Row, Row]:
    """The caller's account and session."""
    with database.read() as tx:
        return users.get(tx, caller.user_id), current(tx, caller)


def activate(tx: Connection, caller: Caller, organization_id: str | None) -> None:
    tx.execute(sessions.update().where(sessions.c.id == current(tx, caller).id).values(organization_id=organization_id))


def list_own(database: Database, caller: Caller) -> Sequence[Row]:
    live = sessions.select().where(sessions.c.user_id == caller.user_id, sessions.c.expires_at > clock.now())
    with database.read() as tx:
        current(tx, caller)
        return tx.execute(live.order_by(sessions.c.created_at.desc()).limit(limits.PAGE_SIZE)).all()


def revoke(database: Database, caller: Caller, handle_or_token: str) -> None:
    named = (sessions.c.id == handle_or_token) | (sessions.c.digest == credentials.digest(handle_or_token))
    with changing(database) as tx:
        current(tx, caller)
        if not tx.execute(sessions.delete().where(sessions.c.user_id == caller.user_id, named)).rowcount:
            raise TenonError(Reason.RESOURCE_NOT_FOUND, "You have no such session. Send the `token` of a listed one.")


def revoke_all(database: Database, caller: Caller, *, keep_current: bool) -> None:
    with changing(database) as tx:
        session = current(tx, caller)
        end_all(tx, caller.user_id, but=session.id if keep_current else "")


def end_all(tx: Connection, user_id: str, *, but: str = "") -> None:
    tx.execute(sessions.delete().where(sessions.c.user_id == user_id, sessions.c.id != but))
