"""Who may read a file: whoever may read a record and a field that hold it, and until there is one, its uploader."""

from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from typing import Final

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_model import limits
from tenon_model.objects.system_fields import ORGANIZATION
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import Statements, scoped
from tenon_records.access.transactions import Transactions
from tenon_store.files import entries
from tenon_store.files.contents import gone
from tenon_store.files.entries import File, State
from tenon_store.files.tables import attachments, links
from tenon_store.queries import chunks
from tenon_store.sql.fragments import FALSE, Sql, all_of, bound, sql
from tenon_store.tables import row_security
from tenon_store.tables.catalog import tables

FILE_PATH: Final = "/api/v1/storage/files"

Place = tuple[str, int, int | None]
"""An object, its table's id, and a field's id or None for an attachment."""


def readable_file(transactions: Transactions, caller: Caller, file_id: str) -> File:
    with transactions.database.read() as tx:
        row_security.admit_all(tx)
        places = places_of(tx, [file_id])

    def plan(scope: RequestScope) -> Callable[[Statements], dict[str, File]]:
        for name, _, _ in places:
            scope.open(name)

        return lambda statements: FileVisibility(scope, statements, scope.passing_ids).readable([file_id], places)

    if file := transactions.read(caller, plan).get(file_id):
        return file
    raise gone()


def places_of(tx: Connection, file_ids: Collection[str]) -> set[Place]:
    """Where live tables hold these files. `tx` must admit all organizations."""
    found: set[Place] = set()
    for table, field_id in ((links, links.c.field_id), (attachments, sa.null())):
        query = sa.select(tables.c.object, tables.c.id, field_id).distinct()
        query = query.where(table.c.table_id == tables.c.id, tables.c.retired_at.is_(None))
        for some in chunks(sorted(file_ids)):
            found.update((row[0], row[1], row[2]) for row in tx.execute(query.where(table.c.file_id.in_(some))))
    return found


class FileVisibility:
    """The judge of which files one caller may read, in one transaction."""

    def __init__(
        self,
        scope: RequestScope,
        statements: Statements,
        passing: Callable[[ObjectAccessor, Sequence[str]], Collection[str]],
    ) -> None:
        """`passing` gives those of some records that no find hook keeps back."""
        self._scope, self._statements, self._passing = scope, statements, passing

    def readable(self, ids: Collection[str], places: Collection[Place], *, lock: bool = False) -> dict[str, File]:
        """The objects of `places` must be open. With `lock`, no file is collected before the transaction ends."""
        principal = self._scope.principal
        with self._statements.across_the_wall():  # a record outside the wall may hold any organization's file
            found = entries.find(self._statements.tx, ids, lock=lock)
        passed = {
            file.id
            for file in found.values()
            if file.state == State.UPLOADED
            if file.uploader_id == principal.user_id and file.organization_id in principal.wall
        }
        for name, table_id, field_id in places:
            accessor, waiting = self._scope.opened[name], sorted(found.keys() - passed)
            if waiting and accessor and accessor.object.rows.layout.table_id == table_id:
                passed |= self._held_by(accessor, field_id, waiting)
        return {file_id: found[file_id] for file_id in passed}

    def _held_by(self, accessor: ObjectAccessor, field_id: int | None, ids: list[str]) -> set[str]:
        subject, statements, dialect = accessor.object, self._statements, self._statements.dialect
        holds = self._holds(accessor, field_id)
        if holds is FALSE or not (subject.is_served or self._scope.chain):
            return set()
        tests = [Sql("id = h.record_id"), holds]
        if subject.definition.walled:
            tests.append(sql("{} = h.organization_id", subject.columns[ORGANIZATION]))
        of_field = "" if field_id is None else f" AND h.field_id = {field_id}"
        holders = sql(
            f"FROM {(attachments if field_id is None else links).name} AS h WHERE h.table_id = {{}}{of_field}"
            " AND EXISTS ({})",
            bound(subject.rows.layout.table_id),
            scoped(accessor, Purpose.READ, Sql("1"), all_of(tests)),
        )
        if accessor.hooks.on_find:
            template = f"SELECT h.file_id, h.record_id {{}} AND {{}} LIMIT {len(ids) + limits.PAGE_SIZE}"
            statement = sql(template, holders, dialect.among(Sql("h.file_id"), ids))
        else:
            template = "SELECT f.id FROM files AS f WHERE EXISTS (SELECT 1 {} AND h.file_id = f.id) AND {}"
            statement = sql(template, holders, dialect.among(Sql("f.id"), ids))
        with nullcontext() if subject.definition.walled else statements.across_the_wall():
            rows = statements.rows(statement)
        if accessor.hooks.on_find and rows:
            shown = self._passing(accessor, sorted({row[1] for row in rows}))
            rows = [row for row in rows if row[1] in shown]
        return {row[0] for row in rows}

    def _holds(self, accessor: ObjectAccessor, field_id: int | None) -> Sql:
        """Whether the record that the row `h` names shows that file to the caller."""
        subject, dialect = accessor.object, self._statements.dialect
        if field_id is None:
            inside = dialect.among(Sql("h.organization_id"), self._scope.principal.wall)
            return inside if subject.definition.takes_attachments else FALSE
        for field in subject.definition.file_fields:
            if (
                subject.rows.layout.columns[field.name].field_id == field_id
                and field.name not in accessor.access.hidden
            ):
                column = subject.columns[field.name]
                if field.multiple:
                    return dialect.some_element(column, sql("{} = h.file_id", dialect.element))
                return sql("{} = h.file_id", column)
        return FALSE
