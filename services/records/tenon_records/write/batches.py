"""Applies a request's operations in its unit of work, and decides what a refusal of one means for the others."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from tenon_model.errors import TenonError
from tenon_model.objects.record_ids import new_record_id
from tenon_model.objects.system_fields import ID
from tenon_model.structs import replace
from tenon_records.query.parameters import malformed
from tenon_records.write.operations import Operation
from tenon_records.write.outcomes import Outcome, Unwritten, Written, as_refusal
from tenon_records.write.runs import independent_runs
from tenon_records.write.unit import UnitOfWork
from tenon_records.write.writer import Writer
from tenon_store.events.log import Cause
from tenon_store.tables.row_changes import InterdependentError

_ROLLED_BACK = Unwritten("ROLLED_BACK", "It was undone, because another record of this atomic batch was refused.")
_NOT_ATTEMPTED = Unwritten("NOT_ATTEMPTED", "It was not tried, because an earlier record was refused.")


@contextmanager
def numbered(index: int) -> Iterator[None]:
    """Makes a refusal name its place in the batch."""
    try:
        yield
    except TenonError as error:
        message = f"Record {index} was refused, so nothing was written: {as_refusal(error).message}"
        raise TenonError(error.reason, message, **error.details, index=index) from None


def single(unit: UnitOfWork, operations: Sequence[Operation]) -> list[Written]:
    [result] = Writer(unit, operations).apply(operations)
    if isinstance(result, TenonError):
        raise result
    return [result]


def all_or_nothing(unit: UnitOfWork, operations: Sequence[Operation]) -> list[Written]:
    """Raises the first refusal. A lookup may name the record of an earlier operation by `$ref`."""
    resolved: list[Operation] = []
    bad_reference: list[TenonError] = []
    try:
        for operation in _with_new_ids(operations):
            resolved.append(_with_earlier_ids(operation, resolved))
    except TenonError as error:
        bad_reference.append(error)
    writes = []
    for index, result in enumerate([*_results(unit, resolved, atomic=True, keep_going=False), *bad_reference]):
        if isinstance(result, TenonError):
            with numbered(index):
                raise result
        writes.append(result)
    return writes


def in_turn(unit: UnitOfWork, operations: Sequence[Operation]) -> list[Written]:
    """Raises the first refusal as it is."""
    writes = []
    for result in _results(unit, _with_new_ids(operations), atomic=True, keep_going=False):
        if isinstance(result, TenonError):
            raise result
        writes.append(result)
    return writes


def reported(
    unit: UnitOfWork, operations: Sequence[Operation], *, atomic: bool, persevere: bool, cause: Cause = Cause.REQUEST
) -> list[Outcome]:
    """An outcome for every operation."""
    results: list[Written | TenonError] = []
    outcomes: list[Outcome]
    try:
        with unit.savepoint() if atomic else nullcontext():
            results = _results(
                unit, _with_new_ids(operations), atomic=atomic, keep_going=persevere and not atomic, cause=cause
            )
            if atomic and results and isinstance(results[-1], TenonError):
                raise results[-1]
        outcomes = [_unwritten(result) if isinstance(result, TenonError) else result for result in results]
    except TenonError as error:
        if not results or error is not results[-1]:
            raise
        outcomes = [*[_ROLLED_BACK] * (len(results) - 1), _unwritten(error)]
    return outcomes + [_NOT_ATTEMPTED] * (len(operations) - len(outcomes))


def _results(
    unit: UnitOfWork, operations: Sequence[Operation], *, atomic: bool, keep_going: bool, cause: Cause = Cause.REQUEST
) -> list[Written | TenonError]:
    """They end with the first refusal, unless `keep_going`. If `atomic`, the caller then rolls everything back.

    A refusal that names no operation, such as the database's of a unique value, is located by bisection: the
    piece is undone, and written again by halves. Past the refusal, pieces double again.
    """
    writer, results = Writer(unit, operations, cause), dict[int, Written | TenonError]()
    end, first_open = len(operations), 0
    for run in independent_runs(unit, operations):
        start, size, suspect_end = 0, len(run), 0
        while piece := [index for index in run[start : start + size] if index < end]:
            try:
                with nullcontext() if atomic and piece == [first_open] else unit.savepoint():
                    found = writer.apply([operations[index] for index in piece], keep_going=keep_going)
                is_undone = False
            except (TenonError, InterdependentError) as error:
                refusal = as_refusal(error) if isinstance(error, TenonError) else None
                if len(piece) > 1:
                    size, suspect_end = len(piece) // 2, start + len(piece)
                    continue
                assert refusal
                found, is_undone, size, suspect_end = [refusal], True, 1, 0
            results.update(zip(piece, found, strict=False))
            start += len(found)
            if start < suspect_end:
                size = max(1, (suspect_end - start) // 2)
            elif not is_undone:
                size *= 2
            if isinstance(found[-1], TenonError) and not keep_going:
                end = piece[len(found) - 1]  # a later run may still hold an earlier operation
            while first_open in results:
                first_open += 1
    return [results[index] for index in range(min(end + 1, len(operations)))]


def _unwritten(error: TenonError) -> Unwritten:
    return Unwritten(error.reason.name, error.message, error.details)


def _with_new_ids(operations: Sequence[Operation]) -> Sequence[Operation]:
    """Made in the batch's order, which is then the records' order too."""
    for operation in operations:
        if operation.action in ("create", "upsert") and not operation.id and operation.data.get(ID) is None:
            operation.new_id = new_record_id()
    return operations


def _with_earlier_ids(operation: Operation, earlier: list[Operation]) -> Operation:
    def resolved(value: Any) -> Any:
        if not (isinstance(value, dict) and value.keys() == {"$ref"}):
            return value
        if type(value["$ref"]) is not int or not 0 <= value["$ref"] < len(earlier):
            malformed("`$ref` must be the index of an earlier record of this batch, counted from 0.")
        return earlier[value["$ref"]].record_id

    ids = {
        lookup.name: [resolved(one) for one in value] if isinstance(value, list) else resolved(value)
        for lookup in operation.accessor.object.lookups
        if isinstance(value := operation.data.get(lookup.name), dict | list)
    }
    return replace(operation, data=operation.data | ids) if ids else operation
