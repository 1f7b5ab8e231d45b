"""The audit log. An entry is written in the transaction of the change that it tells of."""

from collections.abc import Sequence
from enum import StrEnum, auto
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_identity.paging import matching
from tenon_identity.store import Row, changing
from tenon_identity.tables import audit
from tenon_model import clock, jsontext, limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_store.database import Database


class AuditAction(StrEnum):
    """What an audit entry tells of."""

    SIGNED_IN = auto()
    SIGN_IN_FAILED = auto()
    USER_CREATED = auto()
    ADDRESS_RECLAIMED = auto()
    PASSWORD_CHANGED = auto()
    PASSWORD_RESET = auto()
    ORGANIZATION_CREATED = auto()
    ORGANIZATION_UPDATED = auto()
    QUOTA_CHANGED = auto()
    INVITATION_CREATED = auto()
    INVITATION_CLOSED = auto()
    MEMBER_ADDED = auto()
    MEMBER_ROLE_CHANGED = auto()
    MEMBER_REMOVED = auto()
    KEY_CREATED = auto()
    KEY_REVOKED = auto()
    GRANT_CREATED = auto()
    GRANT_REVOKED = auto()
    BINDING_CREATED = auto()
    BINDING_REVOKED = auto()
    WRITE_REFUSED = auto()
    BACKUP_RESTORED = auto()


def record(
    tx: Connection,
    action: AuditAction,
    actor_id: str | None,
    user_id: str | None = None,
    organization_id: str | None = None,
    /,
    **details: Any,
) -> None:
    """`actor_id` did it, and is None for the deployment or a stranger. `user_id` is whom it concerns."""
    entry = {"action": action.value, "actor_id": actor_id, "user_id": user_id, "organization_id": organization_id}
    tx.execute(audit.insert(), entry | {"occurred_at": clock.now(), "details": jsontext.dump(details)})


def record_failed_sign_in(tx: Connection, user_id: str | None) -> None:
    """Anyone can cause these, so only the newest are kept."""
    record(tx, AuditAction.SIGN_IN_FAILED, None, user_id)
    failed = audit.c.action == AuditAction.SIGN_IN_FAILED.value
    too_old = sa.select(audit.c.id).where(failed).order_by(audit.c.id.desc()).offset(limits.AUDITED_FAILURES).limit(1)
    tx.execute(audit.delete().where(failed, audit.c.id <= too_old.scalar_subquery()))


def record_refusal(database: Database, actor_id: str, organization_id: str | None, details: dict[str, str]) -> None:
    with changing(database) as tx:
        record(tx, AuditAction.WRITE_REFUSED, actor_id, None, organization_id, **details)


def read(
    database: Database, before: int | None, size: int, only_organization: str, **filters: str
) -> tuple[Sequence[Row], int | None]:
    """The newest entries before an id, and the `before` of the next page if there is one."""
    if filters["action"] not in ("", *AuditAction):
        message = f"There is no action {quoted(filters['action'])}. The actions are: {', '.join(AuditAction)}."
        raise TenonError(Reason.INVALID_REQUEST, message)
    wanted = audit.select().where(*matching(audit, **filters), *matching(audit, organization_id=only_organization))
    if before is not None:
        wanted = wanted.where(audit.c.id < before)
    with database.read() as tx:
        entries = tx.execute(wanted.order_by(audit.c.id.desc()).limit(size + 1)).all()
    return entries[:size], entries[size].id + 1 if len(entries) > size else None
