"""Who may manage a record's shares, and how many there may be."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model import limits
from tenon_model.errors import Reason, TenonError
from tenon_model.objects.layout import StoredObject
from tenon_model.objects.system_fields import ORGANIZATION
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope, not_found
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import Statements, admits
from tenon_store.backends.base.dialect import RowLock
from tenon_store.sql.fragments import Sql, joined
from tenon_store.tables import shares
from tenon_store.tables.catalog import record_shares


class ManagedRecord(NamedTuple):
    """A record whose shares the caller may manage."""

    table: StoredObject
    organization: str
    """Whose people it may be shared with."""
    key: dict[str, Any]
    shares: Sequence[Any]


def managed_record(
    scope: RequestScope,
    accessor: ObjectAccessor,
    record_id: str,
    statements: Statements,
    lock: RowLock,
    *,
    to_give_edit: bool,
) -> ManagedRecord:
    subject, access = accessor.object, accessor.access
    own = subject.columns[ORGANIZATION] if subject.definition.walled else Sql("NULL")
    columns = joined(", ", [own, admits(accessor, Purpose.SHARE), admits(accessor, Purpose.UPDATE)])
    if not (rows := statements.select(accessor, Purpose.READ, columns, statements.among([record_id]), lock)):
        raise not_found(accessor, record_id)
    [(organization, may_share, may_update)] = rows
    if not may_share:
        raise access.denial(
            "A record's shares are managed by its owner, and by those whose write scope covers it. Ask one of them."
        )
    if to_give_edit and not may_update:
        raise access.denial("You may not update this record, so you cannot let others. Share it with `read`.")
    key = shares.key_of(subject.rows.stored, organization, record_id)
    return ManagedRecord(
        subject.rows.stored,
        organization or scope.principal.organization_id or "",
        key,
        shares.of_record(statements.tx, key),
    )


def require_room(tx: Connection, record: ManagedRecord) -> None:
    own = {name: record.key[name] for name in ("table_id", "organization_id")}
    in_all = tx.execute(sa.select(sa.func.count()).select_from(record_shares).filter_by(**own)).scalar_one()
    for used, limit, what in (
        (len(record.shares), limits.SHARES_OF_A_RECORD, "A record"),
        (in_all, limits.SHARES, "One object's records"),
    ):
        if used >= limit:
            message = f"{what} may have {limit:,} shares. Revoke some, and share with a team or by a rule."
            raise TenonError(Reason.QUOTA_EXCEEDED, message, resource="shares", used=used, limit=limit)
