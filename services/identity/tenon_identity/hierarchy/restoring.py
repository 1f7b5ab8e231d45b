"""Keeps a restore from giving back a manager, a unit or a team that was taken away after its backup was made."""

from collections import defaultdict

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_identity.audit.log import AuditAction
from tenon_identity.hierarchy import changes
from tenon_identity.tables import reporting_lines, team_members, teams, unit_members, units

ACTIONS = (
    AuditAction.MEMBER_PLACED,
    AuditAction.TEAM_MEMBER_REMOVED,
    AuditAction.TEAM_REMOVED,
    AuditAction.TEAM_UPDATED,
    AuditAction.UNIT_REMOVED,
    AuditAction.UNIT_UPDATED,
)
"""Those that may take access away."""

_LINKS = (
    (reporting_lines.c.user_id, reporting_lines.c.manager_id),
    (unit_members.c.user_id, unit_members.c.unit_id),
    (team_members.c.user_id, team_members.c.team_id),
    (units.c.id, units.c.parent_id),
    (units.c.id, units.c.code),
    (teams.c.id, teams.c.name),
)


class HierarchyLinks:
    """Who has which manager, unit and teams in a database, read before a restore replaces it."""

    def __init__(self, tx: Connection) -> None:
        self._links: defaultdict[tuple[int, str], set[tuple[str, str]]] = defaultdict(set)
        for place, (key, value) in enumerate(_LINKS):
            for organization_id, *link in tx.execute(sa.select(key.table.c.organization_id, key, value)):
                self._links[place, organization_id].add((link[0], link[1]))

    def drop_others(self, tx: Connection, organization_id: str) -> None:
        """Of the restored links, only those stay that both have.

        A team or a unit that has lost its name keeps its id for one, so that no sharing rule finds it.
        """
        for place, (key, value) in enumerate(_LINKS):
            table, kept = key.table, self._links[place, organization_id]
            own = table.c.organization_id == organization_id
            for one, other in tx.execute(sa.select(key, value).where(own, value.is_not(None))).all():
                if (one, other) in kept:
                    continue
                if key.name == "user_id":
                    tx.execute(table.delete().where(own, key == one, value == other))
                else:
                    tx.execute(table.update().where(key == one).values({value: None if value.nullable else one}))
        changes.renew_version(tx, organization_id)
