"""Handing a former member's records to another member.

A handover commits with the removal that causes it, and waits here until the records service has made a job of it.
"""

import logging
import secrets

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon.records.v1.handovers_pb2 import ForgetUsersRequest, StartHandoverRequest
from tenon.records.v1.handovers_pb2_grpc import HandoverServiceStub
from tenon_identity import tables
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.authentication import users
from tenon_identity.organizations import authority, memberships
from tenon_identity.store import Row, changing
from tenon_identity.tables import handovers, removals
from tenon_model import clock, jsontext
from tenon_model.background import BackgroundWorker
from tenon_model.errors import Reason, TenonError, quoted
from tenon_rpc import deadlines, restore_fence
from tenon_store.database import Database

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 10
_AT_ONCE = 100
_BACKUP_SPAN = 3_600_000


def queue(
    tx: Connection, caller: Caller, organization_id: str, user_id: str, new_owner_id: str, *, shared_rows: bool = False
) -> str:
    """The id that its job will have. The user must be a former member by now."""
    successor = memberships.of(tx, organization_id, new_owner_id)
    if successor is None or successor.suspended:
        message = (
            f"The new owner, {quoted(new_owner_id)}, must be another member of the organization "
            f"{quoted(organization_id)}. Give the user id of one."
        )
        raise TenonError(Reason.VALIDATION_ERROR, message)
    if not _is_former_member(tx, organization_id, user_id):
        message = f"{quoted(user_id)} is no former member of the organization {quoted(organization_id)}."
        raise TenonError(Reason.VALIDATION_ERROR, f"{message} Name one who has left it.")
    job_id = secrets.token_hex(16)
    details = {"jobId": job_id, "newOwnerId": new_owner_id, "sharedRows": shared_rows}
    audit.record(tx, AuditAction.RECORDS_HANDED_OVER, caller.user_id, user_id, organization_id, **details)
    _store(tx, organization_id, user_id, caller.user_id, details)
    return job_id


def start(database: Database, caller: Caller, organization_id: str, id_or_email: str, new_owner_id: str) -> str:
    with changing(database) as tx:
        organization_id = authority.administered(tx, caller, organization_id, "hand records over")
        user = users.named(tx, id_or_email) if "@" in id_or_email else None
        # Any other address is refused as it was given, so that the answer tells of no account.
        is_former = user and _is_former_member(tx, organization_id, user.id)
        return queue(tx, caller, organization_id, user.id if user and is_former else id_or_email, new_owner_id)


def _is_former_member(tx: Connection, organization_id: str, user_id: str) -> bool:
    return not (
        memberships.of(tx, organization_id, user_id)
        or memberships.non_members(tx, organization_id, [user_id], count_former=True)
    )


def queue_again(tx: Connection, entry: Row) -> None:
    """After a restore, the one that an audit entry tells of. The records service takes each only once."""
    details = jsontext.load(entry.details)
    tx.execute(handovers.delete().filter_by(id=details["jobId"]))
    if memberships.of(tx, entry.organization_id, details["newOwnerId"]):
        _store(tx, entry.organization_id, entry.user_id, entry.actor_id, details)


def queue_latest(tx: Connection) -> None:
    """A backup takes the records before the accounts, so its last handovers may have no job in it."""
    entries = tables.audit
    since = (tx.scalar(sa.select(entries.c.occurred_at).order_by(entries.c.id.desc()).limit(1)) or 0) - _BACKUP_SPAN
    latest = entries.select().filter_by(action=AuditAction.RECORDS_HANDED_OVER.value)
    for entry in tx.execute(latest.where(entries.c.occurred_at >= since)).all():
        queue_again(tx, entry)


def _store(tx: Connection, organization_id: str, user_id: str, actor_id: str, details: jsontext.Document) -> None:
    values = {"id": details["jobId"], "new_owner_id": details["newOwnerId"], "shared_rows": details["sharedRows"]}
    values |= {"organization_id": organization_id, "former_owner_id": user_id, "started_by": actor_id, "due_at": 0}
    tx.execute(handovers.insert(), values)


class HandoverDispatcher(BackgroundWorker):
    """Passes handovers and removals to the records service: at once, and from a thread whatever that has left."""

    def __init__(self, database: Database, records: HandoverServiceStub) -> None:
        super().__init__("handovers", retry_pause=_PAUSE_SECONDS, first_pause=_PAUSE_SECONDS)
        self._database, self._records = database, records

    def run_next(self) -> float:
        restore_fence.current.set({})
        with deadlines.within(_PAUSE_SECONDS):
            self.dispatch()
        with deadlines.within(2 * _PAUSE_SECONDS):
            self.forget()
        return _PAUSE_SECONDS

    def dispatch(self, *only: str) -> None:
        """Those with these ids, or all that are due. One that fails is tried again later."""
        which = handovers.c.id.in_(only) if only else handovers.c.due_at <= clock.now()
        try:
            with self._database.read() as tx:
                due = tx.execute(sa.select(handovers).where(which).order_by(handovers.c.due_at).limit(_AT_ONCE)).all()
            for row in due:
                self._pass_on(row)
        except TenonError as error:
            log.debug("Handovers wait: %s", error.message)

    def forget(self, *only: str) -> None:
        """The removed users with these ids, or those that are due. Each waits until a call after that succeeds."""
        due = removals.c.due_at <= clock.now()
        try:
            with self._database.read() as tx:
                user_ids = only or tx.scalars(sa.select(removals.c.user_id).where(due).limit(_AT_ONCE)).all()
            if user_ids:
                with deadlines.within(_PAUSE_SECONDS):
                    self._records.ForgetUsers(ForgetUsersRequest(user_ids=user_ids))
                with changing(self._database) as tx:
                    tx.execute(removals.delete().where(due, removals.c.user_id.in_(user_ids)))
        except TenonError as error:
            log.debug("Removals wait: %s", error.message)

    def _pass_on(self, row: Row) -> None:
        change: sa.Delete | sa.Update = handovers.delete()
        try:
            self._records.StartHandover(
                StartHandoverRequest(**{k: v for k, v in row._asdict().items() if k != "due_at"})
            )
        except TenonError as error:
            log.warning("The handover %s waits for the records service: %s", row.id, error.message)
            change = handovers.update().values(due_at=clock.now())
        with changing(self._database) as tx:
            tx.execute(change.where(handovers.c.id == row.id))
