"""Business units: a tree in each organization."""

import re
from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_identity import texts
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.hierarchy import changes
from tenon_identity.organizations import authority
from tenon_identity.store import Row, changing, insert, new_id
from tenon_identity.tables import units
from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_store.database import Database

_CODE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_ACTION = "change its business units"


class UnitTree:
    """All the units of one organization."""

    def __init__(self, tx: Connection, organization_id: str) -> None:
        self.rows = tx.execute(units.select().filter_by(organization_id=organization_id)).all()
        self._named = {unit.code: unit for unit in self.rows} | {unit.id: unit for unit in self.rows}
        self.parents: dict[str, str | None] = {unit.id: unit.parent_id for unit in self.rows}

    def find(self, id_or_code: str) -> Row | None:
        return self._named.get(id_or_code)

    def get(self, id_or_code: str) -> Row:
        if (unit := self.find(id_or_code)) is None:
            message = f"The organization has no unit with the id or code {quoted(id_or_code)}. `list-units` has them."
            raise TenonError(Reason.RESOURCE_NOT_FOUND, message)
        return unit

    def upwards(self, unit_id: str | None) -> list[Row]:
        """The unit, and then those above it."""
        found = []
        while unit_id:
            found.append(self._named[unit_id])
            unit_id = self.parents[unit_id]
        return found

    def free_code(self, code: str) -> str:
        if not _CODE.fullmatch(code):
            message = "`code` must be 1 to 64 letters, digits, underscores, dots and hyphens, such as `sales_north`."
            raise TenonError(Reason.VALIDATION_ERROR, message)
        if self.find(code):
            raise TenonError(Reason.RESOURCE_CONFLICT, f"A unit has the code {quoted(code)}. Choose another.")
        return code


def and_below(organization_id: str, id_or_code: str) -> sa.Select[str]:
    """The ids of a unit, and of all under it."""
    named = (units.c.id == id_or_code) | (units.c.code == id_or_code)
    tree = sa.select(units.c.id).where(units.c.organization_id == organization_id, named).cte(recursive=True)
    return sa.select(tree.union(sa.select(units.c.id).where(units.c.parent_id == tree.c.id)).c.id)


def list_of(database: Database, caller: Caller, organization_id: str) -> Sequence[Row]:
    with database.read() as tx:
        tree = UnitTree(tx, authority.organization_and_role(tx, caller, organization_id)[0])
        return sorted(tree.rows, key=lambda unit: unit.code)


def create(database: Database, caller: Caller, organization_id: str, name: str, code: str, parent: str) -> Row:
    with changing(database) as tx:
        organization_id = authority.administered(tx, caller, organization_id, _ACTION)
        changes.require_room(tx, units, limits.UNITS, "units in an organization", organization_id=organization_id)
        tree = UnitTree(tx, organization_id)
        values = {"code": tree.free_code(code), "name": texts.name(name or code)}
        parent_id = tree.get(parent).id if parent else None
        unit = insert(tx, units, id=new_id("unit"), organization_id=organization_id, parent_id=parent_id, **values)
        return _recorded(tx, AuditAction.UNIT_CREATED, caller, unit)


def update(
    database: Database,
    caller: Caller,
    organization_id: str,
    id_or_code: str,
    *,
    name: str | None,
    code: str | None,
    parent: str | None,
) -> Row:
    """None leaves a value as it is."""
    with changing(database) as tx:
        tree = UnitTree(tx, authority.administered(tx, caller, organization_id, _ACTION))
        unit = tree.get(id_or_code)
        if parent is not None:
            tree.parents[unit.id] = tree.get(parent).id if parent else None
            if changes.on_a_cycle(tree.parents, [unit.id]):
                message = f"The unit {quoted(unit.code)} would be under itself. Choose a parent outside it."
                raise TenonError(Reason.VALIDATION_ERROR, message)
        values = {
            "name": unit.name if name is None else texts.name(name),
            "code": unit.code if code is None or code == unit.code else tree.free_code(code),
            "parent_id": tree.parents[unit.id],
        }
        changed = tx.execute(units.update().filter_by(id=unit.id).values(values).returning(units)).one()
        return unit if changed == unit else _recorded(tx, AuditAction.UNIT_UPDATED, caller, changed)


def remove(database: Database, caller: Caller, organization_id: str, id_or_code: str) -> Row:
    with changing(database) as tx:
        tree = UnitTree(tx, authority.administered(tx, caller, organization_id, _ACTION))
        unit = tree.get(id_or_code)
        if under := [each.code for each in tree.rows if each.parent_id == unit.id]:
            message = f"The unit {quoted(min(under))} is under {quoted(unit.code)}. Move or remove it first."
            raise TenonError(Reason.RESOURCE_CONFLICT, message)
        tx.execute(units.delete().filter_by(id=unit.id))
        return _recorded(tx, AuditAction.UNIT_REMOVED, caller, unit)


def _recorded(tx: Connection, action: AuditAction, caller: Caller, unit: Row) -> Row:
    details = {"unitId": unit.id, "code": unit.code, "name": unit.name, "parentId": unit.parent_id}
    audit.record(tx, action, caller.user_id, None, unit.organization_id, **details)
    changes.renew_version(tx, unit.organization_id)
    return unit
