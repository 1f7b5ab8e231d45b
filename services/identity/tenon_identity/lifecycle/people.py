"""The document that carries an organization's people between environments, and its export."""

from typing import Any, Literal, TypeVar

import msgspec
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_identity import tables
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.authentication import users
from tenon_identity.grants.grantables import POSITION, SET, Grantables
from tenon_identity.lifecycle import transitions
from tenon_identity.organizations.roles import Role
from tenon_identity.store import IdentityContext, changing
from tenon_model.structs import replace

T = TypeVar("T")

KINDS = {kind.item_type: kind for kind in (SET, POSITION)}


class _Part(msgspec.Struct, frozen=True):
    """Its fields are named as the columns that they come from."""


class Organization(_Part, frozen=True):
    """An exported organization's own settings."""

    id: str
    name: str
    slug: str
    logo: str | None
    metadata: str | None
    timezone: str
    storage_quota: int | None


class Member(_Part, frozen=True):
    """An exported membership, with what its account says of the person."""

    id: str
    user_id: str
    role: Role
    created_at: int
    suspended: bool
    email: str
    name: str
    image: str | None
    banned_until: int | None
    is_unproved: bool
    is_service: bool
    is_proved: bool


class Grant(_Part, frozen=True):
    """An exported grant."""

    user_id: str
    type: Literal["permission", "position"]
    name: str
    valid_from: int | None
    valid_until: int | None
    delegation: str | None
    created_by: str
    created_at: int


class Unit(_Part, frozen=True):
    """An exported business unit."""

    id: str
    code: str
    name: str
    parent_id: str | None


class Team(_Part, frozen=True):
    """An exported team."""

    id: str
    name: str
    created_at: int
    updated_at: int


class TeamMember(_Part, frozen=True):
    """An exported place in a team."""

    user_id: str
    team_id: str
    created_at: int


class People(_Part, frozen=True):
    """All that identity exports of an organization."""

    organization: Organization
    members: list[Member]
    former_members: list[str]
    grants: list[Grant]
    units: list[Unit]
    teams: list[Team]
    team_members: list[TeamMember]
    managers: dict[str, str]
    seats: dict[str, str]
    """Each placed member's unit."""


def exported(context: IdentityContext, grantables: Grantables, organization_id: str, actor_id: str) -> People:
    m, u, g, a = tables.members.c, tables.users.c, tables.grants.c, tables.audit.c
    with context.database.read() as tx:
        organization = transitions.get_whole(tx, organization_id)
        account = u.email, u.name, u.image, u.banned_until
        kinds = users.UNPROVED.label("is_unproved"), users.IS_SERVICE.label("is_service")
        is_proved = (u.made_by_deployment | u.proved_at.is_not(None)).label("is_proved")
        listed = sa.select(tables.members, *account, *kinds, is_proved).join(tables.users)
        members = _as(Member, tx.execute(listed.where(m.organization_id == organization_id).order_by(m.id)))
        own = g.organization_id == organization_id
        if not context.posture.walled:  # every grant is in effect the one organization's
            own |= g.organization_id.is_(None) & g.user_id.in_(sa.select(m.user_id))
        granted = tx.execute(tables.grants.select().where(own).order_by(g.id)).all()
        left = sa.select(a.user_id).filter_by(action=AuditAction.MEMBER_REMOVED.value, organization_id=organization_id)
        people = People(
            organization=_as(Organization, [organization])[0],
            members=members,
            former_members=sorted(set(tx.scalars(left)) - {member.user_id for member in members}),
            grants=[],
            units=_as(Unit, _rows(tx, tables.units, organization_id)),
            teams=_as(Team, _rows(tx, tables.teams, organization_id)),
            team_members=_as(TeamMember, _rows(tx, tables.team_members, organization_id)),
            managers={row.user_id: row.manager_id for row in _rows(tx, tables.reporting_lines, organization_id)},
            seats={row.user_id: row.unit_id for row in _rows(tx, tables.unit_members, organization_id)},
        )
    with changing(context.database) as tx:
        transitions.get_whole(tx, organization_id)  # an erasure may have begun since
        audit.record(tx, AuditAction.ORGANIZATION_EXPORTED, actor_id, None, organization_id)
    in_force = (row for row in granted if row.incarnation == grantables.incarnation(KINDS[row.type], row.name))
    return replace(people, grants=_as(Grant, in_force))


def _rows(tx: Connection, table: sa.Table, organization_id: str) -> Any:
    return tx.execute(table.select().filter_by(organization_id=organization_id).order_by(*table.primary_key))


def _as(kind: type[T], rows: Any) -> list[T]:
    return [msgspec.convert({str(key): value for key, value in row._asdict().items()}, kind) for row in rows]
