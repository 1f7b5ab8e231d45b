"""The rows of memberships. Every change to one goes through here, and so keeps an owner and reaches the audit log."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_identity import tables
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.hierarchy.changes import before_leaving
from tenon_identity.organizations.roles import Role
from tenon_identity.paging import matching
from tenon_identity.store import Row, insert, new_id
from tenon_identity.tables import api_keys, grants, invitations, members, organizations, users
from tenon_model import clock
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.tenancy import DEFAULT_ORGANIZATION_ID, Posture
from tenon_store.queries import chunks

WITH_USERS = sa.select(members, users.c.name, users.c.email, users.c.image).join(users)


def find(tx: Connection, organization_id: str, which: sa.ColumnElement[bool]) -> Row | None:
    return tx.execute(WITH_USERS.where(members.c.organization_id == organization_id, which)).first()


def of(tx: Connection, organization_id: str, user_id: str) -> Row | None:
    return find(tx, organization_id, members.c.user_id == user_id)


def user_ids(tx: Connection, organization_id: str) -> Sequence[str]:
    if "\0" in organization_id:  # PostgreSQL takes no NUL, and no id has one
        return []
    return sorted(tx.scalars(sa.select(members.c.user_id).where(members.c.organization_id == organization_id)))


def non_members(tx: Connection, organization_id: str, candidates: Iterable[str], *, count_former: bool) -> list[str]:
    """Those of the user ids that have no membership in the organization or, if that is empty, no account. Sorted."""
    if "\0" in organization_id:
        return sorted(set(candidates))
    known = sa.select(members.c.user_id).filter_by(organization_id=organization_id)
    if not organization_id:
        known = sa.select(users.c.id)
    missing = _absent(tx, known, candidates)
    if count_former:
        former = sa.select(tables.audit.c.user_id).filter_by(action=AuditAction.MEMBER_REMOVED.value)
        missing = _absent(tx, former.filter_by(organization_id=organization_id), missing)
    return sorted(missing)


def _absent(tx: Connection, ids: sa.Select[str], candidates: Iterable[str]) -> set[str]:
    missing = set(candidates)
    for some in chunks([each for each in missing if "\0" not in each]):  # PostgreSQL takes no NUL, and no id has one
        missing.difference_update(tx.scalars(ids.where(ids.selected_columns[0].in_(some))))
    return missing


def count_organizations(tx: Connection) -> int:
    return tx.execute(sa.select(sa.func.count()).select_from(organizations)).scalar_one()


def create_organization(tx: Connection, actor_id: str | None, **values: object) -> Row:
    """Makes an organization, to which the transaction must add an owner.

    The first one has the same id under every posture. So an environment with one organization can move between
    postures, and its rows stay that organization's.
    """
    organization_id = new_id("org") if count_organizations(tx) else DEFAULT_ORGANIZATION_ID
    organization = insert(tx, organizations, id=organization_id, created_at=clock.now(), **values)
    audit.record(tx, AuditAction.ORGANIZATION_CREATED, actor_id, None, organization_id, name=organization.name)
    return organization


def add(tx: Connection, actor_id: str | None, organization_id: str, user: Row, role: Role) -> Row:
    if of(tx, organization_id, user.id):
        raise TenonError(Reason.RESOURCE_CONFLICT, f"{quoted(user.email)} is already a member of this organization.")
    values = {"user_id": user.id, "organization_id": organization_id, "role": role.value, "created_at": clock.now()}
    member = insert(tx, members, id=new_id("mem"), **values)
    # One left open would let them back in after a removal.
    cancel_invitations(tx, organization_id, invitations.c.email == user.email)
    audit.record(tx, AuditAction.MEMBER_ADDED, actor_id, user.id, organization_id, role=role)
    return _get(tx, member.id)


def change_role(tx: Connection, actor_id: str | None, member: Row, role: Role) -> Row:
    if member.role == role:
        return member
    _keep_an_owner(tx, member)
    tx.execute(members.update().where(members.c.id == member.id).values(role=role.value))
    beyond_the_role: sa.ColumnElement[bool] = invitations.c.role.not_in([invited.value for invited in role.invites])
    if not role.administers:
        beyond_the_role |= invitations.c.grants.is_not(None)
    cancel_invitations(tx, member.organization_id, (invitations.c.inviter_id == member.user_id) & beyond_the_role)
    details = {"role": role, "previousRole": member.role}
    audit.record(tx, AuditAction.MEMBER_ROLE_CHANGED, actor_id, member.user_id, member.organization_id, **details)
    return _get(tx, member.id)


def reinstate(tx: Connection, user_id: str, organization_id: str = "") -> None:
    """Ends the suspension of the user's membership in the organization, or by default in all."""
    which = matching(members, user_id=user_id, organization_id=organization_id)
    tx.execute(members.update().where(*which).values(suspended=False))


def remove(tx: Connection, actor_id: str, member: Row, posture: Posture) -> None:
    """The member's grants and keys in the organization go too, as do the invitations that they left open.

    Without a wall, every grant is in effect the one organization's. Under a wall, the others are the operator's.
    """
    _keep_an_owner(tx, member)
    own = {"user_id": member.user_id, "organization_id": member.organization_id if posture.walled else ""}
    ended = {
        key: tx.scalars(table.delete().where(*matching(table, **own)).returning(table.c.id)).all()
        for key, table in (("endedGrants", grants), ("endedKeys", api_keys))
    }
    before_leaving(tx, member.organization_id, member.user_id)
    tx.execute(members.delete().where(members.c.id == member.id))
    cancel_invitations(tx, member.organization_id, invitations.c.inviter_id == member.user_id)
    audit.record(
        tx, AuditAction.MEMBER_REMOVED, actor_id, member.user_id, member.organization_id, role=member.role, **ended
    )


def cancel_invitations(tx: Connection, organization_id: str, which: sa.ColumnElement[bool]) -> None:
    still_open = (invitations.c.organization_id == organization_id, invitations.c.status == "pending")
    tx.execute(invitations.update().where(*still_open, which).values(status="canceled"))


def _get(tx: Connection, member_id: str) -> Row:
    return tx.execute(WITH_USERS.where(members.c.id == member_id)).one()


def _keep_an_owner(tx: Connection, member: Row) -> None:
    another_owner = (members.c.role == Role.OWNER.value) & (members.c.id != member.id) & ~members.c.suspended
    if member.role == Role.OWNER and not member.suspended and not find(tx, member.organization_id, another_owner):
        message = f"{quoted(member.email)} is the organization's only owner. Make another member an owner first."
        raise TenonError(Reason.YOU_CANNOT_LEAVE_THE_ORGANIZATION_AS_THE_ONLY_OWNER, message)
