"""Making, reading and editing organizations, and choosing the one that a session acts for."""

import re
import secrets
from collections.abc import Sequence

import msgspec
from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import RUNG_PLATFORM_ADMIN, Caller
from tenon_identity import texts
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.authentication import sessions, users
from tenon_identity.organizations import authority, invitations, members, memberships, quotas
from tenon_identity.organizations.roles import Role
from tenon_identity.paging import ListPage, Window
from tenon_identity.store import Row, changing
from tenon_identity.tables import organizations
from tenon_model import jsontext, limits, time_zones
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.tenancy import Posture
from tenon_store.database import Database


class Details(msgspec.Struct, frozen=True):
    """As a caller sent them. None leaves a part as it is."""

    name: str | None
    slug: str | None
    logo: str | None
    metadata: str | None
    timezone: str | None


def create(database: Database, caller: Caller, details: Details, limit: int) -> tuple[Row, Row]:
    """The organization, and the caller's membership. `limit` is how many a user other than the operator may found."""
    if not Posture(caller.posture).walled:
        message = "Under the `single` tenancy posture there is one organization. For more, set OS_TENANCY_POSTURE."
        raise TenonError(Reason.FORBIDDEN, message)
    with changing(database) as tx:
        sessions.current(tx, caller)
        owner = users.get(tx, caller.user_id)
        values: dict[str, object] = {"name": texts.name(details.name or ""), "slug": f"org-{secrets.token_hex(8)}"}
        if caller.rung != RUNG_PLATFORM_ADMIN:
            quotas.admit_founding(tx, owner, limit)
            values |= {"founder_id": owner.id, "storage_quota": limits.STORAGE_QUOTA_BYTES}
        organization = memberships.create_organization(tx, caller.user_id, **values | checked(tx, details, ""))
        sessions.activate(tx, caller, organization.id)
        return organization, memberships.add(tx, owner.id, organization.id, owner, Role.OWNER)


def list_own(database: Database, caller: Caller, window: Window) -> ListPage[Row]:
    own = organizations.select().where(organizations.c.id.in_(list(caller.organization_ids)))
    with database.read() as tx:
        return window.of_rows(tx, own.order_by(organizations.c.created_at, organizations.c.id))


def describe(database: Database, caller: Caller, organization_id: str) -> tuple[Row, Sequence[Row], Sequence[Row]]:
    """The organization, its members and its invitations."""
    with database.read() as tx:
        organization_id, role = authority.organization_and_role(tx, caller, organization_id)
        first_members = members.page(tx, organization_id, Window()).entries
        newest_invitations = invitations.visible_to(tx, organization_id, role, Window()).entries
        return _get(tx, organization_id), first_members, newest_invitations


def update(database: Database, caller: Caller, organization_id: str, details: Details) -> Row:
    with changing(database) as tx:
        organization_id = authority.administered(tx, caller, organization_id, "change the organization")
        if values := checked(tx, details, organization_id):
            tx.execute(organizations.update().where(organizations.c.id == organization_id).values(values))
            audit.record(
                tx, AuditAction.ORGANIZATION_UPDATED, caller.user_id, None, organization_id, changed=list(values)
            )
        return _get(tx, organization_id)


def set_active(database: Database, caller: Caller, organization_id: str) -> Row | None:
    with changing(database) as tx:
        sessions.activate(tx, caller, organization_id or None)
        return _get(tx, authority.membership(tx, caller, organization_id).organization_id) if organization_id else None


def _get(tx: Connection, organization_id: str) -> Row:
    return tx.execute(organizations.select().where(organizations.c.id == organization_id)).one()


def checked(tx: Connection, details: Details, organization_id: str) -> dict[str, str | None]:
    values: dict[str, str | None] = {}
    if details.name is not None:
        values["name"] = texts.name(details.name)
    if details.slug is not None:
        values["slug"] = _free_slug(tx, details.slug.strip().lower(), organization_id)
    if details.logo is not None:
        values["logo"] = texts.image("logo", details.logo)
    if details.metadata is not None:
        if len(details.metadata) > limits.TEXT_LENGTH:
            raise TenonError(Reason.VALIDATION_ERROR, f"`metadata` is longer than {limits.TEXT_LENGTH} characters.")
        values["metadata"] = jsontext.dump(jsontext.parse_document(details.metadata, "`metadata`"))
    if details.timezone is not None:
        values["timezone"] = time_zones.checked_name(details.timezone or time_zones.DEFAULT, Reason.VALIDATION_ERROR)
    return values


def _free_slug(tx: Connection, slug: str, organization_id: str) -> str:
    if len(slug) > limits.KEY_LENGTH or not re.fullmatch("[a-z0-9_-]+", slug):
        message = f"The slug {quoted(slug)} must be 1 to {limits.KEY_LENGTH} of a-z, 0-9, `-` and `_`."
        raise TenonError(Reason.VALIDATION_ERROR, message)
    taken = organizations.select().where(organizations.c.slug == slug, organizations.c.id != organization_id)
    if tx.execute(taken).first():
        raise TenonError(Reason.RESOURCE_CONFLICT, f"Another organization has the slug {quoted(slug)}. Choose another.")
    return slug
