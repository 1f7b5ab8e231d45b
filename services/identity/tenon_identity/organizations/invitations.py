"""Invitations. Unless one is mailed, whoever knows its id can take up its role."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_identity import tables, texts
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.authentication import expiry, sessions, tokens, users
from tenon_identity.grants import invited
from tenon_identity.mail import outbox
from tenon_identity.organizations import authority, memberships, quotas, states
from tenon_identity.organizations.roles import Role
from tenon_identity.paging import ListPage, Window
from tenon_identity.store import Row, changing, insert, new_id
from tenon_identity.tables import invitations
from tenon_model import clock, limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_store.database import Database


def invite(
    database: Database,
    caller: Caller,
    organization_id: str,
    email: str,
    role_name: str,
    granted: str | None = None,
    *,
    mailed: bool = False,
    replacing: str = "",
) -> Row:
    with changing(database) as tx:
        organization_id, own = authority.organization_and_role(tx, caller, organization_id)
        role = Role.named(role_name or Role.MEMBER)
        if role not in own.invites:
            raise authority.beyond_role(own, f"invite anyone as `{role}`")
        email, now = texts.email(email), clock.now()
        if memberships.find(tx, organization_id, (tables.users.c.email == email) & ~tables.members.c.suspended):
            raise TenonError(Reason.RESOURCE_CONFLICT, f"{quoted(email)} is already a member of this organization.")
        if earlier := _pending_for(tx, organization_id, email):
            if earlier.id != replacing or earlier.role not in own.invites:
                message = f"{quoted(email)} has a pending invitation. Cancel it, or replace it with `resend`."
                raise TenonError(Reason.RESOURCE_CONFLICT, message)
            _close(tx, caller, earlier, "canceled")
        quotas.admit_invitation(tx, organization_id)
        audit.record(tx, AuditAction.INVITATION_CREATED, caller.user_id, None, organization_id, email=email, role=role)
        invitation_id = new_id("inv")
        if mailed:
            outbox.admit(tx, outbox.Kind.INVITATION, email, caller.user_id)
            about = {"subject": invitation_id, "organization_id": organization_id}
            outbox.queue(tx, outbox.Kind.INVITATION, email, caller.user_id, **about)
        return insert(
            tx,
            invitations,
            id=invitation_id,
            mailed=mailed,
            organization_id=organization_id,
            email=email,
            role=role.value,
            status="pending",
            grants=granted,
            inviter_id=caller.user_id,
            created_at=now,
            expires_at=now + expiry.INVITATION_LIFETIME,
        )


def pending_for(database: Database, caller: Caller, organization_id: str, email: str) -> Row | None:
    """If it is one that the caller may list."""
    with database.read() as tx:
        organization_id, own = authority.organization_and_role(tx, caller, organization_id)
        found = _pending_for(tx, organization_id, texts.email(email))
        return found if found and found.role in own.invites else None


def _pending_for(tx: Connection, organization_id: str, email: str) -> Row | None:
    return find_pending(tx, invitations.c.organization_id == organization_id, invitations.c.email == email)


def list_of(database: Database, caller: Caller, organization_id: str, window: Window) -> ListPage[Row]:
    with database.read() as tx:
        organization_id, own = authority.organization_and_role(tx, caller, organization_id)
        if not own.invites:
            raise authority.beyond_role(own, "list invitations")
        return visible_to(tx, organization_id, own, window)


def visible_to(tx: Connection, organization_id: str, own: Role, window: Window) -> ListPage[Row]:
    """Only those that the role could have made: with any other id, its holder could sign up into a higher role."""
    visible = invitations.select().where(
        invitations.c.organization_id == organization_id, invitations.c.role.in_([role.value for role in own.invites])
    )
    return window.of_rows(tx, visible.order_by(invitations.c.created_at.desc(), invitations.c.id))


def accept(database: Database, caller: Caller, invitation_id: str) -> tuple[Row, Row]:
    """The invitation and the membership."""
    with changing(database) as tx:
        invitation = _close(tx, caller, _addressed_to(tx, caller, invitation_id), "accepted")
        sessions.activate(tx, caller, invitation.organization_id)
        user, role = users.get(tx, caller.user_id), Role(invitation.role)
        if (member := memberships.of(tx, invitation.organization_id, user.id)) and member.suspended:
            changed = memberships.change_role(tx, user.id, member, role)
            memberships.reinstate(tx, user.id, invitation.organization_id)
            invited.give(tx, invitation, user.id)
            return invitation, changed
        quotas.admit_member(tx, invitation.organization_id)
        member = memberships.add(tx, user.id, invitation.organization_id, user, role)
        invited.give(tx, invitation, user.id)
        return invitation, member


def reject(database: Database, caller: Caller, invitation_id: str) -> Row:
    with changing(database) as tx:
        return _close(tx, caller, _addressed_to(tx, caller, invitation_id), "rejected")


def cancel(database: Database, caller: Caller, invitation_id: str) -> Row:
    with changing(database) as tx:
        invitation = find_pending(tx, invitations.c.id == invitation_id)
        own = authority.role_in(tx, caller, invitation.organization_id) if invitation else None
        if not (invitation and own and invitation.role in own.invites):
            raise TenonError(
                Reason.RESOURCE_NOT_FOUND, "No pending invitation that you may list has this id or address."
            )
        return _close(tx, caller, invitation, "canceled")


def find_pending(tx: Connection, *which: sa.ColumnElement[bool]) -> Row | None:
    pending = (invitations.c.status == "pending", invitations.c.expires_at > clock.now())
    is_open = states.is_active(invitations.c.organization_id)
    return tx.execute(invitations.select().where(*pending, is_open, *which).limit(1)).first()


def presented(tx: Connection, given_id: str) -> tuple[Row | None, bool]:
    """The pending invitation, and whether the id is that of its mailed link, which only its addressee has."""
    link = tokens.find(tx, tokens.Purpose.INVITATION, given_id)
    return find_pending(tx, invitations.c.id == (link.subject if link else given_id)), link is not None


def describe(database: Database, given_id: str) -> tuple[Row, bool | None]:
    """With its names. Only the addressee is also told whether the address has an account."""
    with database.read() as tx:
        invitation, by_link = presented(tx, given_id)
        if invitation is None:
            raise TenonError(Reason.RESOURCE_NOT_FOUND, "No pending invitation has this id. Ask for a new one.")
        has_account = users.find(tx, invitation.email) is not None if by_link else None
        return _with_names(tx, invitations.c.id == invitation.id)[0], has_account


def list_own(database: Database, caller: Caller) -> Sequence[Row]:
    with database.read() as tx:
        sessions.current(tx, caller)
        if not users.is_proved(user := users.get(tx, caller.user_id)):
            return []
        pending = (invitations.c.status == "pending", invitations.c.expires_at > clock.now())
        return _with_names(tx, invitations.c.email == user.email, states.ACTIVE, *pending)


def _with_names(tx: Connection, *which: sa.ColumnElement[bool]) -> Sequence[Row]:
    o, u = tables.organizations.c, tables.users.c
    named = sa.select(invitations, o.name, o.slug, u.email.label("inviter_email")).where(
        o.id == invitations.c.organization_id, u.id == invitations.c.inviter_id, *which
    )
    return tx.execute(named.order_by(invitations.c.created_at.desc()).limit(limits.PAGE_SIZE)).all()


def _addressed_to(tx: Connection, caller: Caller, invitation_id: str) -> Row:
    sessions.current(tx, caller)
    (invitation, by_link), user = presented(tx, invitation_id), users.get(tx, caller.user_id)
    if invitation is None or invitation.email != user.email:
        message = f"No pending invitation for {quoted(caller.email)} has this id. Ask the organization for a new one."
        raise TenonError(Reason.RESOURCE_NOT_FOUND, message)
    if by_link:
        users.prove(tx, user)
    return invitation


def _close(tx: Connection, caller: Caller, invitation: Row, status: str) -> Row:
    details = {"email": invitation.email, "status": status}
    audit.record(tx, AuditAction.INVITATION_CLOSED, caller.user_id, None, invitation.organization_id, **details)
    change = invitations.update().where(invitations.c.id == invitation.id).values(status=status)
    return tx.execute(change.returning(invitations)).one()
