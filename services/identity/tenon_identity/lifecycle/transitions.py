"""The changes of an organization's state that the operator asks for."""

from typing import Final

from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.organizations import authority
from tenon_identity.organizations.states import State
from tenon_identity.store import Row, changing
from tenon_identity.tables import handovers, organizations
from tenon_model import clock
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.tenancy import Posture
from tenon_store.database import Database

ACTIONS: Final = (AuditAction.ORGANIZATION_SUSPENDED, AuditAction.ORGANIZATION_ERASED)
"""Those that a restore repeats."""


def require_power(caller: Caller, action: str) -> None:
    authority.require_unconfined(caller, action)
    if not Posture(caller.posture).walled:
        message = f"Under the `single` tenancy posture the one organization is the environment, so nobody may {action}."
        raise TenonError(Reason.FORBIDDEN, f"{message} Stop Tenon instead, or set OS_TENANCY_POSTURE.")


def get(tx: Connection, organization_id: str) -> Row:
    if (row := tx.execute(organizations.select().filter_by(id=organization_id)).first()) is None:
        message = f"No organization has the id {quoted(organization_id)}. Give one in `organizationId`."
        raise TenonError(Reason.RESOURCE_NOT_FOUND, message)
    return row


def get_whole(tx: Connection, organization_id: str) -> Row:
    """An active or a suspended one."""
    if (row := get(tx, organization_id)).state not in (State.ACTIVE, State.SUSPENDED):
        message = f"The organization {quoted(organization_id)} is {row.state}. Choose an active or a suspended one."
        raise TenonError(Reason.INVALID_STATE, message)
    return row


def move(tx: Connection, organization_id: str, state: State, **values: object) -> None:
    tx.execute(organizations.update().filter_by(id=organization_id).values(state=state.value, **values))


def suspend(database: Database, actor_id: str, organization_id: str, *, suspended: bool) -> None:
    state = State.SUSPENDED if suspended else State.ACTIVE
    with changing(database) as tx:
        if get_whole(tx, organization_id).state != state:
            move(tx, organization_id, state, stopped_at=clock.now() if suspended else None)
            action = AuditAction.ORGANIZATION_SUSPENDED if suspended else AuditAction.ORGANIZATION_RESUMED
            audit.record(tx, action, actor_id, None, organization_id)


def begin_erasure(database: Database, actor_id: str, organization_id: str) -> None:
    with changing(database) as tx:
        state = get(tx, organization_id).state
        if state == State.ACTIVE:
            message = f"The organization {quoted(organization_id)} is active. Suspend it first."
            raise TenonError(Reason.INVALID_STATE, message)
        if state == State.SUSPENDED:
            _mark_for_erasure(tx, organization_id)
            audit.record(tx, AuditAction.ORGANIZATION_ERASED, actor_id, None, organization_id)
        abandon(tx, organization_id)


def abandon(tx: Connection, organization_id: str) -> None:
    """Of an import. An organization in any other state stays as it is."""
    unfinished = organizations.update().filter_by(id=organization_id, state=State.IMPORTING.value)
    tx.execute(unfinished.values(state=State.ABANDONED.value, due_at=0))


def repeat(tx: Connection, organization_id: str, later_state: str | None) -> None:
    """After a restore, for an organization that was suspended or erased since the backup."""
    if later_state in (State.ERASING, State.ERASED):
        _mark_for_erasure(tx, organization_id)
    elif later_state == State.SUSPENDED:
        active = organizations.update().filter_by(id=organization_id, state=State.ACTIVE.value)
        tx.execute(active.values(state=State.SUSPENDED.value, stopped_at=clock.now()))


def _mark_for_erasure(tx: Connection, organization_id: str) -> None:
    move(tx, organization_id, State.ERASING, due_at=0)
    tx.execute(handovers.delete().filter_by(organization_id=organization_id))  # one would become a job afterwards
