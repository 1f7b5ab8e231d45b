"""Groups and aggregates, as a table that is then filtered, sorted and paged as records are."""

from typing import Any

from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.objects.field_types import Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.system_fields import ID
from tenon_model.structs import replace
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import scoped
from tenon_records.access.terms import Terms
from tenon_records.query.parameters import RecordQuery, few, malformed, only_keys
from tenon_store.backends.base.dialect import Dialect
from tenon_store.sql.aggregates import NUMBER, aggregated, can_aggregate
from tenon_store.sql.comparisons import Term
from tenon_store.sql.filters import Filters
from tenon_store.sql.fragments import Sql, joined, sql

_FUNCTIONS = ("count", "count_distinct", "sum", "avg", "min", "max")
_GRANULARITIES = ("day", "week", "month", "quarter", "year")
_JOINS = 7
"""Further paths are subqueries, so that planning stays quick."""
_PERIOD = Field.of(ID, {"type": "text"}, "")
"""Text that is compared as it stands, as an id is."""


class Groups:
    """The groups and aggregates of a query, as a derived table."""

    def __init__(self, source: Terms, query: RecordQuery, where: Sql, filters: Filters) -> None:
        self._source, self._filters, self._dialect = source, filters, source.dialect
        self._joins: list[Sql] = []
        self._inputs: list[Sql] = []
        self._outputs: list[Sql] = []
        self.terms: dict[str, Term] = {}
        """By the name under which each is served."""
        for key in few(query.group_by, "groupings"):
            self._add_key({"field": key} if isinstance(key, str) else key)
        self.keys = list(self.terms.values())
        grouped = Sql(
            f"GROUP BY {', '.join(f'i{position}' for position in range(len(self.keys)))}" if self.keys else ""
        )
        for aggregation in few(query.aggregations, "aggregations"):
            self._add_aggregate(aggregation)
        if not self.terms:
            malformed("`having` needs `groupBy` or `aggregations`.")
        if query.shape.expand or not self.terms.keys() >= set(query.shape.fields):
            malformed("A query for groups serves its groupings and aggregations, and can select or expand no other.")
        rows = scoped(source.accessor, Purpose.READ, joined(", ", self._inputs), where, self._joins, totals=True)
        self.definition = sql(
            "WITH matched AS ({}), grouped AS (SELECT {} FROM matched {})", rows, joined(", ", self._outputs), grouped
        )

    @property
    def dialect(self) -> Dialect:
        return self._dialect

    def term(self, name: str, refusal: Reason = Reason.INVALID_FILTER) -> Term:
        if name not in self.terms:
            raise TenonError(refusal, f"The groups have no {quoted(name)}. They have: {', '.join(self.terms)}.")
        return self.terms[name]

    def _add_key(self, key: Any) -> None:
        only_keys(key, ("field", "dateGranularity", "alias"), "A grouping")
        term = self._input_term(key)
        if not term.comparable:
            raise self._unfit(term, "grouped by")
        if (granularity := key.get("dateGranularity")) is not None:
            if granularity not in _GRANULARITIES:
                malformed(f"`dateGranularity` is one of: {', '.join(_GRANULARITIES)}.")
            if term.field.kind is Kind.FORMULA:  # which is null for every record
                term = Term(term.name, Sql("CAST(NULL AS TEXT)"), _PERIOD)
            elif term.field.kind not in (Kind.DATE, Kind.DATETIME):
                raise self._unfit(term, f"grouped by {granularity}")
            zone = self._filters.locale.zone
            day = self._dialect.local_day(term.sql, zone) if term.field.kind is Kind.DATETIME else term.sql
            term = Term(term.name, self._dialect.period(day, granularity), _PERIOD)
        self._add_output(key.get("alias", term.name), replace(term, sql=self._add_input(term.sql)))

    def _add_aggregate(self, given: Any) -> None:
        only_keys(given, ("function", "field", "alias", "filter"), "An aggregation")
        if (function := given.get("function")) not in _FUNCTIONS:
            malformed(f"An aggregation's `function` is one of: {', '.join(_FUNCTIONS)}.")
        of_rows = function == "count" and given.get("field") in (None, "*")
        term = Term("", Sql("1"), NUMBER) if of_rows else self._input_term(given)
        if not can_aggregate(function, term):
            raise self._unfit(term, f"aggregated with {function}")
        value = term.sql
        if given.get("filter") is not None:
            value = sql("CASE WHEN {} THEN {} END", self._filters.condition(given["filter"], self._source.path), value)
        total = aggregated(self._dialect, function, replace(term, sql=self._add_input(value)))
        alias = given.get("alias", function if of_rows else f"{function}_{term.name}")
        self._add_output(alias, total)

    def _input_term(self, given: dict[str, Any]) -> Term:
        if not isinstance(given.get("field"), str):
            malformed(f"{quoted(given)} names no `field`.")
        path = self._source.single(given["field"], Reason.INVALID_FIELD)
        if not path.lookups or len(self._joins) >= _JOINS:
            return path.value(self._dialect)
        join, term = path.joined(self._dialect, f"j{len(self._joins)}")
        self._joins.append(join)
        return term

    def _add_input(self, value: Sql) -> Sql:
        name = Sql(f"i{len(self._inputs)}")
        self._inputs.append(sql("{} AS {}", value, name))
        return name

    def _add_output(self, alias: Any, term: Term) -> None:
        if not isinstance(alias, str) or not 0 < len(alias) < 256 or alias in self.terms:
            malformed(f"The alias {quoted(alias)} must be text of 1 to 255 characters that no other column has.")
        name = Sql(f"o{len(self._outputs)}")
        self._outputs.append(sql("{} AS {}", term.sql, name))
        self.terms[alias] = replace(term, name=alias, sql=name)

    def _unfit(self, term: Term, use: str) -> TenonError:
        message = f"{quoted(term.name)} is a {term.field.type} field, which cannot be {use}."
        return TenonError(Reason.INVALID_FIELD, message, object=self._source.accessor.name, field=term.name)
