"""Where a write meets its object's hooks. Their scripts write in turn, so `logic` supplies what runs them."""

from typing import Protocol

import msgspec

from tenon_logic.hooks import HookRunner, Stopped
from tenon_model.structs import replace
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import not_found
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import Statements
from tenon_store.tables.row_changes import RowChange


class Hooks(Protocol):
    """The hooks of one unit of work."""

    def of(self, accessor: ObjectAccessor) -> HookRunner: ...

    def readable(self, accessor: ObjectAccessor, ids: list[str]) -> set[str]:
        """Those of these records that find hooks let the caller see."""


class LogicState(msgspec.Struct):
    """What the scripts of one transaction share."""

    stopped: Stopped = msgspec.field(default_factory=dict)
    deleted: list[dict[str, set[str]]] = msgspec.field(default_factory=list)
    """For each delete whose hooks are running, the ids that it has removed, by object."""
    backlogs: dict[str, tuple[int, int]] = msgspec.field(default_factory=dict)
    """By organization, the number and the bytes of its waiting `async` hooks."""
    hooks_until: float | None = None
    """On the thread's CPU clock: when no further hook may begin, while every other write waits."""


def refreshed(statements: Statements, accessor: ObjectAccessor, change: RowChange) -> RowChange:
    """After its before-hooks, which may have written the record themselves."""
    if change.previous is None or not accessor.hooks.reach_records:
        return change
    everything = accessor.everything
    if not (rows := statements.select(accessor, Purpose.UPKEEP, everything.columns, statements.among([change.id]))):
        raise not_found(accessor, change.id)
    return replace(change, previous=everything.stored(rows[0]))
