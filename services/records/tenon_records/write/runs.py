"""Cuts a batch into runs: operations on one object that are written together, with the answers that they get in turn.

Two operations conflict if one writes what the other reads. An operation joins its object's last run unless it
conflicts with that run or a later one. So each object's operations keep their order, and no operation passes a delete.
"""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cache
from itertools import islice

import msgspec

from tenon_model.objects.fields import Field, is_envelope
from tenon_model.objects.prepare import needed_of_parent
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.write.lookups import reads_every_row
from tenon_records.write.operations import Operation, as_id
from tenon_records.write.unit import UnitOfWork

_PASSED_RUNS = 32
"""The most that an operation is moved ahead of, which keeps the cutting linear."""


class _Part(Enum):
    """What of an object is read or written."""

    ROW = auto()
    EXISTENCE = auto()
    """These two are of one record."""
    STORED_ROWS = auto()
    """Any row that exists already."""
    ALL_ROWS = auto()


_Key = tuple[str, _Part, str]


class _Run(msgspec.Struct):
    accessor: ObjectAccessor
    deletes: bool
    indexes: list[int] = msgspec.field(default_factory=list)
    reads: set[_Key] = msgspec.field(default_factory=set)
    writes: set[_Key] = msgspec.field(default_factory=set)


def independent_runs(unit: UnitOfWork, operations: Sequence[Operation]) -> list[list[int]]:
    """The indexes of each run's operations, in the order in which to write them."""
    if any(accessor.hooks.reach_records for accessor in _hooked(unit, operations)):  # which may read or write anything
        return [[index] for index in range(len(operations))]
    runs: list[_Run] = []
    reads_of = cache(lambda accessor: _Reads(unit, accessor))
    for index, operation in enumerate(operations):
        accessor, deletes, writes = operation.accessor, operation.action == "delete", set(_writes(operation))
        reads = {(accessor.name, _Part.ROW, operation.record_id)}
        if not deletes:  # which find out for themselves whether their cascades meet
            reads.update(reads_of(accessor).of(operation))
        home = None
        for run in islice(reversed(runs), 1 if deletes else _PASSED_RUNS):
            if run.deletes != deletes or not (reads.isdisjoint(run.writes) and writes.isdisjoint(run.reads)):
                break
            if run.accessor is accessor:
                home = run
                break
        if home is None:
            runs.append(home := _Run(accessor, deletes))
        home.indexes.append(index)
        home.reads |= reads
        home.writes |= writes
    return [run.indexes for run in runs]


def _hooked(unit: UnitOfWork, operations: Sequence[Operation]) -> set[ObjectAccessor]:
    """The objects whose hooks the operations may fire."""
    if any(operation.action == "delete" for operation in operations):
        return set(filter(None, unit.scope.opened.values()))
    return {operation.accessor for operation in operations}


def _writes(operation: Operation) -> Iterator[_Key]:
    name = operation.accessor.name
    yield name, _Part.ROW, operation.record_id
    yield name, _Part.ALL_ROWS, ""
    if operation.action != "update":
        yield name, _Part.EXISTENCE, operation.record_id
    if operation.action != "create" and operation.id:
        yield name, _Part.STORED_ROWS, ""


class _Reads:
    """What a create or an update of one object reads, apart from its own row."""

    def __init__(self, unit: UnitOfWork, accessor: ObjectAccessor) -> None:
        self._accessor, definition = accessor, accessor.object.definition
        self._always = _masters(accessor)
        self._summarised = {(name, _Part.ALL_ROWS, "") for name in accessor.summarised}
        self._lookups: list[tuple[Field, _Part, set[_Key]]] = []
        for lookup in accessor.object.lookups:
            if (target := unit.object(lookup.reference or "")) is None:
                continue
            is_master = definition.master is not None and definition.master.name == lookup.name
            if is_master and accessor.object.reads_parent:
                self._always |= {(target.name, _Part.STORED_ROWS, ""), *_masters(target)}
                needed = needed_of_parent(definition, target.object.definition)
                if any(target.object.fields[name].summary for name in needed):
                    self._always |= {(name, _Part.ALL_ROWS, "") for name in target.summarised}
            if is_envelope(lookup.default):
                self._always |= {(target.name, _Part.ALL_ROWS, ""), *_masters(target)}
            if is_master or not reads_every_row(target):
                self._lookups.append((lookup, _Part.ROW, _masters(target)))
            elif target is not accessor or accessor.name in accessor.summarised:
                self._lookups.append((lookup, _Part.EXISTENCE, set()))
            # Otherwise the row writer follows the lookup within the run.

    def of(self, operation: Operation) -> Iterator[_Key]:
        yield from self._always
        # A new record has no children, unless they name it in a text field, which nothing checks.
        if not operation.new_id and (operation.action != "create" or self._accessor.summarises_by_text):
            yield from self._summarised
        for lookup, part, masters in self._lookups:
            given = operation.data.get(lookup.name)
            if (value := lookup.default if given is None else given) is not None:
                yield from masters
                for one in value if isinstance(value, list) else [value]:
                    yield lookup.reference or "", part, as_id(one)


def _masters(accessor: ObjectAccessor) -> set[_Key]:
    """Those whose rows decide who may read and change the object's."""
    return {
        (name, _Part.STORED_ROWS, "") for name in accessor.access.objects - {accessor.name} | accessor.access.followed
    }
