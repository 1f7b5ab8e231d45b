"""Handing a former member's records to another member.

A handover commits with the removal that causes it, and waits here until the records service has made a job of it.
"""

import secrets

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_identity import tables
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.authentication import users
from tenon_identity.organizations import authority, memberships
from tenon_identity.store import Row, changing
from tenon_identity.tables import handovers
from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError, quoted
from tenon_store.database import Database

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
