"""The audit log. An entry is written in the transaction of the change that it tells of."""

from collections.abc import Mapping, Sequence
from enum import StrEnum, auto
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_identity.paging import matching
from tenon_identity.store import Row, changing
from tenon_identity.tables import audit, users
from tenon_model import clock, jsontext, limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_store.database import Database


class AuditAction(StrEnum):
    """What an audit entry tells of."""

    SIGNED_IN = auto()
    SIGN_IN_FAILED = auto()
    USER_CREATED = auto()
    USER_BANNED = auto()
    USER_UNBANNED = auto()
    USER_REMOVED = auto()
    SERVICE_ACCOUNT_CREATED = auto()
    RECORDS_HANDED_OVER = auto()
    ADDRESS_RECLAIMED = auto()
    PASSWORD_CHANGED = auto()
    PASSWORD_RESET = auto()
    ADDRESS_PROVED = auto()
    ADDRESS_CHANGED = auto()
    TWO_FACTOR_ENABLED = auto()
    TWO_FACTOR_REMOVED = auto()
    BACKUP_CODES_RENEWED = auto()
    BACKUP_CODE_USED = auto()
    PROVIDER_LINKED = auto()
    PROVIDER_UNLINKED = auto()
    ORGANIZATION_CREATED = auto()
    ORGANIZATION_UPDATED = auto()
    ORGANIZATION_SUSPENDED = auto()
    ORGANIZATION_RESUMED = auto()
    ORGANIZATION_EXPORTED = auto()
    ORGANIZATION_IMPORTED = auto()
    ORGANIZATION_ERASED = auto()
    QUOTA_CHANGED = auto()
    INVITATION_CREATED = auto()
    INVITATION_CLOSED = auto()
    MEMBER_ADDED = auto()
    MEMBER_ROLE_CHANGED = auto()
    MEMBER_REMOVED = auto()
    MEMBER_PLACED = auto()
    UNIT_CREATED = auto()
    UNIT_UPDATED = auto()
    UNIT_REMOVED = auto()
    TEAM_CREATED = auto()
    TEAM_UPDATED = auto()
    TEAM_REMOVED = auto()
    TEAM_MEMBER_ADDED = auto()
    TEAM_MEMBER_REMOVED = auto()
    KEY_CREATED = auto()
    KEY_REVOKED = auto()
    GRANT_CREATED = auto()
    GRANT_REVOKED = auto()
    BINDING_CREATED = auto()
    BINDING_REVOKED = auto()
    WRITE_REFUSED = auto()
    BACKUP_RESTORED = auto()


_DAY = 86_400_000
_REPEATABLE = (
    AuditAction.TWO_FACTOR_ENABLED,
    AuditAction.BACKUP_CODES_RENEWED,
    AuditAction.PROVIDER_LINKED,
    AuditAction.MEMBER_PLACED,
    AuditAction.UNIT_CREATED,
    AuditAction.UNIT_UPDATED,
    AuditAction.TEAM_CREATED,
    AuditAction.TEAM_UPDATED,
    AuditAction.TEAM_MEMBER_ADDED,
    AuditAction.ORGANIZATION_UPDATED,
    AuditAction.KEY_CREATED,
    AuditAction.GRANT_CREATED,
    AuditAction.SERVICE_ACCOUNT_CREATED,
    AuditAction.RECORDS_HANDED_OVER,
    AuditAction.MEMBER_ROLE_CHANGED,
)
"""Those that cost their actor nothing, and that no other limit bounds. Entries are kept for good."""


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
    if actor_id and action in _REPEATABLE and _has_used_up_today(tx, actor_id):
        limit = limits.DAILY_AUDIT_ENTRIES
        message = f"You have made {limit:,} audited changes in 24 hours, which is the limit. Try again tomorrow."
        raise TenonError(Reason.QUOTA_EXCEEDED, message, resource="audit", used=limit, limit=limit)
    entry = {"action": action.value, "actor_id": actor_id, "user_id": user_id, "organization_id": organization_id}
    tx.execute(audit.insert(), entry | {"occurred_at": clock.now(), "details": jsontext.dump(details)})


def record_each(
    tx: Connection, action: AuditAction, actor_id: str, organization_id: str, details: Mapping[str, dict[str, Any]]
) -> None:
    """One entry for each user in `details`. The daily limit admits them all, or none."""
    (first_id, first), *others = details.items()
    record(tx, action, actor_id, first_id, organization_id, **first)
    entry = {"action": action.value, "actor_id": actor_id, "organization_id": organization_id}
    entry_at = entry | {"occurred_at": clock.now()}
    if others:
        tx.execute(
            audit.insert(), [entry_at | {"user_id": user, "details": jsontext.dump(each)} for user, each in others]
        )


def record_failed_sign_in(tx: Connection, user_id: str | None) -> None:
    """Anyone can cause these, so only the newest are kept."""
    record(tx, AuditAction.SIGN_IN_FAILED, None, user_id)
    failed = audit.c.action == AuditAction.SIGN_IN_FAILED.value
    too_old = sa.select(audit.c.id).where(failed).order_by(audit.c.id.desc()).offset(limits.AUDITED_FAILURES).limit(1)
    tx.execute(audit.delete().where(failed, audit.c.id <= too_old.scalar_subquery()))


def record_refusal(database: Database, actor_id: str, organization_id: str | None, details: dict[str, str]) -> None:
    with changing(database) as tx:
        if not _has_used_up_today(tx, actor_id):
            record(tx, AuditAction.WRITE_REFUSED, actor_id, None, organization_id, **details)


def _has_used_up_today(tx: Connection, actor_id: str) -> bool:
    today = sa.select(audit.c.id).where(audit.c.actor_id == actor_id, audit.c.occurred_at > clock.now() - _DAY)
    if tx.scalar(today.offset(limits.DAILY_AUDIT_ENTRIES - 1).limit(1)) is None:
        return False
    return not tx.scalar(sa.select(users.c.made_by_deployment).filter_by(id=actor_id))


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
