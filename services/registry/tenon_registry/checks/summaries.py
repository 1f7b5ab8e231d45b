"""Summaries that can never have a value. ObjectStack's compiler lets these pass, so they must not stop an install."""

from collections.abc import Iterator

from tenon_model import clock
from tenon_model.errors import Issue, TenonError, quoted
from tenon_model.filter_tokens import FilterTokens
from tenon_model.filters import FieldReference, FieldTest, FilterParser, refuse
from tenon_model.jsontext import Document
from tenon_model.objects.field_types import Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.operands import operand_span
from tenon_model.objects.values import BadValueError
from tenon_registry.index import Index

_SUMMABLE = (Kind.NUMBER, Kind.BOOLEAN, Kind.SUMMARY, Kind.FORMULA)


def useless_summaries(index: Index, name: str, effective: Document) -> Iterator[Issue]:
    for field_name, field in effective["fields"].items():
        summary = field.get("summaryOperations") if field["type"] == "summary" else None
        children = index.effective(summary["object"]) if summary else None
        if summary and children and (cause := _cause(name, summary, children.document)):
            yield Issue(f"fields.{field_name}.summaryOperations", f"is always null: {cause}", "useless_summary")


def _cause(name: str, summary: Document, children: Document) -> str | None:
    fields = {key: Field.of(key, body, summary["object"]) for key, body in children["fields"].items()}
    if not summary.get("relationshipField") and all(each.reference != name for each in fields.values()):
        return f"no field of {quoted(summary['object'])} points to this object"
    function = summary["function"]
    aggregated = None if function == "count" else fields.get(summary.get("field") or "")
    try:
        tests = [test for test in FilterParser().parse(summary.get("filter") or {}).tests() if test.name in fields]
        for test in tests:
            _check_operands(test, fields[test.name])
    except TenonError as error:
        return error.message
    if function in ("sum", "avg") and aggregated and aggregated.kind not in _SUMMABLE:
        return f"a {aggregated.type} field has no {function}"
    return None


def _check_operands(test: FieldTest, field: Field) -> None:
    """Raises INVALID_FILTER, or what a token raises."""
    tokens = FilterTokens(clock.now(), "user", "organization")
    for operator, given in test.operands.items():
        if field.stored and operator not in ("$null", "$exists", "$empty"):
            for operand in tokens.resolved(given if isinstance(given, list) else [given]):
                try:
                    if operand is not None and not isinstance(operand, FieldReference):
                        operand_span(field, operand)
                except BadValueError as error:
                    refuse(f"its filter compares {quoted(test.name)} with {quoted(operand)}, which {error.message}")
