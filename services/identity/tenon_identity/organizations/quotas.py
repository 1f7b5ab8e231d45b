"""Limits on what users found and organizations gather. Each check holds until its `changing` block commits."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.organizations import states
from tenon_identity.paging import matching
from tenon_identity.store import Row, changing
from tenon_identity.tables import invitations, members, organizations, users
from tenon_model import clock, limits
from tenon_model.errors import Reason, TenonError, counted, quoted
from tenon_store.database import Database

_LIFT = "Ask the operator to lift the organization's quota."


def sponsor_of_invitee(inviter: Row) -> str | None:
    """The account at the start of the chain of invitations. One that an operator invites starts a chain of its own."""
    return None if inviter.made_by_deployment else str(inviter.sponsor_id or inviter.id)


def admit_founding(tx: Connection, founder: Row, limit: int) -> None:
    """An organization counts for its founder for good. Accounts that were made by invitation share a pool."""
    if (used := _count(tx, organizations.c.founder_id == founder.id)) >= limit:
        message = f"You have founded {counted(used, 'organization')}, and the limit is {limit}."
        raise _exceeded(f"{message} Ask the operator to make one for you.", "organizations", used, limit)
    sponsor, shared = founder.sponsor_id or founder.id, limit * limits.SPONSORED_FOUNDERS
    chain = sa.select(users.c.id).where((users.c.sponsor_id == sponsor) | (users.c.id == sponsor))
    if (used := _count(tx, organizations.c.founder_id.in_(chain))) >= shared:
        message = (
            f"The accounts that are linked to yours by invitations have founded {counted(used, 'organization')}, "
            f"and their limit is {shared}. Ask the operator to make one for you."
        )
        raise _exceeded(message, "organizations", used, shared)


def admit_invitation(tx: Connection, organization_id: str) -> None:
    """Cancelled ones count until they would have expired. Expired ones beyond the limit are forgotten."""
    if not _has_quota(tx, organization_id):
        return
    own, limit = invitations.c.organization_id == organization_id, limits.OPEN_INVITATIONS
    unexpired = invitations.c.expires_at > clock.now()
    if (used := _count(tx, own & unexpired)) >= limit:
        message = f"The organization has made {counted(used, 'invitation')} in 48 hours, which is the limit. {_LIFT}"
        raise _exceeded(message, "invitations", used, limit)
    oldest = sa.select(invitations.c.id).where(own).order_by(invitations.c.expires_at.desc()).offset(limit - 1)
    tx.execute(invitations.delete().where(~unexpired, invitations.c.id.in_(oldest)))


def admit_member(tx: Connection, organization_id: str) -> None:
    _admit(tx, organization_id, members.c.organization_id, "member")


def admit_account(tx: Connection, organization_id: str) -> None:
    _admit(tx, organization_id, users.c.invited_to, "invited account")


def set_storage_quota(database: Database, actor_id: str, organization_id: str, quota: int | None) -> Row:
    if quota is not None and quota < 0:
        raise TenonError(Reason.VALIDATION_ERROR, f"A quota is a number of bytes from 0 up, and not {quota}.")
    with changing(database) as tx:
        change = (
            organizations.update()
            .where(organizations.c.id == organization_id, states.WHOLE)
            .values(storage_quota=quota)
        )
        if (changed := tx.execute(change.returning(organizations)).first()) is None:
            raise TenonError(Reason.RESOURCE_NOT_FOUND, f"No organization has the id {quoted(organization_id)}.")
        audit.record(tx, AuditAction.QUOTA_CHANGED, actor_id, None, organization_id, quotaBytes=quota)
        return changed


def storage_quotas(tx: Connection, only: str, after: str, size: int) -> Sequence[Row]:
    """In the order of the organizations' ids."""
    c = organizations.c
    wanted = sa.select(c.id, c.slug, c.storage_quota).where(
        c.id > after, states.PRESENT, *matching(organizations, id=only)
    )
    return tx.execute(wanted.order_by(c.id).limit(size)).all()


def _admit(tx: Connection, organization_id: str, column: sa.Column[str], noun: str) -> None:
    if _has_quota(tx, organization_id) and (used := _count(tx, column == organization_id)) >= limits.MEMBERS:
        message = f"The organization has {counted(used, noun)}, which is the limit. {_LIFT}"
        raise _exceeded(message, "members", used, limits.MEMBERS)


def _has_quota(tx: Connection, organization_id: str) -> bool:
    return tx.scalar(sa.select(organizations.c.storage_quota).filter_by(id=organization_id)) is not None


def _count(tx: Connection, which: sa.ColumnElement[bool]) -> int:
    return tx.execute(sa.select(sa.func.count()).where(which)).scalar_one()


def _exceeded(message: str, resource: str, used: int, limit: int) -> TenonError:
    return TenonError(Reason.QUOTA_EXCEEDED, message, resource=resource, used=used, limit=limit)
