"""`ctx.api` in a unit of work. Each call is planned and checked as a request is, with the script's own rights."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

from tenon_model import jsontext, limits
from tenon_model.chains import Chain
from tenon_model.errors import Reason, TenonError
from tenon_model.jsontext import Document
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.system_fields import ID
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.rules import Purpose
from tenon_records.logic.finds import read_under_hooks
from tenon_records.query import parameters, plans
from tenon_records.query.paging import RecordPage
from tenon_records.query.parameters import RecordQuery
from tenon_records.schema.snapshots import Principal
from tenon_records.write.batches import in_turn
from tenon_records.write.operations import Action, Operation, enter, make_ready
from tenon_records.write.unit import UnitOfWork
from tenon_store.backends import backend_of
from tenon_store.sql.fragments import Sql
from tenon_store.transactions import WriteTransaction


class UnitRecords:
    """The records that one script reaches. Its writes commit, or are undone, with the unit's own."""

    def __init__(
        self, unit: UnitOfWork, principal: Callable[[], Principal], chain: Chain, *, guards: Callable[[str], bool]
    ) -> None:
        """`guards` says of an object whether nobody else may write it between this script's read and the commit."""
        self._unit, self._principal_of, self._chain, self._guards = unit, principal, chain, guards

    @cached_property
    def _principal(self) -> Principal:
        return self._principal_of()

    @property
    def most_cpu_ms(self) -> int:
        tx = self._unit.tx
        is_sole_writer = isinstance(tx, WriteTransaction) and backend_of(tx).connector.has_one_writer
        return limits.SOLE_WRITER_CPU_MS if is_sole_writer else limits.SCRIPT_CPU_MS

    def definition(self, name: str) -> ObjectDefinition:
        return (self._unit.object(name) or self._scope(name).enter(name)).object.definition

    def select(self, name: str, query: Document) -> list[Any]:
        return self._page(name, query, count=False).records

    def ids(self, name: str, where: Any, limit: int) -> list[str]:
        found = self._page(name, {"where": where, "fields": [ID], "limit": limit}, count=False, alone=True).records
        return [record[ID] for record in jsontext.load(jsontext.dump(found))]

    def count(self, name: str, where: Any) -> int:
        return self._page(name, {"where": where, "fields": [ID], "limit": 0}, count=True).total or 0

    def insert(self, name: str, rows: Sequence[Document]) -> list[Document]:
        return self._write(name, "create", [("", row) for row in rows], {})

    def update(self, name: str, ids: Sequence[str], patch: Document, options: Document) -> list[Document]:
        return self._write(name, "update", [(one, dict(patch)) for one in self._remaining(name, ids)], options)

    def delete(self, name: str, ids: Sequence[str], options: Document) -> None:
        self._write(name, "delete", [(one, {}) for one in self._remaining(name, ids)], options)

    def savepoint(self) -> AbstractContextManager[None]:
        return self._unit.savepoint()

    def _scope(self, name: str) -> RequestScope:
        principal = self._principal
        self._unit.object(name)
        return self._unit.scope.for_logic(principal, self._chain)

    def _page(self, name: str, given: Document, *, count: bool, alone: bool = False) -> RecordPage:
        query = RecordQuery(
            [] if given.get("where") is None else [given["where"]],
            parameters.search(None, ()),
            parameters.shape(given.get("fields"), None),
            parameters.order(given.get("orderBy")),
            given["limit"],
            given.get("offset", 0),
            count=count,
            group_by=given.get("groupBy"),
            aggregations=given.get("aggregations"),
            having=given.get("having"),
        )
        unit = self._unit.nested(self._scope(name))
        if (alone or self._guards(name)) and unit.object(name):
            unit.keep_to_itself({name})
        with unit.savepoint():  # PostgreSQL runs nothing after a failed statement, and the script may go on
            return read_under_hooks(unit, lambda scope: plans.plan_query(scope, scope.enter(name, "list"), query))

    def _write(
        self, name: str, action: Action, rows: Sequence[tuple[str, Document]], options: Document
    ) -> list[Document]:
        scope = self._scope(name)
        accessor = enter(scope, name, action)
        operations = [Operation(accessor, action, record_id, data) for record_id, data in rows]
        make_ready(scope, operations)
        written = in_turn(self._unit.nested(scope, options), operations)
        if any(each.abridged for each in written) and not options.get("multi"):
            raise TenonError(Reason.INVALID_REQUEST, "The written records are too large to be given to a script.")
        return [each.record for each in written]

    def _remaining(self, name: str, ids: Sequence[str]) -> list[str]:
        """A detail's hook may write its master, which the cascade that runs the hook has deleted already."""
        gone = [one for one in ids if any(one in deleted.get(name, ()) for deleted in self._unit.logic.deleted)]
        if not gone or (accessor := self._unit.object(name)) is None:
            return list(ids)
        statements = self._unit.statements
        again = {row[0] for row in statements.select(accessor, Purpose.UPKEEP, Sql(ID), statements.among(gone))}
        skipped = set(gone) - again
        return [one for one in ids if one not in skipped]
