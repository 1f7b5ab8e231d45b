"""Permission sets that come with a position. A binding holds in every organization."""

from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.grants.grantables import POSITION, SET, Grantables
from tenon_identity.organizations import authority
from tenon_identity.paging import ListPage, Window, matching
from tenon_identity.store import Row, changing, insert, new_id
from tenon_identity.tables import bindings
from tenon_model import clock
from tenon_model.errors import Reason, TenonError, quoted
from tenon_store.database import Database

_ACTION = "change the sets that come with a position"


def create(database: Database, caller: Caller, items: Grantables, position: str, permission_set: str) -> Row:
    authority.require_unconfined(caller, _ACTION)
    names = {"position": position, "permission_set": permission_set}
    incarnations = {
        "position_incarnation": items.require(POSITION, position, "position_id"),
        "permission_set_incarnation": items.require(SET, permission_set, "permission_set_id"),
    }
    with changing(database) as tx:
        if tx.execute(bindings.select().filter_by(**names, **incarnations)).first():
            message = f"{quoted(permission_set)} already comes with {quoted(position)}."
            raise TenonError(Reason.UNIQUE_VIOLATION, message)
        tx.execute(bindings.delete().filter_by(**names))  # one between earlier items of these names
        made = {"id": new_id("bind"), "created_by": caller.user_id, "created_at": clock.now()}
        binding = insert(tx, bindings, **made, **names, **incarnations)
        _record(tx, AuditAction.BINDING_CREATED, caller, binding)
        return binding


def find(database: Database, window: Window, **filters: str) -> ListPage[Row]:
    wanted = bindings.select().where(*matching(bindings, **filters))
    with database.read() as tx:
        return window.of_rows(tx, wanted.order_by(bindings.c.created_at, bindings.c.id))


def get(database: Database, binding_id: str) -> Row:
    with database.read() as tx:
        return _get(tx, binding_id)


def delete(database: Database, caller: Caller, binding_id: str) -> None:
    authority.require_unconfined(caller, _ACTION)
    with changing(database) as tx:
        _record(tx, AuditAction.BINDING_REVOKED, caller, _get(tx, binding_id))
        tx.execute(bindings.delete().where(bindings.c.id == binding_id))


def is_live(binding: Row, items: Grantables) -> bool:
    current = items.incarnation(POSITION, binding.position), items.incarnation(SET, binding.permission_set)
    return current == (binding.position_incarnation, binding.permission_set_incarnation)


def _get(tx: Connection, binding_id: str) -> Row:
    binding = tx.execute(bindings.select().where(bindings.c.id == binding_id)).first()
    if binding is None:
        raise TenonError(Reason.RECORD_NOT_FOUND, f"No binding has the id {quoted(binding_id)}.")
    return binding


def _record(tx: Connection, action: AuditAction, caller: Caller, binding: Row) -> None:
    details = {"bindingId": binding.id, "position": binding.position, "permissionSet": binding.permission_set}
    audit.record(tx, action, caller.user_id, **details)
