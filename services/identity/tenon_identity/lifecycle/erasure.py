"""Erases an organization from identity's own tables."""

from collections.abc import Callable
from functools import partial

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_identity import tables
from tenon_identity.audit.log import AuditAction
from tenon_identity.authentication import removal
from tenon_identity.authentication.users import Origin
from tenon_identity.organizations import states
from tenon_identity.store import changing
from tenon_identity.tables import audit, invitations, members, organizations, sessions, users
from tenon_model import clock, time_zones
from tenon_store.database import Database
from tenon_store.erasure import stages
from tenon_store.erasure.stages import Stage

_ACCOUNTS_AT_ONCE = 5
"""Removing one reads the audit log's entries on invitations."""


def count(tx: Connection, organization_id: str, operators: frozenset[str]) -> dict[str, int]:
    accounts = sa.select(sa.func.count()).select_from(_own_accounts(organization_id, operators).subquery())
    return {"members": stages.count(tx, members, organization_id), "accounts": tx.execute(accounts).scalar_one()}


def stages_of(database: Database, organization_id: str, operators: frozenset[str]) -> dict[str, Stage]:
    def run(work: Callable[..., bool]) -> bool:
        with changing(database) as tx:
            return work(tx, organization_id=organization_id)

    work: dict[str, Callable[..., bool]] = {"accounts": partial(_remove_accounts, operators=operators)}
    for table in stages.owned_tables(tables.schema, but=(sessions, audit)):
        work[table.name] = partial(stages.delete_some, table=table)
    work |= {"audit log": _delete_entries, "organization": _blank}
    return {name: partial(run, each) for name, each in work.items()} | stages.wiping(database)


def _own_accounts(organization_id: str, operators: frozenset[str]) -> sa.Select[str]:
    """Those of its members, former members and invitees that no other organization has, has had or has invited.

    One that is being erased too does not count, or each would leave their common accounts to the other.
    """
    staying = sa.select(organizations.c.id).where(organizations.c.id != organization_id, states.WHOLE)
    left = sa.select(audit.c.user_id).where(audit.c.action == AuditAction.MEMBER_REMOVED.value)
    its = sa.union(
        sa.select(members.c.user_id).where(members.c.organization_id == organization_id),
        left.where(audit.c.organization_id == organization_id),
        sa.select(users.c.id).where(users.c.invited_to == organization_id).correlate(None),
    )
    is_invited = sa.exists().where(
        invitations.c.email == users.c.email,
        invitations.c.organization_id.in_(staying),
        invitations.c.status == "pending",
        invitations.c.expires_at > clock.now(),
    )
    # `tenon admin reset-password` marks a customer's account as the deployment's too.
    is_operators = users.c.made_by_deployment & (
        (users.c.origin == Origin.DEPLOYMENT.value) | users.c.email.in_(operators)
    )
    return sa.select(users.c.id).where(
        users.c.id.in_(its),
        users.c.removed_at.is_(None),
        ~is_operators,
        ~sa.exists().where(members.c.user_id == users.c.id, members.c.organization_id.in_(staying)),
        ~left.where(audit.c.user_id == users.c.id, audit.c.organization_id.in_(staying)).exists(),
        ~is_invited,
    )


def _remove_accounts(tx: Connection, organization_id: str, operators: frozenset[str]) -> bool:
    for user_id in (found := tx.scalars(_own_accounts(organization_id, operators).limit(_ACCOUNTS_AT_ONCE)).all()):
        removal.anonymize(tx, user_id)
    return bool(found)


def _delete_entries(tx: Connection, organization_id: str) -> bool:
    own = (audit.c.organization_id == organization_id) & (audit.c.action != AuditAction.ORGANIZATION_ERASED.value)
    return bool(tx.execute(audit.delete().where(stages.some(audit, own))).rowcount)


def _blank(tx: Connection, organization_id: str) -> bool:
    tx.execute(sessions.update().filter_by(organization_id=organization_id).values(organization_id=None))
    tx.execute(users.update().filter_by(invited_to=organization_id).values(invited_to=None))
    optional = {column.name: None for column in organizations.c if column.nullable}
    del optional["stopped_at"], optional["due_at"]
    # No slug that anyone can choose has a space.
    named = {"name": "Erased organization", "slug": f"erased {organization_id}", "timezone": time_zones.DEFAULT}
    tx.execute(organizations.update().filter_by(id=organization_id).values(optional | named))
    return False
