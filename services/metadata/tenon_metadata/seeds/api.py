"""`ctx.api` for the hooks of seed rows. The records service cannot serve it: the tables are not committed yet."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from msgspec.structs import asdict
from sqlalchemy.engine import Connection

from tenon_logic.api import malformed
from tenon_metadata.seeds.rows import SeedTarget
from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.filter_tokens import FilterTokens
from tenon_model.jsontext import Document
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.system_fields import ID, ORGANIZATION
from tenon_model.objects.variables import Actor, formula_values
from tenon_model.structs import replace
from tenon_store.backends import backend_of
from tenon_store.backends.base.dialect import Dialect
from tenon_store.events.log import Action
from tenon_store.savepoints import savepoint
from tenon_store.sql.aggregates import EVERY_ROW, aggregated, can_aggregate
from tenon_store.sql.comparisons import Term
from tenon_store.sql.filters import Filters
from tenon_store.sql.fragments import TRUE, Sql, all_of, bound, joined, sql
from tenon_store.sql.text import sort_keys
from tenon_store.tables.encoding import reader
from tenon_store.tables.row_changes import RowChange, RowResult

_FUNCTIONS = ("count", "count_distinct", "sum", "avg", "min", "max")
_DURING = "While seeds load,"


class SeedRecords:
    """The records of the organization that is being seeded. A query on them names stored fields."""

    def __init__(
        self,
        tx: Connection,
        actor: Actor,
        target_of: Callable[[str], SeedTarget],
        write: Callable[[SeedTarget, RowChange], RowResult],
    ) -> None:
        self._tx, self._actor, self._target_of, self._write = tx, actor, target_of, write
        self._backend = backend_of(tx)

    @property
    def most_cpu_ms(self) -> int:
        return limits.SCRIPT_CPU_MS

    def definition(self, name: str) -> ObjectDefinition:
        return self._target_of(name).definition

    def select(self, name: str, query: Document) -> list[Any]:
        target = self._target_of(name)
        if query.get("groupBy") or query.get("aggregations"):
            return self._groups(target, query)
        terms = {each: _term(target, each) for each in target.table.columns}
        records = [
            each | formula_values(target.definition, each, self._actor) for each in self._rows(target, terms, query)
        ]
        fields = list(map(str, _listed(query.get("fields"))))
        return [{each: record.get(each) for each in fields} for record in records] if fields else records

    def ids(self, name: str, where: Any, limit: int) -> list[str]:
        return [record[ID] for record in self.select(name, {"where": where, "fields": [ID], "limit": limit})]

    def count(self, name: str, where: Any) -> int:
        query = {"where": where, "aggregations": [{"function": "count"}], "limit": 1}
        return int(self.select(name, query)[0]["count"])

    def insert(self, name: str, rows: Sequence[Document]) -> list[Document]:
        target = self._target_of(name)
        return [self._stored(target, RowChange(Action.CREATE, "", target.organization, row)) for row in rows]

    def update(self, name: str, ids: Sequence[str], patch: Document, options: Document) -> list[Document]:
        target, written = self._target_of(name), []
        for record_id in ids:
            table = target.table
            if not (found := table.select(self._tx, (table.columns[ID] == record_id) & target.wall, for_update=True)):
                raise TenonError(Reason.RECORD_NOT_FOUND, f"There is no {quoted(name)} record {quoted(record_id)}.")
            change = RowChange(Action.UPDATE, record_id, target.organization, patch, found[0])
            written.append(self._stored(target, change))
        return written

    def delete(self, name: str, ids: Sequence[str], options: Document) -> None:
        if ids:
            malformed(f"{_DURING} a hook cannot delete records. Have it test `ctx.session.isSystem`.")

    def savepoint(self) -> AbstractContextManager[None]:
        return savepoint(self._tx, TenonError)

    def _stored(self, target: SeedTarget, change: RowChange) -> Document:
        if failures := (result := self._write(target, change)).failures:
            raise TenonError(Reason.VALIDATION_FAILED, failures[0].message, fields=list(map(asdict, failures[:20])))
        record = (change.previous or {}) | result.values
        return record | formula_values(target.definition, record, self._actor)

    def _groups(self, target: SeedTarget, query: Document) -> list[Document]:
        keys, aggregations = _listed(query.get("groupBy")), _listed(query.get("aggregations"))
        is_plain = all(isinstance(key, str) for key in keys) and "having" not in query
        if not is_plain or not all(isinstance(each, dict) and "filter" not in each for each in aggregations):
            malformed(f"{_DURING} `aggregate` takes only names in `groupBy`, and no `having` and no `filter`.")
        terms = {key: _term(target, key) for key in keys}
        grouped = list(terms.values())
        for each in aggregations:
            function, name = each.get("function"), each.get("field")
            term = EVERY_ROW if function == "count" and name in (None, "*") else _term(target, str(name))
            if function not in _FUNCTIONS or not can_aggregate(function, term):
                malformed(f"{quoted(name)} cannot be aggregated with {quoted(function)}.")
            alias = str(each.get("alias", function if term is EVERY_ROW else f"{function}_{name}"))
            terms[alias] = replace(aggregated(self._backend.dialect, function, term), name=alias)
        return self._rows(target, terms, query, grouped)

    def _rows(
        self, target: SeedTarget, terms: dict[str, Term], query: Document, grouped: list[Term] | None = None
    ) -> list[Document]:
        actor, dialect, where = self._actor, self._backend.dialect, query.get("where")
        filters = Filters(dialect, FilterTokens(actor.now, actor.user_id, actor.organization_id, actor.zone))
        matching = TRUE if where is None else filters.condition(where, partial(_term, target))
        if target.definition.walled:
            matching = all_of([dialect.among(_term(target, ORGANIZATION).sql, [actor.organization_id or ""]), matching])
        order = [part for key in _listed(query.get("orderBy")) for part in _sort_keys(dialect, terms, key)]
        order += (term.sql for term in ([terms[ID]] if grouped is None else grouped))
        statement = sql(
            f"SELECT {{}} FROM {target.table.layout.physical} WHERE {{}} {{}} {{}} LIMIT {{}} OFFSET {{}}",
            joined(", ", [term.sql for term in terms.values()]),
            matching,
            sql("GROUP BY {}", joined(", ", [term.sql for term in grouped])) if grouped else Sql(""),
            sql("ORDER BY {}", joined(", ", order)) if order else Sql(""),
            bound(query["limit"]),
            bound(query.get("offset", 0)),
        )
        readers = {name: reader(term.field) for name, term in terms.items()}
        return [
            {
                name: read(value) if read and value is not None else value
                for (name, read), value in zip(readers.items(), row, strict=True)
            }
            for row in self._backend.executor.run(self._tx, statement)
        ]


def _term(target: SeedTarget, name: str) -> Term:
    if name not in target.table.columns:
        message = (
            f"{_DURING} a query names stored fields, and {quoted(name)} is none of {quoted(target.definition.name)}."
        )
        raise TenonError(Reason.INVALID_FIELD, message)
    return Term(name, Sql(target.table.columns[name].name), target.definition.fields[name])


def _listed(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [] if given is None else [given]


def _sort_keys(dialect: Dialect, terms: dict[str, Term], key: Any) -> list[Sql]:
    name, way = (key.get("field"), key.get("order")) if isinstance(key, dict) else (key, None)
    if (term := terms.get(str(name))) is None or not term.comparable:
        malformed(f"{_DURING} `orderBy` takes `{{field, order}}` for stored fields, and {quoted(key)} is none.")
    form = "{} DESC NULLS LAST" if str(way).lower() == "desc" else "{} ASC NULLS FIRST"
    return [sql(form, part) for part in sort_keys(dialect, term.sql, term.field)]
