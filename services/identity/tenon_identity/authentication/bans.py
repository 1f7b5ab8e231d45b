"""Bans. The resolver knows no banned user, so one holds wherever a caller is resolved."""

from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.authentication import sessions, users
from tenon_identity.organizations import authority
from tenon_identity.store import IdentityContext, Row, changing
from tenon_identity.tables import invitations, tokens
from tenon_model import clock
from tenon_model.emails import normalize_email
from tenon_model.errors import Reason, TenonError, quoted

FOR_GOOD = 2**63 - 1
_LONGEST_SECONDS = 100 * 365 * 86_400


def ban(context: IdentityContext, caller: Caller, user_id: str, reason: str, seconds: int | None) -> Row:
    authority.require_unconfined(caller, "ban a user")
    if seconds is not None and not 0 < seconds <= _LONGEST_SECONDS:
        message = "`banExpiresIn` is a number of seconds, from 1 up to 100 years. Leave it out for a lasting ban."
        raise TenonError(Reason.VALIDATION_ERROR, message)
    until = FOR_GOOD if seconds is None else clock.now() + 1000 * seconds
    with changing(context.database) as tx:
        require_no_operator(context, users.get(tx, user_id))
        details = {"reason": reason or None, "until": None if seconds is None else clock.iso(until)}
        audit.record(tx, AuditAction.USER_BANNED, caller.user_id, user_id, **details)
        end_access(tx, user_id)
        return users.update(tx, user_id, banned_until=until)


def unban(context: IdentityContext, caller: Caller, user_id: str) -> Row:
    authority.require_unconfined(caller, "lift a ban")
    with changing(context.database) as tx:
        if users.is_banned(users.get(tx, user_id)):
            audit.record(tx, AuditAction.USER_UNBANNED, caller.user_id, user_id)
        return users.update(tx, user_id, banned_until=None)


def end_access(tx: Connection, user_id: str) -> None:
    """With the id of an invitation that they made, they could come back under another address."""
    sessions.end_all(tx, user_id)
    tx.execute(tokens.delete().filter_by(user_id=user_id))
    tx.execute(invitations.update().filter_by(inviter_id=user_id, status="pending").values(status="canceled"))


def require_no_operator(context: IdentityContext, user: Row) -> None:
    if user.made_by_deployment and normalize_email(user.email) in context.operators:
        message = f"{quoted(user.email)} is an operator. Take the address off OS_PLATFORM_OWNER_EMAIL first."
        raise TenonError(Reason.PERMISSION_DENIED, message)
