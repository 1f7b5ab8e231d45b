"""The queue of `async` hooks. A run is added with the write that starts it, and taken with its own effects."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model import jsontext
from tenon_store.deadlines import check_deadline
from tenon_store.jobs.tables import hook_runs
from tenon_store.queries import Query, insert_query, parameter
from tenon_store.tables import row_security


class HookRun(NamedTuple):
    """One `async` hook that is still to run for one event."""

    id: str
    organization_id: str
    user_id: str
    table_id: int
    due_at: int
    failures: int
    size: int
    call: str
    """JSON: the hook, its event, and the logic that led to it."""
    records: str
    """JSON: a list of records, whose stored values go by field id."""


_c = hook_runs.c
_ADD = insert_query(hook_runs)
_BACKLOG = Query(sa.select(sa.func.count(), sa.func.sum(_c.size)).where(_c.organization_id == parameter("own")))
_EARLIEST = Query(sa.select(sa.func.min(_c.due_at)))
_NEXT = Query(
    sa.select(*(_c[name] for name in HookRun._fields))
    .where(_c.organization_id > parameter("after"), _c.due_at <= parameter("now"))
    .order_by(_c.organization_id, _c.due_at, _c.id)
    .limit(1)
)
_NEXT_OWN = Query(
    sa.select(*(_c[name] for name in HookRun._fields))
    .where(_c.organization_id == parameter("own"), _c.due_at <= parameter("now"))
    .order_by(_c.due_at, _c.id)
    .limit(1)
)
_SAME = _c.id == parameter("chosen"), _c.failures == parameter("failed")
_TAKE = Query(hook_runs.delete().where(*_SAME).returning(_c.records))
_POSTPONE = Query(hook_runs.update().where(*_SAME).values(due_at=parameter("due"), failures=parameter("count")))


def add(tx: Connection, run: HookRun) -> None:
    _ADD.run(tx, **run._asdict())


def backlog(tx: Connection, organization_id: str) -> tuple[int, int]:
    """How many runs of the organization wait, and their bytes."""
    [(count, size)] = _BACKLOG.run(tx, own=organization_id)
    return count, int(size or 0)


def earliest(tx: Connection) -> int | None:
    row_security.admit_all(tx)
    due_at: int | None = _EARLIEST.run(tx)[0][0]
    return due_at


def next_due(tx: Connection, now: int, after: str) -> HookRun | None:
    """Organizations take turns, in the order of their ids. `after` had the last one."""
    row_security.admit_all(tx)
    found = _NEXT.run(tx, after=after, now=now) or _NEXT.run(tx, after="", now=now)
    return HookRun(*found[0]) if found else None


def next_due_of(tx: Connection, now: int, organization_id: str) -> HookRun | None:
    row_security.admit_all(tx)
    found = _NEXT_OWN.run(tx, own=organization_id, now=now)
    return HookRun(*found[0]) if found else None


def take(tx: Connection, run: HookRun) -> str | None:
    """Removes the run, and gives its records as they are. None if another attempt has ended since it was read."""
    found = _TAKE.run(tx, chosen=run.id, failed=run.failures)
    return found[0][0] if found else None


def postpone(tx: Connection, run: HookRun, due_at: int, failures: int) -> None:
    _POSTPONE.run(tx, chosen=run.id, failed=run.failures, due=due_at, count=failures)


def postpone_all(tx: Connection, first: HookRun, due_at: int) -> None:
    """The organization's runs, from the one that is due first. They keep their order."""
    own = hook_runs.update().where(_c.organization_id == first.organization_id)
    tx.execute(own.values(due_at=_c.due_at + (due_at - first.due_at)))


def scrub(tx: Connection, table_id: int, field_ids: Collection[int] | None) -> None:
    """Takes these fields' values out of the waiting runs. Without `field_ids`, it removes the table's runs."""
    own = _c.table_id == table_id
    if field_ids is None:
        tx.execute(hook_runs.delete().where(own))
        return
    gone = set(map(str, field_ids))
    for run_id in tx.scalars(sa.select(_c.id).where(own)).all() if gone else ():
        check_deadline()
        records = jsontext.load(tx.scalar(sa.select(_c.records).where(_c.id == run_id)) or "[]")
        left = [record and {key: value for key, value in record.items() if key not in gone} for record in records]
        tx.execute(hook_runs.update().where(_c.id == run_id).values(records=jsontext.dump(left)))
