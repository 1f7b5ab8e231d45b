"""What access to records, and automation, read of an organization's managers, units and teams."""

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.identity.v1 import sharing_pb2 as pb
from tenon_identity.hierarchy import placements, units
from tenon_identity.organizations import memberships
from tenon_identity.tables import members, organizations, reporting_lines, team_members, teams, unit_members


def manager_of(organization_id: str, user_id: str) -> sa.ColumnElement[bool]:
    """This and the next two are conditions on memberships."""
    line = sa.select(reporting_lines.c.manager_id).filter_by(organization_id=organization_id, user_id=user_id)
    return members.c.user_id.in_(line)


def in_team(organization_id: str, id_or_name: str) -> sa.ColumnElement[bool]:
    named = (teams.c.organization_id == organization_id) & ((teams.c.id == id_or_name) | (teams.c.name == id_or_name))
    return members.c.user_id.in_(sa.select(team_members.c.user_id).join(teams).where(named))


def in_unit_or_below(organization_id: str, id_or_code: str) -> sa.ColumnElement[bool]:
    return members.c.user_id.in_(_placed_in_or_below(organization_id, id_or_code))


def groups_of(tx: Connection, organization_id: str, user_id: str, most_listed: int) -> pb.MemberGroups:
    if (member := memberships.of(tx, organization_id, user_id)) is None:
        return pb.MemberGroups()

    def covered(user_ids: sa.Select[str]) -> pb.CoveredMembers:
        found = sorted({user_id, *tx.scalars(user_ids.limit(most_listed + 1))})
        return pb.CoveredMembers(too_many=True) if len(found) > most_listed else pb.CoveredMembers(user_ids=found)

    own = {"organization_id": organization_id, "user_id": user_id}
    joined = sa.select(teams.c.id, teams.c.name).where(
        teams.c.id.in_(sa.select(team_members.c.team_id).filter_by(**own))
    )
    groups = pb.MemberGroups(
        membership_id=member.id,
        teams=[pb.Group(id=team.id, name=team.name) for team in tx.execute(joined.order_by(teams.c.id))],
        own_and_reports=covered(_reports(organization_id, user_id)),
    )
    if unit_id := tx.scalar(sa.select(unit_members.c.unit_id).filter_by(**own)):
        above = units.UnitTree(tx, organization_id).upwards(unit_id)
        groups.units.extend(pb.Group(id=unit.id, name=unit.code) for unit in above)
        groups.unit.CopyFrom(covered(sa.select(unit_members.c.user_id).filter_by(unit_id=unit_id)))
        groups.unit_and_below.CopyFrom(covered(_placed_in_or_below(organization_id, unit_id)))
    return groups


def whole(tx: Connection, organization_id: str) -> pb.Hierarchy:
    placed = sa.select(unit_members.c.user_id, unit_members.c.unit_id).filter_by(organization_id=organization_id)
    return pb.Hierarchy(
        version=tx.scalar(sa.select(organizations.c.hierarchy_version).filter_by(id=organization_id)),
        managers=placements.managers(tx, organization_id),
        units=dict(tx.execute(placed).all()),
        parent_units={unit: above for unit, above in units.UnitTree(tx, organization_id).parents.items() if above},
    )


def _placed_in_or_below(organization_id: str, unit: str) -> sa.Select[str]:
    return sa.select(unit_members.c.user_id).where(unit_members.c.unit_id.in_(units.and_below(organization_id, unit)))


def _reports(organization_id: str, user_id: str) -> sa.Select[str]:
    """At any depth."""
    lines = sa.select(reporting_lines.c.user_id).filter_by(organization_id=organization_id)
    tree = lines.filter_by(manager_id=user_id).cte(recursive=True)
    return sa.select(tree.union(lines.where(reporting_lines.c.manager_id == tree.c.user_id)).c.user_id)
