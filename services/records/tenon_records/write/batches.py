"""Runs many operations in one transaction."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from tenon_model.errors import TenonError
from tenon_model.objects.system_fields import ID
from tenon_records.query.parameters import malformed
from tenon_records.write.operations import Operation
from tenon_records.write.outcomes import Outcome, Unwritten, Written
from tenon_records.write.unit import UnitOfWork
from tenon_records.write.writer import Writer

_ROLLED_BACK = Unwritten("ROLLED_BACK", "It was undone, because another record of this atomic batch was refused.")
_NOT_ATTEMPTED = Unwritten("NOT_ATTEMPTED", "It was not tried, because an earlier record was refused.")


@contextmanager
def numbered(index: int) -> Iterator[None]:
    """Makes a refusal name its place in the batch."""
    try:
        yield
    except TenonError as error:
        if error.reason.http_status >= 500:
            raise
        message = f"Record {index} was refused, so nothing was written: {error.message}"
        raise TenonError(error.reason, message, **error.details, index=index) from None


def single(unit: UnitOfWork, operations: Sequence[Operation]) -> list[Written]:
    return [Writer(unit.scope, unit.statements).apply(operations[0])]


def all_or_nothing(unit: UnitOfWork, operations: Sequence[Operation]) -> list[Written]:
    writer = Writer(unit.scope, unit.statements)
    records: list[Written] = []
    writer.foresee(operations)
    for index, operation in enumerate(operations):
        with numbered(index):
            records.append(writer.apply(_with_earlier_ids(operation, records)))
    return records


def reported(unit: UnitOfWork, operations: Sequence[Operation], *, atomic: bool, persevere: bool) -> list[Outcome]:
    writer, statements = Writer(unit.scope, unit.statements), unit.statements
    outcomes: list[Outcome] = []
    writer.foresee(operations)
    if atomic:
        statements.command("SAVEPOINT undo")
    for operation in operations:
        if not atomic:
            statements.command("SAVEPOINT undo")
        try:
            outcomes.append(writer.apply(operation))
        except TenonError as error:
            if error.reason.http_status >= 500:
                raise
            statements.command("ROLLBACK TO undo")
            if atomic:
                outcomes = [_ROLLED_BACK] * len(outcomes)
            outcomes.append(Unwritten(error.reason.name, error.message, error.details))
            if atomic or not persevere:
                break
        if not atomic:
            statements.command("RELEASE undo")
    return outcomes + [_NOT_ATTEMPTED] * (len(operations) - len(outcomes))


def _with_earlier_ids(operation: Operation, earlier: list[Written]) -> Operation:
    def resolved(value: Any) -> Any:
        if not (isinstance(value, dict) and value.keys() == {"$ref"}):
            return value
        if type(value["$ref"]) is not int or not 0 <= value["$ref"] < len(earlier):
            malformed("`$ref` must be the index of an earlier record of this batch, counted from 0.")
        return earlier[value["$ref"]].record[ID]

    ids = {
        lookup.name: [resolved(one) for one in value] if isinstance(value, list) else resolved(value)
        for lookup in operation.accessor.object.lookups
        if isinstance(value := operation.data.get(lookup.name), dict | list)
    }
    return replace(operation, data=operation.data | ids) if ids else operation
