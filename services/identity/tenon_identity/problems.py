"""What `tenon check` lists of identity: stored accounts, memberships and grants that a rule would refuse."""

from collections.abc import Iterator

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_identity.audit.log import Action
from tenon_identity.organizations import memberships
from tenon_identity.tables import audit, environment, grants, members, organizations, users
from tenon_model.emails import normalize_email
from tenon_model.errors import quoted
from tenon_model.tenancy import Posture
from tenon_store.database import Database


def find(database: Database) -> list[str]:
    """One sentence for each, and its remedy."""
    with database.read() as tx:
        return [*_suspended_memberships(tx), *_duplicate_addresses(tx), *_grants_of_removed_members(tx)]


def _suspended_memberships(tx: Connection) -> Iterator[str]:
    suspended = memberships.WITH_USERS.add_columns(organizations.c.slug).join(organizations).where(members.c.suspended)
    for member in tx.execute(suspended.order_by(users.c.email, organizations.c.slug)):
        yield (
            f"The membership of {quoted(member.email)} in {quoted(member.slug)} is suspended: the account was added "
            "without that organization's invitation, and nobody has proved its address. Invite the address and have "
            "its holder accept, or remove the member."
        )


def _duplicate_addresses(tx: Connection) -> Iterator[str]:
    in_use = sa.select(users.c.id, users.c.email).where(users.c.id.in_(sa.select(members.c.user_id)))
    for user in tx.execute(in_use.order_by(users.c.id)):
        if user.email != normalize_email(user.email):
            yield (
                f"The address of the account {user.id}, {user.email!a}, is another account's in a different Unicode "
                "form, so it can join no organization. Give its holder the other account or a new one, and remove "
                "this one from its organizations."
            )


def _grants_of_removed_members(tx: Connection) -> Iterator[str]:
    if tx.scalar(sa.select(environment.c.posture)) != Posture.SINGLE:
        return
    removed = sa.exists().where(
        audit.c.action == Action.MEMBER_REMOVED.value,
        audit.c.user_id == grants.c.user_id,
        audit.c.occurred_at >= grants.c.created_at,
    )
    left = sa.select(grants.c.id, grants.c.name, users.c.email).join(users, users.c.id == grants.c.user_id)
    for grant in tx.execute(left.where(removed, users.c.id.not_in(sa.select(members.c.user_id))).order_by(grants.c.id)):
        yield (
            f"The removed member {quoted(grant.email)} has a grant of {quoted(grant.name)}, which would count again "
            f"if they rejoined. Delete the grant {grant.id}."
        )
