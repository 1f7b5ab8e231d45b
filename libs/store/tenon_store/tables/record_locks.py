"""Locks that keep a record as it is while it awaits approval. Only writes of a lockable table look for them."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.objects.layout import StoredObject
from tenon_store.events.log import SHARED, Action
from tenon_store.queries import chunks
from tenon_store.tables import guards
from tenon_store.tables.catalog import lockable, record_locks
from tenon_store.tables.row_changes import RowChange, ids_by_organization

_GUARD_SECONDS = 2.0
_c = record_locks.c


def is_lockable(tx: Connection, stored: StoredObject) -> bool:
    return bool(tx.scalar(sa.select(sa.exists().where(lockable.c.table_id == stored.layout.table_id))))


def make_lockable(tx: Connection, stored: StoredObject) -> None:
    """For good. It waits for the writes under way, since they do not look for locks."""
    if not guards.take(tx, guards.Guard.DEFINITION.of(stored.definition.name), _GUARD_SECONDS):
        raise TenonError(Reason.SERVICE_UNAVAILABLE, f"{quoted(stored.definition.name)} is busy. Try again.")
    if not is_lockable(tx, stored):
        tx.execute(lockable.insert().values(table_id=stored.layout.table_id))
    guards.note_lockable(tx, stored.layout.table_id)


def lock(tx: Connection, stored: StoredObject, organization: str | None, record_id: str, holder: str) -> None:
    """The transaction holds the record's row. Raises RECORD_LOCKED if another holder has the lock."""
    key = {"table_id": stored.layout.table_id, "organization_id": organization or SHARED, "record_id": record_id}
    if (present := tx.scalar(sa.select(_c.holder).filter_by(**key))) is None:
        tx.execute(record_locks.insert().values(**key, holder=holder))
    elif present != holder:
        raise _locked(stored, record_id)


def unlock(tx: Connection, stored: StoredObject, organization: str | None, record_id: str, holder: str) -> bool:
    """Whether that holder had the lock."""
    held = record_locks.delete().where(_of(stored, organization, [record_id]), _c.holder == holder)
    return bool(tx.execute(held).rowcount)


def enforce(tx: Connection, stored: StoredObject, changes: Sequence[RowChange], *, system: bool) -> None:
    """Refuses the update of a locked record, except with system rights. A delete takes the lock with it."""
    if not guards.may_have_locks(tx, stored.layout.table_id):
        return
    for updated in () if system else _naming(stored, changes, Action.UPDATE):
        if (record_id := tx.scalar(sa.select(_c.record_id).where(updated).limit(1))) is not None:
            raise _locked(stored, record_id)
    for deleted in _naming(stored, changes, Action.DELETE):
        tx.execute(record_locks.delete().where(deleted))


def _naming(stored: StoredObject, changes: Sequence[RowChange], action: Action) -> Iterator[sa.ColumnElement[bool]]:
    ids = ids_by_organization(change for change in changes if change.action is action)
    return (_of(stored, organization, chunk) for organization, some in ids.items() for chunk in chunks(some))


def _of(stored: StoredObject, organization: str | None, ids: list[str]) -> sa.ColumnElement[bool]:
    own = (_c.table_id == stored.layout.table_id) & (_c.organization_id == (organization or SHARED))
    return own & _c.record_id.in_(ids)


def _locked(stored: StoredObject, record_id: str) -> TenonError:
    name = stored.definition.name
    message = (
        f"The {quoted(name)} record {quoted(record_id)} is locked while it awaits approval. "
        "Wait for the decision, or recall the request."
    )
    return TenonError(Reason.RECORD_LOCKED, message, object=name)
