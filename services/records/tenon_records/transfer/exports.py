"""Reads the records of an export a piece at a time. Each piece is a read of its own, as the caller stands then."""

import tempfile
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import IO, Any

import msgspec

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.objects.field_types import MASKED
from tenon_model.objects.fields import Field
from tenon_model.objects.system_fields import ID, ORGANIZATION
from tenon_records.access.accessors import ObjectAccessor, Selection
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import Statements, scoped
from tenon_records.access.transactions import Transactions
from tenon_records.query import paging
from tenon_records.query.compiler import QueryCompiler, planned
from tenon_records.query.parameters import RecordQuery
from tenon_records.query.search import matching
from tenon_records.transfer.export_formats import Column, Piece
from tenon_records.transfer.export_labels import CellLabels, headings
from tenon_store.sql.fragments import TRUE, Sql, all_of, bound, sql

_PIECE_ROWS, _PIECE_CELLS = 5_000, 60_000
_PIECE_BYTES = 2 * 1024 * 1024
_ALL = 2**62
"""Room for one record, whose size has a limit of its own."""
_ID = Sql(ID)


class Export:
    """One export under way.

    All of a table is read in the order of its ids. With a filter or a sort, one query first lists the ids in a
    temporary file: repeated for each piece, it could scan the table each time, and repeat or miss a record that moves.
    """

    def __init__(self, transactions: Transactions, name: str, query: RecordQuery, *, labelled: bool) -> None:
        self._transactions, self._name, self._query = transactions, name, query
        self._labels = CellLabels() if labelled else None
        self.title, self.columns = name, list[Column]()
        self.total = self.records = 0
        self.is_done = False
        self._organizations: list[str] = []
        self._storage: list[int] = []
        self._list: IO[bytes] | None = None
        self._list_size = 0
        self._waiting: list[str] = []
        """Taken from the list, and not yet read."""
        self._last_id: str | None = None
        self._size = _PIECE_ROWS

    def begin(self, caller: Caller) -> None:
        self._transactions.read(caller, lambda scope: planned(scope, self._plan_start, self._query.zone))

    def next_piece(self, caller: Caller) -> Piece:
        if self._list and not self._waiting and self._list.tell() < self._list_size:
            length = int.from_bytes(self._list.read(4))
            self._waiting = msgspec.json.decode(zlib.decompress(self._list.read(length)))
        size = min(self._size, _PIECE_CELLS // len(self.columns), self._query.limit - self.records)
        piece, ids, passed = self._transactions.read(caller, partial(self._plan_piece, size=size))
        self.records += len(ids)
        self._size = min(2 * passed, _PIECE_ROWS)
        if self._list:
            del self._waiting[:passed]
            self.is_done = not self._waiting and self._list.tell() == self._list_size
        else:
            self._last_id = ids[-1] if ids else None
            self.is_done = len(ids) < passed or self.records == self._query.limit
        return piece

    def close(self) -> None:
        if self._list:
            self._list.close()

    def _plan_start(self, compiler: QueryCompiler) -> Callable[[Statements], None]:
        scope, query = compiler.scope, self._query
        accessor, self._organizations, allowed = self._enter(scope)
        fields = _exported(accessor, query.shape.fields)
        titles = headings(accessor, fields) if self._labels else [field.name for field in fields]
        self.title, self.columns = accessor.object.definition.label, list(map(Column, titles, fields))
        self._storage = _storage(accessor, fields)
        terms = compiler.terms(accessor)
        asked = all_of(
            [*(compiler.filters.condition(one, terms.path) for one in query.where), matching(accessor, query.search)]
        )
        compiler.formulas.candidates = where = all_of([allowed, asked])
        order = paging.order_of(query.order, terms)
        find_repeats = self._labels.plan_start(scope, fields) if self._labels else None

        def work(statements: Statements) -> None:
            if find_repeats:
                find_repeats(statements)
            with statements.within_deadline():
                if asked is TRUE and not query.order:
                    counted = statements.rows(scoped(accessor, Purpose.READ, Sql("count(*)"), where))
                    self.total = min(counted[0][0], query.limit)
                else:
                    ids = scoped(accessor, Purpose.READ, _ID, where)
                    self._write_list(statements, sql("{} {} LIMIT {}", ids, order, bound(query.limit)))

        return work

    def _write_list(self, statements: Statements, ids: Sql) -> None:
        self.close()  # of an earlier attempt
        self._list, self.total = tempfile.TemporaryFile(), 0  # noqa: SIM115
        for rows in statements.batches(ids, _PIECE_ROWS):
            packed = zlib.compress(msgspec.json.encode([row[0] for row in rows]), 1)
            self._list.write(len(packed).to_bytes(4) + packed)
            self.total += len(rows)
        self._list_size = self._list.tell()
        self._list.seek(0)

    def _plan_piece(self, scope: RequestScope, size: int) -> Callable[[Statements], tuple[Piece, list[str], int]]:
        accessor, organizations, allowed = self._enter(scope)
        fields = [column.field for column in self.columns]
        there = {
            name: field.form for name, field in accessor.object.fields.items() if name not in accessor.access.hidden
        }
        is_alike = all(there.get(field.name) == field.form for field in fields)
        if not is_alike or (organizations, _storage(accessor, fields)) != (self._organizations, self._storage):
            message = f"The fields of {quoted(self._name)} or your access changed during the export. Export again."
            raise TenonError(Reason.RESOURCE_CONFLICT, message, object=self._name)
        selection = Selection(accessor, [field.name for field in fields])
        relabel = self._labels.plan_piece(scope, fields) if self._labels else None

        def work(statements: Statements) -> tuple[Piece, list[str], int]:
            with statements.within_deadline():
                read = self._listed if self._list else self._following
                rows, passed = read(statements, accessor, selection, allowed, size)
            ids = [row[0] for row in rows]
            if ids and scope.find_hooks:
                scope.find_hooks.found(accessor, ids)
            piece = selection.by_field(rows, scope.actor)
            return relabel(statements, piece) if relabel else piece, ids, passed

        return work

    def _following(
        self, statements: Statements, accessor: ObjectAccessor, selection: Selection, allowed: Sql, size: int
    ) -> tuple[list[Any], int]:
        """The next rows, and how many were looked for: `size`, or fewer if they are large."""
        later = TRUE if self._last_id is None else sql("id > {}", bound(self._last_id))
        rows = scoped(accessor, Purpose.READ, selection.columns, all_of([allowed, later]))
        ordered = sql("{} {}", rows, paging.order_by_id(accessor))
        found = statements.rows_within(sql("{} LIMIT {}", ordered, bound(size)), selection.width, _PIECE_BYTES, 1)
        if found.rows or found.complete:
            return found.rows, size if found.complete else len(found.rows)
        return statements.rows_within(sql("{} LIMIT 1", ordered), selection.width, _ALL).rows, 1

    def _listed(
        self, statements: Statements, accessor: ObjectAccessor, selection: Selection, allowed: Sql, size: int
    ) -> tuple[list[Any], int]:
        ids = self._waiting[:size]
        while True:
            where = all_of([statements.among(ids), statements.dialect.beside_key(allowed)])
            room = _PIECE_BYTES if len(ids) > 1 else _ALL
            rows = statements.select_within(
                accessor, Purpose.READ, selection.columns, where, width=selection.width, room=room
            )
            if rows is not None:
                by_id = {row[0]: row for row in rows}
                return [by_id[each] for each in ids if each in by_id], len(ids)
            ids = ids[: len(ids) // 2]

    def _enter(self, scope: RequestScope) -> tuple[ObjectAccessor, list[str], Sql]:
        """With the organizations whose rows the caller may export, and the test for them."""
        accessor, wall = scope.enter(self._name, "list"), scope.principal.wall
        scope.filters[accessor.name] = next(iter(self._query.where), {})
        if not accessor.access.may_export(None):
            message = f"You may not export {quoted(self._name)} records. Ask for a permission set with `allowExport`."
            raise TenonError(Reason.EXPORT_NOT_PERMITTED, message, object=self._name)
        organizations = sorted(filter(accessor.access.may_export, wall))
        if len(organizations) == len(wall):
            return accessor, organizations, TRUE
        return accessor, organizations, scope.dialect.among(accessor.object.columns[ORGANIZATION], organizations)


def _storage(accessor: ObjectAccessor, fields: Sequence[Field]) -> list[int]:
    """The ids of the table and of the fields, which tell a namesake from the one that was renamed."""
    layout = accessor.object.rows.layout
    return [layout.table_id, *(layout.columns[each.name].field_id for each in fields if each.name in layout.columns)]


def _exported(accessor: ObjectAccessor, names: Sequence[str]) -> list[Field]:
    """As a query does, it leaves out what the caller may not read."""
    several = len(accessor.access.reader.principal.wall) > 1
    usual = (
        field
        for field in accessor.object.fields.values()
        if not (field.system and field.body.get("hidden")) or (several and field.name == ORGANIZATION)
    )
    asked = [accessor.field(name) for name in names] or sorted(
        usual, key=lambda field: field.system and field.name != ID
    )
    if fields := [field for field in asked if field.name not in accessor.access.hidden and field.kind not in MASKED]:
        return fields
    raise accessor.access.denial("You may export none of these fields. Name others.")
