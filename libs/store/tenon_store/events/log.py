"""Appends events. An event's values are stored by field id, so that they survive a rename."""

import secrets
import threading
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum, auto
from typing import Any, Final, NamedTuple

from sqlalchemy.engine import Connection

from tenon_model import chains, jsontext
from tenon_model.admission.interpreter import paced
from tenon_model.chains import Chain
from tenon_model.objects.field_types import MASKED
from tenon_model.objects.layout import StoredObject
from tenon_model.objects.system_fields import ORGANIZATION
from tenon_model.objects.values import MASK
from tenon_store.backends import backend_of

SHARED: Final = ""
"""The organization of an event whose object is outside the wall."""

_appended = threading.local()


class Action(StrEnum):
    """What happened to a record."""

    CREATE = auto()
    UPDATE = auto()
    DELETE = auto()


class Cause(StrEnum):
    """What made a change."""

    REQUEST = auto()
    HOOK = auto()
    FLOW = auto()
    IMPORT = auto()
    SEED = auto()
    CASCADE = auto()


_LOGIC_CAUSES: Final = {"hook": Cause.HOOK, "flow": Cause.FLOW, "job": Cause.FLOW}


class RecordChange(NamedTuple):
    """One record's change, as values by field name in the form in which they are read. Computed fields are ignored."""

    record_id: str
    before: Mapping[str, Any] | None
    """None for a create. For a delete, every stored field. For an update, the organization and what `after` has."""
    after: Mapping[str, Any] | None
    """None for a delete. For a create, every stored field. For an update, only the fields that were written."""

    @property
    def action(self) -> Action:
        return Action.CREATE if self.before is None else Action.DELETE if self.after is None else Action.UPDATE


def append(
    tx: Connection,
    stored: StoredObject,
    changes: Sequence[RecordChange],
    *,
    actor_id: str | None,
    cause: Cause,
    at: int,
    payer_id: str = SHARED,
    chain: Chain = (),
    revision: int | None = None,
) -> list[tuple[str, int]]:
    """Appends one event for each change, in order and in one statement. Returns whom each counts for, and its size.

    An event outside the wall counts for `payer_id`. One without the ledger's `revision` starts no automation.

    Call it after the rows are written, since their locks are what keeps one record's events in order.
    """
    rows: list[dict[str, Any]] = []
    chain_text = chains.dump(chain) if chain else None
    if chain and cause is not Cause.CASCADE:
        cause = _LOGIC_CAUSES.get(chain[-1].kind, cause)
    ids = secrets.token_hex(12 * len(changes))  # a draw for each would keep other threads from the interpreter's lock
    for place, change in enumerate(paced(changes)):
        values = jsontext.encode(dict(_changed_values(stored, change)))
        organization_id = (change.before or change.after or {})[ORGANIZATION] if stored.layout.walled else SHARED
        rows.append(
            {
                "id": ids[24 * place : 24 * place + 24],
                "table_id": stored.layout.table_id,
                "record_id": change.record_id,
                "organization_id": organization_id,
                "payer_id": None if organization_id else payer_id,
                "actor_id": actor_id,
                "action": change.action.value,
                "cause": cause.value,
                "at": at,
                "kept": stored.definition.tracks_history,
                "size": len(values),
                "changes": values,
                "chain": chain_text,
                "revision": revision,
            }
        )
        del values  # the appender may let go of a large one early
    if rows:
        backend_of(tx).events.append(tx, rows)
        if revision is not None:
            vars(_appended)[str(stored.layout.table_id)] = revision
    return [(row["organization_id"] or payer_id, row["size"]) for row in rows]


def take_appended() -> list[tuple[int, int]]:
    """The tables to which this thread has appended events that may start automation, each with their revision."""
    taken = [(int(table_id), revision) for table_id, revision in vars(_appended).items()]
    vars(_appended).clear()
    return taken


def _changed_values(stored: StoredObject, change: RecordChange) -> Iterator[tuple[int, tuple[int, Any, Any]]]:
    """By field id: the column's id, and the value before and after. A password or a secret is only ever its mask.

    A delete has every column, which tells a value that was null from a field that the record did not have.
    """
    columns, fields = stored.layout.columns, stored.definition.fields
    before, after = change.before or {}, change.after or {}
    for name in before if change.after is None else after:
        old, new = before.get(name), after.get(name)
        if (column := columns.get(name)) is None:
            continue
        if old is None and new is None:
            if change.after is not None:
                continue
        elif fields[name].kind in MASKED:
            old, new = (None if value is None else MASK for value in (old, new))
        elif old == new and (not fields[name].structured or jsontext.dump(old) == jsontext.dump(new)):  # 1 == True
            continue
        yield column.field_id, (column.id, old, new)
