"""The running counts. Each changes in the transaction that stores or removes what it counts.

A count is the sum of a few rows. A transaction changes one that no other holds, or else adds a row. So writers never
wait for each other here, and a count has no more rows than it has had writers at once.
"""

from collections.abc import Collection, Mapping
from typing import Final, NamedTuple

import msgspec
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model import limits
from tenon_model.errors import Reason, TenonError
from tenon_store.queries import Query, parameter
from tenon_store.tables.catalog import usage

NOBODY: Final = ""
"""In place of an organization: what the deployment stored, and rows outside the wall whose writer is not known."""
NO_TABLE: Final = 0
"""In place of a record table's id, for answers and jobs."""
ENTRY_BYTES: Final = 256
"""For each record, event and answer, beside its values: about what its header and its index entries take."""


class Usage(NamedTuple):
    """Bytes, by what holds them."""

    records: int = 0
    events: int = 0
    answers: int = 0
    jobs: int = 0

    @property
    def held(self) -> int:
        """What the quota limits."""
        return self.records + self.jobs

    @property
    def history(self) -> int:
        """What `history_allowance` limits. Its owner cannot delete it."""
        return self.events + self.answers


def history_allowance(quota: int) -> int:
    return min(max(limits.HISTORY_QUOTAS * quota, limits.LEAST_HISTORY_BYTES), 2**63 - 1)


_c = usage.c
_KEY = {"organization_id": parameter("organization"), "table_id": parameter("table")}
_AMOUNTS = {kind: parameter(f"more_{kind}") for kind in Usage._fields}
_AMOUNT_NAMES = [amount.key for amount in _AMOUNTS.values()]
_FREE = sa.select(_c.serial).filter_by(**_KEY).limit(1).with_for_update(skip_locked=True).correlate(None)
_ADD = Query(
    usage.update()
    .where(_c.serial == _FREE.scalar_subquery())
    .values({kind: _c[kind] + amount for kind, amount in _AMOUNTS.items()})
)
_INSERT = Query(usage.insert().values(_KEY | _AMOUNTS).inline())
_TOTAL = Query(
    sa.select(*(sa.func.sum(_c[kind]) for kind in Usage._fields)).where(_c.organization_id == parameter("organization"))
)
_SUMS = sa.select(_c.organization_id, *(sa.func.sum(_c[kind]) for kind in Usage._fields)).group_by(_c.organization_id)


class Quotas(msgspec.Struct, frozen=True):
    """What one writer is held to."""

    payer: str = NOBODY
    """The organization that is charged for what has none of its own, such as a row outside the wall."""
    limits: Mapping[str, int] = msgspec.field(default_factory=dict)
    """In bytes, for the organizations that have one."""

    def require_room(self, tx: Connection, organization_id: str, *, grew: bool = True) -> None:
        """Follows `add`. What other transactions have yet to commit is not seen.

        Unless what the organization holds `grew`, only its history can refuse the write.
        """
        if (quota := self.limits.get(organization_id)) is None:
            return
        total = _total(tx, organization_id)
        if grew and total.held > quota:
            resource, used, limit = "storage", total.held, quota
            message = (
                f"With this write the organization would hold {used:,} bytes, and its quota is {limit:,}. Delete or "
                "shorten records, which frees their room at once, or ask the operator for more."
            )
        elif total.history > (limit := history_allowance(quota)):
            resource, used = "history", total.history
            message = (
                f"With this write the organization's history would take {used:,} bytes, and its allowance is "
                f"{limit:,}. Deleting records frees none of it: room returns as events expire, 30 days after each "
                "write, except on objects with `trackHistory`. Wait, or ask the operator for a larger quota."
            )
        else:
            return
        details = {"resource": resource, "organizationId": organization_id, "used": used, "limit": limit}
        raise TenonError(Reason.QUOTA_EXCEEDED, message, **details)

    def history_is_full(self, tx: Connection, organization_id: str) -> bool:
        quota = self.limits.get(organization_id)
        return quota is not None and _total(tx, organization_id).history >= history_allowance(quota)


def _total(tx: Connection, organization_id: str) -> Usage:
    return Usage(*(int(amount or 0) for amount in _TOTAL.run(tx, organization=organization_id)[0]))


def add(tx: Connection, organization_id: str, table_id: int, change: Usage) -> None:
    if any(change):
        values = dict(zip(_AMOUNT_NAMES, change, strict=True))
        if not _ADD.count_changed(tx, organization=organization_id, table=table_id, **values):
            _INSERT.run(tx, organization=organization_id, table=table_id, **values)


def of_organizations(tx: Connection, ids: Collection[str] | None = None) -> dict[str, Usage]:
    """By default of all. One that has stored nothing is left out."""
    return _sums(tx, sa.true() if ids is None else _c.organization_id.in_(ids))


def of_table(tx: Connection, table_id: int, ids: Collection[str] | None = None) -> dict[str, Usage]:
    return _sums(tx, (_c.table_id == table_id) & (sa.true() if ids is None else _c.organization_id.in_(ids)))


def _sums(tx: Connection, which: sa.ColumnElement[bool]) -> dict[str, Usage]:
    return {owner: Usage(*map(int, amounts)) for owner, *amounts in tx.execute(_SUMS.where(which))}
