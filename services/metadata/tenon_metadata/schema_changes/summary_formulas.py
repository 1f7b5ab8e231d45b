"""Finds the summaries that would be null because the database cannot compute a formula that they read."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC

from tenon_model import clock
from tenon_model.errors import TenonError, quoted
from tenon_model.expressions import compiled, record_fields, syntax
from tenon_model.expressions.functions import DATABASE_FUNCTIONS
from tenon_model.filters import FilterParser
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.field_types import Kind
from tenon_model.objects.fields import Field, Summary
from tenon_model.objects.variables import Actor
from tenon_store.backends.base.dialect import Dialect
from tenon_store.sql.aggregates import can_aggregate
from tenon_store.sql.comparisons import Term
from tenon_store.sql.formulas import field_of, formula_term
from tenon_store.sql.fragments import Sql

DefinitionOf = Callable[[str], ObjectDefinition | None]


def uncomputable_summaries(dialect: Dialect, name: str, definition_of: DefinitionOf) -> dict[str, str]:
    """The cause, by field of the object."""
    definition = definition_of(name)
    return {
        field.name: cause
        for field in (definition.fields.values() if definition else ())
        if field.summary and (cause := next(_causes(dialect, field.summary, definition_of), None))
    }


def _causes(dialect: Dialect, summary: Summary, definition_of: DefinitionOf) -> Iterator[str]:
    aggregated = [] if summary.function == "count" else [summary.field or ""]
    tested: list[str] = []
    with suppress(TenonError):  # which the registry reports
        tested = [name for test in FilterParser().parse(summary.filter or {}).tests() for name in test.names()]
    for path in (*aggregated, *tested):
        owner, field = _field_at(summary.object, path, definition_of)
        if not (owner and field and field.formula):
            continue
        formula = f"the formula {quoted(f'{owner.name}.{field.name}')}"
        if (term := _term(dialect, owner, field, definition_of)) is None:
            part = _beyond_databases(field, owner.fields) or "the mix of types, or so many operations,"
            yield f"the database cannot compute {part} in {formula}"
        elif path in aggregated and not can_aggregate(summary.function, term):
            yield f"{formula} gives {term.field.type}, which has no {summary.function}"


def _field_at(name: str, path: str, definition_of: DefinitionOf) -> tuple[ObjectDefinition | None, Field | None]:
    step, _, rest = path.partition(".")
    owner = definition_of(name)
    field = owner.fields.get(step) if owner else None
    if rest:
        return _field_at(field.reference, rest, definition_of) if field and field.reference else (None, None)
    return owner, field


def _term(dialect: Dialect, owner: ObjectDefinition, formula: Field, definition_of: DefinitionOf) -> Term | None:
    """As a read translates it, over columns that are never asked for."""
    actor = Actor(clock.now(), "user", "organization", "user@example.com")

    def term_of(name: str) -> Term:
        field = owner.fields[name]
        if not (summary := field.summary):
            return Term(name, Sql("value"), field)
        extreme = summary.function in ("min", "max")
        of = _field_at(summary.object, summary.field or "", definition_of)[1] if extreme else None
        return Term(name, Sql("value"), of if of and of.stored else field_of(name, Kind.NUMBER), computed=True)

    def evaluate(source: str) -> object:
        return compiled(source).evaluate(actor.variables(owner), actor.now, UTC)

    return formula_term(dialect, formula, owner.fields, term_of, evaluate, lambda: UTC)


def _beyond_databases(formula: Field, fields: dict[str, Field]) -> str | None:
    """A function or a macro that it uses, itself or through other formulas."""
    seen, waiting = {formula.name}, [formula]
    while waiting:
        source = waiting.pop().formula or ""
        for node, _ in syntax.walk(syntax.tree(source).parsed.root):
            if node.HasField("loop"):
                return "a loop"
            if node.call.function[:1].isalpha() and node.call.function not in DATABASE_FUNCTIONS:
                return f"{node.call.function}()"
        read = [fields[name] for name in record_fields(source) - seen if name in fields and fields[name].formula]
        seen.update(each.name for each in read)
        waiting += read
    return None
