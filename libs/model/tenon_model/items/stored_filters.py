"""Checks the filters that an item stores."""

from collections.abc import Iterator
from typing import Any

from tenon_model import limits
from tenon_model.errors import Findings, Issue, TenonError, ToleratedIssue
from tenon_model.filter_tokens import is_known, tokens_in, unknown_message
from tenon_model.filters import FilterParser
from tenon_model.items.reference_sites.walk import Steps, path_of
from tenon_model.jsontext import Document

_TYPES = frozenset({"object", "object_extension", "view", "page", "app", "dashboard", "report", "dataset"})
"""Not flows, where braces also hold the flow's variables."""
_KEYS = frozenset({"filter", "filters", "filterBy", "lookupFilters", "relatedListFilter", "runtimeFilter"})


def inspect_filters(type_name: str, body: Document) -> Findings:
    """Tenon runs a summary's filter, so a bad one is refused. A client runs the others, and may know more tokens."""
    findings = Findings()
    for steps, where in _filters(body, ()) if type_name in _TYPES else ():
        unknown = next((unknown_message(token) for token in tokens_in(where) if not is_known(token)), None)
        if steps[-2:] == ("summaryOperations", "filter"):
            if fault := unknown or _syntax_error(where or {}):
                findings.errors.append(ToleratedIssue(path_of(steps), fault, "filter"))
        elif unknown and len(findings.advisories) < limits.DESCRIBED_ISSUES:
            findings.advisories.append(Issue(path_of(steps), unknown, "filter_token"))
    return findings


def _syntax_error(where: Any) -> str | None:
    try:
        FilterParser().parse(where)
    except TenonError as error:
        return error.message
    return None


def _filters(value: Document | list[Any], at: Steps) -> Iterator[tuple[Steps, Any]]:
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        if key in _KEYS and at != ("fields",):  # a field may have such a name
            yield (*at, key), inner
        elif isinstance(inner, dict | list):
            yield from _filters(inner, (*at, key))
