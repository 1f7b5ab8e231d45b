"""Finds the unknown tokens in the filters that an item stores."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from tenon_model import limits
from tenon_model.errors import Findings, Issue, ToleratedIssue
from tenon_model.filter_tokens import is_known, tokens_in, unknown_message
from tenon_model.items.places.walk import Steps, path_of
from tenon_model.jsontext import Document

_TYPES = frozenset({"object", "object_extension", "view", "page", "app", "dashboard", "report", "dataset"})
"""Not flows, where braces also hold the flow's variables."""
_KEYS = frozenset({"filter", "filters", "filterBy", "lookupFilters", "relatedListFilter", "runtimeFilter"})


def inspect_tokens(type_name: str, body: Document) -> Findings:
    """Tenon runs a summary's filter, so that one is refused. A client runs the others, and may know more tokens."""
    findings = Findings()
    for steps, token in _unknown_tokens(body, ()) if type_name in _TYPES else ():
        if steps[-2:] == ("summaryOperations", "filter"):
            findings.errors.append(ToleratedIssue(path_of(steps), unknown_message(token), "filter_token"))
        elif len(findings.advisories) < limits.DESCRIBED_ISSUES:
            findings.advisories.append(Issue(path_of(steps), unknown_message(token), "filter_token"))
    return findings


def _unknown_tokens(value: Document | list[Any], at: Steps) -> Iterator[tuple[Steps, str]]:
    """The first of each filter."""
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        if key in _KEYS and at != ("fields",):  # a field may have such a name
            yield from islice((((*at, key), token) for token in tokens_in(inner) if not is_known(token)), 1)
        elif isinstance(inner, dict | list):
            yield from _unknown_tokens(inner, (*at, key))
