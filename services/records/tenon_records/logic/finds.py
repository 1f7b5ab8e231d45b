"""Holds a read to the find hooks of every object that it draws on.

An object whose hook refuses is closed to that read, as if the caller lacked the right: a request for its records is
refused, a lookup to it keeps its id, and a summary, a filter or the feed finds none of them.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_logic.errors import ends_request, is_too_deep
from tenon_logic.hooks import Dispatch, Firing
from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.objects.system_fields import ID, ORGANIZATION
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import scoped
from tenon_records.access.transactions import Plan
from tenon_records.write.sizes import in_pieces, stored_size
from tenon_records.write.unit import UnitOfWork, UnitRunner
from tenon_store.sql.fragments import Sql, joined

T = TypeVar("T")


def hooked_read(units: UnitRunner, caller: Caller, plan: Plan[T]) -> T:
    def work(unit: UnitOfWork) -> T:
        if not unit.scope.is_polled:
            return read_under_hooks(unit, plan)
        with suppress(_UndoneError), unit.savepoint():
            result = read_under_hooks(unit, plan)
            raise _UndoneError(Reason.INTERNAL_ERROR, "")
        return result

    def planned(scope: RequestScope) -> Any:
        plan(scope)  # which opens its objects before the transaction
        return work

    result: T = units.read(caller, planned)
    return result


def read_under_hooks(outer: UnitOfWork, plan: Plan[T]) -> T:
    """It is planned again for each object that a hook closes."""
    refused: dict[str, TenonError] = {}
    begun: set[str] = set()
    while True:
        scope = outer.scope.for_logic(outer.scope.principal, outer.scope.chain)
        scope.refused = dict(refused)
        scope.find_hooks = finds = FindHooks(unit := outer.nested(scope))
        work = plan(scope)
        unit.cover()
        hooked = [name for name in scope.with_find_hooks() if name not in refused]
        if not (refusals := finds.refusals([name for name in hooked if name not in begun], "beforeFind")):
            result = work(outer.statements)
            if not (refusals := finds.refusals([name for name in hooked if name not in finds.shown], "afterFind")):
                return result
        begun.update(hooked)
        refused |= refusals


class _UndoneError(TenonError):
    """Takes back what hooks wrote for a read that a watch repeats, which each such write would wake."""


class FindHooks:
    """The find hooks of one read."""

    def __init__(self, unit: UnitOfWork) -> None:
        self._unit, self._statements = unit, unit.statements
        self.shown: set[str] = set()
        """The objects whose afterFind hooks have been given records."""

    def refusals(self, names: Sequence[str], event: str) -> dict[str, TenonError]:
        """Of the hooks of these objects, which are given no record."""
        accessors = [accessor for name in names if (accessor := self._unit.object(name))]
        found = {each.name: self._refusal(each, event, []) for each in accessors if each.access.allows("read")}
        return {name: refusal for name, refusal in found.items() if refusal}

    def found(self, accessor: ObjectAccessor, ids: Sequence[str]) -> None:
        if "afterFind" in accessor.hooks.by_event:
            for records in self._whole(accessor, ids):
                self._fire(accessor, "afterFind", records)

    def grouped(self, accessor: ObjectAccessor, where: Sql) -> None:
        if "afterFind" in accessor.hooks.by_event:
            statement = scoped(accessor, Purpose.READ, Sql(ID), where)
            with self._statements.within_deadline():
                rows = self._statements.rows(Sql(f"{statement.text} LIMIT {limits.BATCH_SIZE + 1}", statement.values))
            if len(rows) > limits.BATCH_SIZE:
                message = (
                    f"{quoted(accessor.name)} has an afterFind hook, so a query may group at most "
                    f"{limits.BATCH_SIZE:,} of its records, which is the limit. Narrow the filter."
                )
                raise TenonError(Reason.INVALID_REQUEST, message, object=accessor.name)
            self.found(accessor, [row[0] for row in rows])

    def passing(self, accessor: ObjectAccessor, records: list[Document]) -> list[Document]:
        if not records or self._refusal(accessor, "afterFind", records) is None:
            return records
        half = len(records) // 2
        return self.passing(accessor, records[:half]) + self.passing(accessor, records[half:]) if half else []

    def passing_ids(self, accessor: ObjectAccessor, ids: Sequence[str]) -> set[str]:
        if "afterFind" not in accessor.hooks.by_event:
            return set(ids)
        pieces = self._whole(accessor, ids)
        return {record[ID] for records in pieces for record in self.passing(accessor, records)}

    def _whole(self, accessor: ObjectAccessor, ids: Sequence[str]) -> Iterator[list[Document]]:
        """With every field, whichever the read selects, a few megabytes at a time."""
        statements, everything = self._statements, accessor.everything
        columns = joined(", ", [Sql(ID), stored_size(accessor)])
        sizes = statements.select(accessor, Purpose.UPKEEP, columns, statements.among(ids))
        places = {record_id: place for place, record_id in enumerate(ids)}
        for piece in in_pieces(dict(sizes)):
            rows = statements.select(accessor, Purpose.UPKEEP, everything.columns, statements.among(piece))
            yield [everything.stored(row) for row in sorted(rows, key=lambda row: places[row[0]])]

    def _refusal(self, accessor: ObjectAccessor, event: str, records: list[Document]) -> TenonError | None:
        if event not in accessor.hooks.by_event:
            return None
        try:
            with self._unit.savepoint():
                self._fire(accessor, event, records)
        except TenonError as error:
            if ends_request(error) or is_too_deep(error):
                raise
            return error
        return None

    def _fire(self, accessor: ObjectAccessor, event: str, records: list[Document]) -> None:
        """A hook runs inside one organization, so under `group` each has its own records."""
        runner, where = self._unit.hooks.of(accessor), self._unit.scope.filters.get(accessor.name)
        dispatch = Dispatch(options={} if where is None else {"where": where})
        if event == "beforeFind":
            runner.find(Firing(event, None, {}, dispatch=dispatch))
            return
        self.shown.add(accessor.name)
        by_organization: dict[str | None, list[Document]] = {} if records else {None: []}
        for record in records:
            organization = record.get(ORGANIZATION) if accessor.object.definition.walled else None
            by_organization.setdefault(organization, []).append(record)
        for organization, some in by_organization.items():
            runner.find(Firing(event, organization, {}, result=some, dispatch=dispatch))
