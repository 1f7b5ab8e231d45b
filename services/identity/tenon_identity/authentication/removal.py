"""Removing an account. Its row stays, with nothing but the id that history and backups name."""

from collections.abc import Mapping

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_identity import tables
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.authentication import bans, credentials, throttle, users
from tenon_identity.mail import outbox
from tenon_identity.organizations import authority, handovers, memberships
from tenon_identity.store import IdentityContext, Row, changing
from tenon_identity.tables import invitations, members
from tenon_model import clock, jsontext
from tenon_model.errors import Reason, TenonError, quoted

_PERSONAL = ("email", "previousEmail", "reason")
_CALLS_END_MILLISECONDS = 60_000
"""A call that began before a removal may still write the user's name, so the last word comes after this long."""


def remove(
    context: IdentityContext, caller: Caller, user_id: str, new_owner_id: str, new_owners: Mapping[str, str]
) -> dict[str, str]:
    """The ids of the jobs that hand the user's records over, by organization."""
    authority.require_unconfined(caller, "remove a user")
    with changing(context.database) as tx:
        bans.require_no_operator(context, users.get(tx, user_id))
        own = memberships.WITH_USERS.where(members.c.user_id == user_id).order_by(members.c.created_at)
        successors = {}
        for member in tx.execute(own).all():
            successors[member.organization_id] = new_owners.get(member.organization_id) or new_owner_id
            if not successors[member.organization_id]:
                message = (
                    f"The user's records in the organization {quoted(member.organization_id)} need a new owner. "
                    "Name one of its members in `newOwnerId`, or in `newOwners`."
                )
                raise TenonError(Reason.VALIDATION_ERROR, message)
            memberships.remove(tx, caller.user_id, member, context.posture)
        left = sa.select(tables.audit.c.organization_id).filter_by(
            action=AuditAction.MEMBER_REMOVED.value, user_id=user_id
        )
        for organization_id in tx.scalars(left.distinct()).all():
            if organization_id not in successors and memberships.of(tx, organization_id, new_owner_id):
                successors[organization_id] = new_owner_id
        jobs = {
            organization_id: handovers.queue(tx, caller, organization_id, user_id, successor, shared_rows=place == 0)
            for place, (organization_id, successor) in enumerate((successors | dict(new_owners)).items())
        }
        audit.record(tx, AuditAction.USER_REMOVED, caller.user_id, user_id)
        anonymize(tx, user_id)
        return jobs


def anonymize(tx: Connection, user_id: str) -> None:
    """Deletes all that identity keeps of the account, but for the audit log's ids."""
    user = tx.execute(tables.users.select().filter_by(id=user_id)).first()
    if user is None:
        return
    placeholder = f"{user_id}@removed.invalid"
    bans.end_access(tx, user_id)
    for table in reversed(tables.schema.sorted_tables):
        if "user_id" in table.c and table is not tables.audit:
            tx.execute(table.delete().where(table.c.user_id == user_id))
    tx.execute(tables.removals.insert(), {"user_id": user_id, "due_at": clock.now() + _CALLS_END_MILLISECONDS})
    for email in _addresses(tx, user):
        _forget_address(tx, email, placeholder)
    _scrub_audit(tx, tables.audit.c.user_id == user_id)
    users.update(
        tx,
        user_id,
        email=placeholder,
        name="Removed user",
        image=None,
        password_hash=credentials.NO_PASSWORD,
        made_by_deployment=False,
        banned_until=bans.FOR_GOOD,
        removed_at=user.removed_at or clock.now(),
    )


def queue_all(tx: Connection) -> None:
    """A backup takes the records before the accounts, so they may still name a user whom it has as removed."""
    removed = sa.select(tables.users.c.id, sa.literal(0)).where(tables.users.c.removed_at.is_not(None))
    tx.execute(tables.removals.delete())
    tx.execute(tables.removals.insert().from_select(["user_id", "due_at"], removed))


def _addresses(tx: Connection, user: Row) -> set[str]:
    """Its own, and those that it has changed from, unless they are another account's by now."""
    if user.origin == users.Origin.SERVICE:
        return set()
    changes = sa.select(tables.audit.c.details).filter_by(user_id=user.id, action=AuditAction.ADDRESS_CHANGED.value)
    earlier = {jsontext.load(details).get("previousEmail") for details in tx.scalars(changes).all()}
    return {user.email} | {email for email in earlier if email and not users.find(tx, email)}


def _forget_address(tx: Connection, email: str, placeholder: str) -> None:
    throttle.forget(tx, email)
    outbox.forget(tx, email)
    tx.execute(tables.tokens.delete().filter_by(subject=email))
    addressed, log = invitations.update().where(invitations.c.email == email), tables.audit
    tx.execute(addressed.where(invitations.c.status == "pending").values(status="canceled"))
    tx.execute(addressed.values(email=placeholder))
    of_invitations = log.c.action.in_([AuditAction.INVITATION_CREATED.value, AuditAction.INVITATION_CLOSED.value])
    _scrub_audit(tx, of_invitations & log.c.details.contains(jsontext.dump(email), autoescape=True))


def _scrub_audit(tx: Connection, which: sa.ColumnElement[bool]) -> None:
    log = tables.audit
    for entry in tx.execute(log.select().where(which)).all():
        details = jsontext.load(entry.details)
        if len(kept := {key: value for key, value in details.items() if key not in _PERSONAL}) < len(details):
            tx.execute(log.update().where(log.c.id == entry.id).values(details=jsontext.dump(kept)))
