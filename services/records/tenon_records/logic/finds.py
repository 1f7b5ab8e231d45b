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
from tenon_model.objects.platform import PARENT_SWITCHES
from tenon_model.objects.system_fields import ID, ORGANIZATION
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.platform import PlatformAccess
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import scoped
from tenon_records.access.transactions import Plan
from tenon_records.schema.snapshots import ResolvedObject
from tenon_records.write.sizes import stored_size, whole_records
from tenon_records.write.unit import UnitOfWork, UnitRunner
from tenon_store.sql.aggregates import can_link, link_name
from tenon_store.sql.fragments import Sql, all_of, joined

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
            unshown = [name for name in hooked if name not in finds.shown]
            if not (refusals := finds.closed | finds.refusals(unshown, "afterFind")):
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
        self.closed: dict[str, TenonError] = {}
        """The objects whose hooks have refused a record that a served one draws on. The read must do without them."""

    def refusals(self, names: Sequence[str], event: str) -> dict[str, TenonError]:
        """Of the hooks of these objects, which are given no record."""
        accessors = [accessor for name in names if (accessor := self._unit.object(name))]
        found = {each.name: self._refusal(each, event, []) for each in accessors if each.access.allows("read")}
        return {name: refusal for name, refusal in found.items() if refusal}

    def found(self, accessor: ObjectAccessor, ids: Sequence[str]) -> None:
        if "afterFind" in accessor.hooks.by_event:
            for records in self._whole(accessor, ids):
                self._fire(accessor, "afterFind", records)
        self._judge_sources(accessor, ids)

    def grouped(self, accessor: ObjectAccessor, where: Sql) -> None:
        if "afterFind" in accessor.hooks.by_event or self._any_may_refuse(accessor.summarised):
            self.found(accessor, self._matching(accessor, where))

    def passing(self, accessor: ObjectAccessor, records: list[Document]) -> list[Document]:
        if not records or self._refusal(accessor, "afterFind", records) is None:
            return records
        half = len(records) // 2
        return self.passing(accessor, records[:half]) + self.passing(accessor, records[half:]) if half else []

    def passing_ids(self, accessor: ObjectAccessor, ids: Sequence[str]) -> set[str]:
        if "afterFind" in accessor.hooks.by_event:
            ids = [record[ID] for records in self._whole(accessor, ids) for record in self.passing(accessor, records)]
        self._judge_sources(accessor, ids)
        return set(ids)

    def _judge_sources(self, accessor: ObjectAccessor, ids: Sequence[str], depth: int = 0) -> None:
        """Gives hooks the records that these ones' summaries count, or that these attachments or comments belong to."""
        if not (ids and depth < limits.CHAIN_LENGTH and self._any_may_refuse(accessor.summarised)):
            return
        for source, where in self._sources(accessor, ids):
            found = self._matching(source, where)
            for records in self._whole(source, found) if found and self._any_may_refuse({source.name}) else ():
                if refusal := self._refusal(source, "afterFind", records):
                    self.closed[source.name] = refusal
                    break
            else:
                if not isinstance(accessor.access, PlatformAccess):
                    self._judge_sources(source, found, depth + 1)

    def _sources(self, accessor: ObjectAccessor, ids: Sequence[str]) -> Iterator[tuple[ObjectAccessor, Sql]]:
        statements, dialect = self._statements, self._statements.dialect
        if isinstance(accessor.access, PlatformAccess) and accessor.name in PARENT_SWITCHES:
            for name in [parent.name for parent in accessor.access.parents]:
                if self._any_may_refuse({name}) and (parent := self._readable(name)):
                    its = all_of([statements.among(ids), Sql(f"parent_table = {parent.object.rows.layout.table_id}")])
                    rows = statements.select(accessor, Purpose.UPKEEP, Sql("parent_record"), its)
                    yield parent, statements.among([row[0] for row in rows])
        counted: dict[tuple[ObjectAccessor, str], None] = {}
        for field in accessor.object.fields.values():
            if field.summary and (child := self._readable(field.summary.object)):
                links = [link for link in child.object.lookups if link.reference == accessor.name]
                with suppress(TenonError):  # such a summary is null
                    counted[child, child.term(link_name(field.summary, accessor.name, links)).name] = None
        for child, name in counted:
            if can_link(link := child.term(name)) and self._any_may_refuse({child.name, *child.summarised}):
                if link.field.multiple:
                    yield child, dialect.some_element(link.sql, dialect.among(dialect.element, ids))
                else:
                    yield child, dialect.among(link.sql, ids)

    def _readable(self, name: str) -> ObjectAccessor | None:
        accessor = None if name in self.closed or name in self._unit.scope.refused else self._unit.object(name)
        return accessor if accessor and accessor.access.allows("read") else None

    def _any_may_refuse(self, names: set[str]) -> bool:
        """Whether one of these objects has an afterFind hook that can refuse a read."""
        return any(
            hook.aborts and not hook.is_deferred("afterFind")
            for resolved in map(self._unit.scope.schema.find, names)
            if isinstance(resolved, ResolvedObject)
            for hook in resolved.hooks.by_event.get("afterFind", ())
        )

    def _matching(self, accessor: ObjectAccessor, where: Sql) -> list[str]:
        statement = scoped(accessor, Purpose.READ, Sql(ID), where)
        with self._statements.within_deadline():
            rows = self._statements.rows(Sql(f"{statement.text} LIMIT {limits.BATCH_SIZE + 1}", statement.values))
        if len(rows) > limits.BATCH_SIZE:
            message = (
                f"An afterFind hook must see what this read groups or sums, so it may cover {limits.BATCH_SIZE:,} "
                f"records of {quoted(accessor.name)}, which is the limit. Narrow the filter, or ask for fewer."
            )
            raise TenonError(Reason.INVALID_REQUEST, message, object=accessor.name)
        return [row[0] for row in rows]

    def _whole(self, accessor: ObjectAccessor, ids: Sequence[str]) -> Iterator[list[Document]]:
        """With every field, whichever the read selects, a few megabytes at a time."""
        statements = self._statements
        columns = joined(", ", [Sql(ID), stored_size(accessor)])
        sizes = statements.select(accessor, Purpose.UPKEEP, columns, statements.among(ids))
        places = {record_id: place for place, record_id in enumerate(ids)}
        for records in whole_records(statements, accessor, dict(sizes)):
            yield sorted(records, key=lambda record: places[record[ID]])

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
