"""How accounts come to be, and what their holders may change."""

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import RUNG_PLATFORM_ADMIN, Caller
from tenon_identity import tables, texts
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.authentication import credentials, sessions, throttle, users
from tenon_identity.authentication.users import Origin
from tenon_identity.organizations import authority, invitations, memberships, quotas
from tenon_identity.organizations.roles import Role
from tenon_identity.store import Row, changing
from tenon_model import clock, limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.tenancy import Posture
from tenon_store.database import Database


def any_exist(database: Database) -> bool:
    with database.read() as tx:
        return tx.scalar(sa.select(tables.users.c.id).limit(1)) is not None


def sign_up(
    database: Database, email: str, password: str, name: str, image: str, invitation_id: str
) -> tuple[str, Row]:
    """The token and the user."""
    email, name, portrait = texts.email(email), texts.name(name), texts.image("image", image)
    with database.read() as tx:  # a stranger costs no hash
        _invitation(tx, email, invitation_id)
    password_hash = credentials.hash_new_password(password)
    with changing(database) as tx:
        invitation = _invitation(tx, email, invitation_id)
        if invitation.mailed:
            users.reclaim_address(tx, None, email)
        quotas.admit_account(tx, invitation.organization_id)
        sponsor_id = quotas.sponsor_of_invitee(users.get(tx, invitation.inviter_id))
        more = {"invited_to": invitation.organization_id, "sponsor_id": sponsor_id, "image": portrait}
        more["proved_at"] = clock.now() if invitation.mailed else None
        user = users.create(tx, None, email, name, password_hash, Origin.INVITATION, **more)
        return sessions.begin(tx, user.id), user


def create_user(
    database: Database, caller: Caller, email: str, password: str, name: str, *, must_change_password: bool
) -> tuple[Row, Row | None, Row | None]:
    """The user; without a wall, their membership; and the unproved account that gave up the address, if one did."""
    authority.require_operator_under_a_wall(caller, "create users")
    email = texts.email(email)
    name, password_hash = texts.name(name or email), credentials.hash_new_password(password)
    with changing(database) as tx:
        sessions.current(tx, caller)  # a key that could choose a password could outgrow its organization and expiry
        displaced = users.reclaim_address(tx, caller.user_id, email) if caller.rung == RUNG_PLATFORM_ADMIN else None
        more = {"must_change_password": must_change_password}
        user = users.create(tx, caller.user_id, email, name, password_hash, Origin.ADMINISTRATOR, **more)
        if Posture(caller.posture).walled:
            return user, None, displaced
        return user, memberships.add(tx, caller.user_id, caller.tenant_id, user, Role.MEMBER), displaced


def update(database: Database, caller: Caller, changes: Document) -> None:
    with changing(database) as tx:
        sessions.current(tx, caller)
        users.update(tx, caller.user_id, **{key: _profile_value(key, value) for key, value in changes.items()})


def change_password(
    database: Database, caller: Caller, current: str, new: str, source: str, *, end_other_sessions: bool
) -> Row:
    with database.read() as tx:  # a key may not even test a guess
        sessions.current(tx, caller)
    password_hash = credentials.hash_new_password(new)
    wrong = TenonError(Reason.INVALID_PASSWORD, "`currentPassword` is wrong, so the password is unchanged.")
    with sessions.proving(database, caller.email, current, source, wrong) as (tx, user):
        throttle.forget(tx, user.email, but=source)
        if user.must_change_password and credentials.same(new, current):
            raise TenonError(Reason.VALIDATION_ERROR, "Someone else knows this password. Choose a different one.")
        if end_other_sessions or user.must_change_password:  # whoever chose it may have signed in with it
            sessions.end_all(tx, user.id, but=caller.session_id)
        audit.record(tx, AuditAction.PASSWORD_CHANGED, user.id, user.id)
        return users.update(tx, user.id, password_hash=password_hash, must_change_password=False)


def set_initial_password(database: Database, caller: Caller, password: str) -> None:
    password_hash = credentials.hash_new_password(password)
    with changing(database) as tx:
        sessions.require_recent(tx, caller)
        if users.get(tx, caller.user_id).password_hash:
            raise TenonError(Reason.RESOURCE_CONFLICT, "You have a password. Use `change-password`.")
        users.update(tx, caller.user_id, password_hash=password_hash)
        audit.record(tx, AuditAction.PASSWORD_CHANGED, caller.user_id, caller.user_id)


def _invitation(tx: Connection, email: str, invitation_id: str) -> Row:
    """The refusal does not tell whether the address was invited."""
    invitation, by_link = invitations.presented(tx, invitation_id)
    if invitation is None or invitation.email != email:
        message = (
            "Signing up needs `invitationId`, the id of a pending invitation for this address. "
            "Ask an organization's owner for one."
        )
        raise TenonError(Reason.SELF_REGISTRATION_CLOSED, message)
    if invitation.mailed and not by_link:  # the inviter has this id too
        message = "This invitation was mailed. Sign up with the link in that mail, or the id at the link's end."
        raise TenonError(Reason.SELF_REGISTRATION_CLOSED, message)
    return invitation


def _profile_value(key: str, value: object) -> str | None:
    if key not in ("name", "image"):
        raise TenonError(Reason.INVALID_REQUEST, f"The body has the unknown key {quoted(key)}. It takes: name, image.")
    if key == "image" and value in (None, ""):
        return None
    if not isinstance(value, str) or "\0" in value or len(value) > limits.TEXT_LENGTH:
        message = f"`{key}` must be text of at most {limits.TEXT_LENGTH} characters, none of them NUL."
        raise TenonError(Reason.INVALID_REQUEST, message)
    return texts.name(value) if key == "name" else texts.image(key, value)
