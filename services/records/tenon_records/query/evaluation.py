"""The formulas that a database cannot compute. Tenon evaluates them first, and the query looks their values up."""

import time
from datetime import datetime
from typing import Any

from tenon_model import jsontext, limits
from tenon_model.admission import memory
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.expressions import compiled
from tenon_model.objects.field_types import Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.values import DAY
from tenon_model.objects.variables import Actor, as_json, formula_results, formulas_for
from tenon_records.access.accessors import ObjectAccessor, decoded, readers
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import Statements, scoped
from tenon_rpc import deadlines
from tenon_store.sql.comparisons import Term
from tenon_store.sql.filters import NO_VALUE, NOT_YET_KNOWN
from tenon_store.sql.formulas import field_of
from tenon_store.sql.fragments import TRUE, Sql, bound, joined, sql

_KINDS = {bool: Kind.BOOLEAN, int: Kind.NUMBER, float: Kind.NUMBER, str: Kind.TEXT, datetime: Kind.DATETIME}


class EvaluatedFormulas:
    """Those of one request. It is planned once to find them, and again when their values are known."""

    def __init__(self, actor: Actor) -> None:
        self._actor = actor
        self._terms: dict[tuple[ObjectAccessor, str, bool], Term] = {}
        self.candidates = TRUE
        """A condition that all the records which the query finds pass."""
        self._evaluations = self._bytes = 0

    @property
    def needed(self) -> bool:
        return bool(self._terms)

    def term(self, accessor: ObjectAccessor, field: Field, of_other_records: bool) -> Term:
        """`of_other_records` than those that the query finds."""
        unknown = Term(field.name, NOT_YET_KNOWN, field, computed=True)
        return self._terms.setdefault((accessor, field.name, of_other_records), unknown)

    def evaluate(self, statements: Statements) -> None:
        end = time.monotonic() + limits.QUERY_SECONDS
        for (accessor, name, of_other_records), unknown in self._terms.items():
            where = TRUE if of_other_records else self.candidates
            self._terms[accessor, name, of_other_records] = self._known(statements, accessor, unknown.field, where, end)

    def _known(self, statements: Statements, accessor: ObjectAccessor, field: Field, where: Sql, end: float) -> Term:
        """Each distinct set of the values that it reads is evaluated once."""
        definition, spelling = accessor.object.definition, statements.dialect.formulas
        formulas = formulas_for(definition, [field.name])
        programs = [compiled(each.formula) for each in formulas]
        inputs = accessor.terms(name for name in definition.fields if any(p.may_read("record", name) for p in programs))
        key = spelling.row_key([term.sql for term in inputs] or [Sql("1")])
        columns = sql("DISTINCT {}", joined(", ", [*(term.sql for term in inputs), key]))
        allowed = limits.FORMULA_EVALUATIONS - self._evaluations
        select = sql("{} LIMIT {}", scoped(accessor, Purpose.READ, columns, where), bound(allowed + 1))
        with statements.within_deadline():
            rows, complete = statements.rows_within(select, len(inputs) + 1, limits.ANSWER_BYTES - self._bytes)
        if not complete or len(rows) > allowed:
            raise _too_costly(accessor, field)
        self._evaluations += len(rows)
        names, read, results = [term.name for term in inputs], readers(inputs), {}
        for row in rows:
            deadlines.remaining()
            result = formula_results(definition, decoded(names, read, row), self._actor, formulas)[field.name]
            if result is not None:
                results[row[-1]] = result
                self._bytes += len(row[-1]) + len(jsontext.encode(as_json(result)))
                memory.require(2 * self._bytes)
            if self._bytes > limits.ANSWER_BYTES or time.monotonic() > end:
                raise _too_costly(accessor, field)
        if not results:
            return Term(field.name, NO_VALUE, field, computed=True)
        kind = _kind(accessor, field, list(results.values()))
        values = {key: int(each) if kind is Kind.BOOLEAN else as_json(each) for key, each in results.items()}
        found = spelling.mapped(key, values, numeric=kind in (Kind.NUMBER, Kind.BOOLEAN))
        found = sql("CAST({} AS INTEGER)", found) if kind is Kind.BOOLEAN else found
        return Term(field.name, found, field_of(field.name, kind), computed=kind is Kind.NUMBER)


def _kind(accessor: ObjectAccessor, field: Field, results: list[Any]) -> Kind:
    kinds = {_KINDS.get(type(result)) for result in results}
    if kinds == {Kind.TEXT, Kind.DATETIME}:
        kinds = {Kind.TEXT}
    if len(kinds) > 1 or (kind := kinds.pop()) is None or any(type(each) is str and "\0" in each for each in results):
        message = (
            f"The formula {quoted(field.name)} gives lists, objects or values of several types, which a query cannot "
            "compare. Make it give one type, such as text."
        )
        raise TenonError(Reason.INVALID_FIELD, message, object=accessor.name, field=field.name)
    is_dated = kind is Kind.TEXT and field.body.get("returnType") == "date" and all(map(DAY.fullmatch, results))
    return Kind.DATE if is_dated else kind


def _too_costly(accessor: ObjectAccessor, field: Field) -> TenonError:
    message = (
        f"The database cannot compute the formula {quoted(field.name)}, and Tenon evaluates at most "
        f"{limits.FORMULA_EVALUATIONS:,} distinct inputs, {limits.ANSWER_BYTES >> 20} MB and {limits.QUERY_SECONDS} "
        "seconds of such formulas for a query. Narrow it by other fields."
    )
    return TenonError(Reason.INVALID_REQUEST, message, object=accessor.name, field=field.name)
