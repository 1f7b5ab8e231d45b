"""Finds the records whose list of lookups holds an id. No index has that, so it takes a scan."""

from collections import defaultdict
from collections.abc import Collection

from tenon_model import jsontext
from tenon_model.objects.fields import Field
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import Statements, scoped
from tenon_store.sql.fragments import Sql, all_of, sql


class MultiLookupScan:
    """The scans of one request. What they have found holds for as long as the transaction only deletes."""

    def __init__(self, statements: Statements) -> None:
        self._statements = statements
        self._found: defaultdict[tuple[str, str], dict[str, list[str]]] = defaultdict(dict)

    def forget(self) -> None:
        self._found.clear()

    def search(self, child: ObjectAccessor, link: Field, ids: Collection[str]) -> None:
        found = self._found[child.name, link.name]
        if not (fresh := {record_id: list[str]() for record_id in ids if record_id not in found}):
            return
        columns = sql("id, {}", child.object.columns[link.name])
        statement = scoped(child, Purpose.UPKEEP, columns, self.holding(child, link, list(fresh)))
        for holder, held in self._statements.rows(statement):
            for record_id in fresh.keys() & jsontext.load(held):
                fresh[record_id].append(holder)
        found |= fresh

    def of(self, child: ObjectAccessor, link: Field, ids: list[str]) -> Sql:
        """A condition that names the records by their ids."""
        self.search(child, link, ids)
        found = self._found[child.name, link.name]
        holders = {holder for record_id in ids for holder in found[record_id]}
        return all_of([self._statements.among(list(holders)), self.holding(child, link, ids)])

    def holding(self, child: ObjectAccessor, link: Field, ids: list[str]) -> Sql:
        dialect = self._statements.dialect
        return dialect.some_element(child.object.columns[link.name], dialect.among(dialect.element, ids))
