"""What `tenon check` lists of identity: stored accounts, memberships and grants that a rule would refuse."""

from collections.abc import Iterator

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_identity.audit.log import AuditAction
from tenon_identity.authentication.users import UNPROVED
from tenon_identity.organizations import memberships
from tenon_identity.tables import audit, environment, grants, invitations, members, organizations, users
from tenon_model import links
from tenon_model.emails import normalize_email
from tenon_model.errors import quoted
from tenon_model.tenancy import Posture
from tenon_store.database import Database


def find(database: Database) -> list[str]:
    """One sentence for each, and its remedy."""
    with database.read() as tx:
        return [
            *_suspended_memberships(tx),
            *_uninvited_accounts(tx),
            *_duplicate_addresses(tx),
            *_grants_of_removed_members(tx),
            *_script_links(tx),
        ]


def _suspended_memberships(tx: Connection) -> Iterator[str]:
    suspended = memberships.WITH_USERS.add_columns(organizations.c.slug).join(organizations).where(members.c.suspended)
    for member in tx.execute(suspended.order_by(users.c.email, organizations.c.slug)):
        yield (
            f"The membership of {quoted(member.email)} in {quoted(member.slug)} is suspended: the account was added "
            "without that organization's invitation, and nobody has proved its address. Invite the address and have "
            "its holder accept, or remove the member."
        )


def _uninvited_accounts(tx: Connection) -> Iterator[str]:
    """Version 0.1.0 let anyone sign up with an invited address. Accepting the invitation shows that they had its id."""
    invited = sa.exists().where(invitations.c.email == users.c.email)
    unshown = (UNPROVED, users.c.invited_to.is_(None), invited, ~invited.where(invitations.c.status == "accepted"))
    for email in tx.scalars(sa.select(users.c.email).where(*unshown).order_by(users.c.email)):
        yield (
            f"The account {quoted(email)} signed up without its invitation's id and has accepted none, so it may not "
            "be the invitee's. Have its holder accept an invitation, or take the address with `create-user`."
        )


def _script_links(tx: Connection) -> Iterator[str]:
    for column, name, kind, remedy in (
        (users.c.image, users.c.email, "account", "Have its holder change it with `POST /auth/update-user`"),
        (organizations.c.logo, organizations.c.slug, "organization", "Change it with `POST /auth/organization/update`"),
    ):
        for owner, link in tx.execute(sa.select(name, column).where(column.is_not(None)).order_by(name)):
            if links.runs_script(link, as_image=True):
                yield f"The `{column.name}` of the {kind} {quoted(owner)} would run as a script. {remedy}."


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
        audit.c.action == AuditAction.MEMBER_REMOVED.value,
        audit.c.user_id == grants.c.user_id,
        audit.c.occurred_at >= grants.c.created_at,
    )
    left = sa.select(grants.c.id, grants.c.name, users.c.email).join(users, users.c.id == grants.c.user_id)
    for grant in tx.execute(left.where(removed, users.c.id.not_in(sa.select(members.c.user_id))).order_by(grants.c.id)):
        yield (
            f"The removed member {quoted(grant.email)} has a grant of {quoted(grant.name)}, which would count again "
            f"if they rejoined. Delete the grant {grant.id}."
        )
