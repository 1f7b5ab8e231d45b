"""Finds the records that a write's lookups point to."""

from collections.abc import Iterator
from typing import Any

from tenon_model.errors import quoted
from tenon_model.jsontext import Document
from tenon_model.objects.prepare import needed_of_parent
from tenon_model.objects.rules import Failure
from tenon_model.objects.system_fields import ORGANIZATION
from tenon_model.objects.values import READERS, BadValueError
from tenon_model.objects.variables import record_variable
from tenon_records.access.accessors import ObjectAccessor, Selection
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import Lock, Statements
from tenon_records.query.expansion import ids_in
from tenon_records.sql.fragments import TRUE, Sql, all_of, bound, sql
from tenon_store.queries import chunks


class Lookups:
    def __init__(self, scope: RequestScope, statements: Statements) -> None:
        self._scope, self._statements = scope, statements
        self._of_parent: dict[ObjectAccessor, Selection] = {}

    def failures(
        self, accessor: ObjectAccessor, values: Document, previous: Document, organization: str | None
    ) -> Iterator[Failure]:
        """A new id must be of a record that the caller may read, in the same organization. It is then locked."""
        for lookup in accessor.object.lookups:
            wanted = set(ids_in(values.get(lookup.name))) - set(ids_in(previous.get(lookup.name)))
            if not wanted or (target := self._scope.opened[lookup.reference or ""]) is None:
                continue
            alike = self._statements.dialect.beside_key(_in_organization(target, organization))
            for chunk in chunks(sorted(wanted)):
                where = all_of([self._statements.among(chunk), alike])
                wanted -= {row[0] for row in self._statements.select(target, Purpose.READ, Sql("id"), where, Lock.KEEP)}
            if wanted:
                message = f"{lookup.label} names no {quoted(target.name)} record that you may use here"
                yield Failure(lookup.name, "reference_not_found", message)

    def parent(self, accessor: ObjectAccessor, data: Document, previous: Document) -> Document | None:
        """The master record as expressions see it, if the object has one that reads it."""
        link = accessor.object.definition.master
        if not (link and accessor.object.reads_parent and (master := self._scope.opened[link.reference or ""])):
            return None
        kept: Any = previous.get(link.name)
        given = kept if link.readonly else data.get(link.name, kept)
        try:
            where = self._statements.among(
                [READERS[link.kind](link.default if given is None and not previous else given)]
            )
        except BadValueError:
            return None
        # A rule binds even a caller who may not see the master. But naming a record must tell them nothing of it.
        purpose = Purpose.UPKEEP if given == kept else Purpose.READ
        if accessor not in self._of_parent:
            self._of_parent[accessor] = Selection(
                master, needed_of_parent(accessor.object.definition, master.object.definition)
            )
        selection = self._of_parent[accessor]
        rows = self._statements.select(master, purpose, selection.columns, where)
        if not rows:
            return None
        return record_variable(master.object.definition, selection.stored(rows[0]), self._scope.actor)


def _in_organization(target: ObjectAccessor, organization: str | None) -> Sql:
    if organization is None or not target.object.definition.walled:
        return TRUE
    return sql("{} = {}", target.object.columns[ORGANIZATION], bound(organization))
