"""Summaries that can never have a value. ObjectStack's compiler lets these pass, so they must not stop an install."""

from collections.abc import Iterator

from tenon_model.errors import Issue, TenonError, quoted
from tenon_model.filters import FilterParser
from tenon_model.jsontext import Document
from tenon_model.objects.field_types import FIELD_TYPES, Kind
from tenon_registry.index import Index

_SUMMABLE = (Kind.NUMBER, Kind.BOOLEAN, Kind.SUMMARY)


def useless_summaries(index: Index, name: str, effective: Document) -> Iterator[Issue]:
    for field_name, field in effective["fields"].items():
        summary = field.get("summaryOperations") if field["type"] == "summary" else None
        children = index.effective(summary["object"]) if summary else None
        if summary and children and (cause := _cause(name, summary, children.document["fields"])):
            yield Issue(f"fields.{field_name}.summaryOperations", f"is always null: {cause}", "useless_summary")


def _cause(name: str, summary: Document, fields: Document) -> str | None:
    if not summary.get("relationshipField") and all(each.get("reference") != name for each in fields.values()):
        return f"no field of {quoted(summary['object'])} points to this object"
    function, aggregated = summary["function"], fields.get(summary.get("field") or "")
    try:
        read = [fields.get(test.name) for test in FilterParser().parse(summary.get("filter") or {}).tests()]
    except TenonError:
        return "its filter is malformed"
    if any(each and each["type"] == "formula" for each in (read if function == "count" else [*read, aggregated])):
        return "it reads a formula, which has no column"
    if function in ("sum", "avg") and aggregated and FIELD_TYPES[aggregated["type"]].kind not in _SUMMABLE:
        return f"a {aggregated['type']} field has no {function}"
    return None
