"""Each member's manager and unit."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.authentication.users import IS_SERVICE
from tenon_identity.hierarchy import changes
from tenon_identity.hierarchy.units import UnitTree
from tenon_identity.organizations import authority
from tenon_identity.paging import ListPage, Window
from tenon_identity.store import Row, changing
from tenon_identity.tables import members, reporting_lines, unit_members, users
from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_store.database import Database

_IS_PLACED = reporting_lines.c.manager_id.is_not(None) | unit_members.c.unit_id.is_not(None)


class PlacementChange(NamedTuple):
    """A member's new manager and unit. None leaves one as it is, and the empty text clears it."""

    user: str
    manager: str | None
    unit: str | None


def managers(tx: Connection, organization_id: str) -> dict[str, str]:
    """By user id."""
    lines = sa.select(reporting_lines.c.user_id, reporting_lines.c.manager_id)
    return dict(tx.execute(lines.filter_by(organization_id=organization_id)).all())


def list_of(database: Database, caller: Caller, organization_id: str, window: Window) -> ListPage[Row]:
    with database.read() as tx:
        everyone = _placements(authority.organization_and_role(tx, caller, organization_id)[0]).where(
            ~IS_SERVICE | _IS_PLACED
        )
        return window.of_rows(tx, everyone.order_by(members.c.created_at, members.c.id))


def place(database: Database, caller: Caller, organization_id: str, wanted: Sequence[PlacementChange]) -> list[Row]:
    if not 0 < len(wanted) <= limits.PLACEMENTS:
        raise TenonError(Reason.VALIDATION_ERROR, f"`placements` must have 1 to {limits.PLACEMENTS:,} entries.")
    with changing(database) as tx:
        organization_id = authority.administered(tx, caller, organization_id, "change managers and units")
        names = [*(each.user for each in wanted), *(each.manager for each in wanted if each.manager)]
        ids, tree = changes.member_ids(tx, organization_id, names), UnitTree(tx, organization_id)
        placed = {ids[each.user]: each for each in wanted}
        if len(placed) < len(wanted):
            raise TenonError(Reason.VALIDATION_ERROR, "`placements` names a member twice. Give each one entry.")
        lines = {user: each.manager and ids[each.manager] for user, each in placed.items() if each.manager is not None}
        unit_ids = {
            user: each.unit and tree.get(each.unit).id for user, each in placed.items() if each.unit is not None
        }
        if any(lines.values()) and (looped := changes.on_a_cycle(managers(tx, organization_id) | lines, lines)):
            email = tx.execute(sa.select(users.c.email).filter_by(id=looped)).scalar_one()
            message = f"{quoted(email)} would be above themselves. Choose a manager who does not report to them."
            raise TenonError(Reason.VALIDATION_ERROR, message)
        these = _placements(organization_id).where(members.c.user_id.in_(placed))
        before = set(tx.execute(these))
        _store(tx, reporting_lines.c.manager_id, organization_id, lines)
        _store(tx, unit_members.c.unit_id, organization_id, unit_ids)
        after = {row.user_id: row for row in tx.execute(these)}
        if changed := [row for row in after.values() if row not in before]:
            details = {row.user_id: {"managerId": row.manager_id, "unitId": row.unit_id} for row in changed}
            audit.record_each(tx, AuditAction.MEMBER_PLACED, caller.user_id, organization_id, details)
            changes.renew_version(tx, organization_id)
        return [after[user] for user in placed]


def _placements(organization_id: str) -> sa.Select[*tuple[Any, ...]]:
    joined = members.join(users)
    for table in (reporting_lines, unit_members):
        own = (table.c.user_id == members.c.user_id) & (table.c.organization_id == members.c.organization_id)
        joined = joined.outerjoin(table, own)
    listed = sa.select(members.c.user_id, users.c.email, reporting_lines.c.manager_id, unit_members.c.unit_id)
    return listed.select_from(joined).where(members.c.organization_id == organization_id)


def _store(tx: Connection, column: sa.Column[Any], organization_id: str, values: Mapping[str, str]) -> None:
    table = column.table
    tx.execute(table.delete().where(table.c.organization_id == organization_id, table.c.user_id.in_(values)))
    own = {"organization_id": organization_id}
    if rows := [own | {"user_id": user_id, column.name: value} for user_id, value in values.items() if value]:
        tx.execute(table.insert(), rows)
