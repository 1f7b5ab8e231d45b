"""Declared endpoints, the items of type `api`: their schema, and their mappings."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Final, Literal

from pydantic import Field

from tenon_model import limits
from tenon_model.errors import Findings, Issue, ToleratedIssue, quoted
from tenon_model.jsontext import Document
from tenon_model.shapes import ClosedShape, Shape, read

PREFIX: Final = "/api/v1/apps/"

_PATH = re.compile(rf"{PREFIX}[a-z][a-z0-9_]*(/[\w~-][\w.~-]*)+/?")
_DotPath = Annotated[str, Field(pattern=r"^[^.]+(\.[^.]+){0,15}$")]


class FieldMapping(ClosedShape):
    """One value's move from a dot path to another."""

    source: _DotPath
    target: _DotPath


class RateLimit(ClosedShape):
    """How often one caller may call."""

    enabled: bool = False
    window_ms: Annotated[int, Field(gt=0, lt=2**53)] = 60_000
    max_requests: Annotated[int, Field(gt=0, lt=2**53)] = 100


class ObjectParams(ClosedShape):
    """The operation of the data API that an endpoint stands for."""

    object: Annotated[str, Field(min_length=1)]
    operation: Literal["find", "get", "create", "update", "delete"]


_Mappings = Annotated[list[FieldMapping], Field(max_length=limits.ENDPOINT_MAPPINGS)]


class DeclaredEndpoint(Shape):
    """A path at which an app offers a flow, or an operation on an object."""

    name: str
    path: str
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"]
    type: Literal["flow", "object_operation", "script", "proxy"]
    target: str | None = None
    object_params: ObjectParams | None = None
    auth_required: bool = True
    rate_limit: RateLimit | None = None
    cache_ttl_seconds: Annotated[float, Field(ge=0, lt=2**31)] | None = None
    input_mapping: _Mappings | None = None
    output_mapping: _Mappings | None = None

    @property
    def unserved_because(self) -> str | None:
        if self.type in ("script", "proxy"):
            return f"Tenon serves no endpoint of type '{self.type}'. Point it at a flow."
        return f"Tenon serves no endpoint for {self.method}." if self.method in ("HEAD", "OPTIONS") else None


def inspect_endpoint(document: Document) -> tuple[DeclaredEndpoint | None, Findings]:
    """None if it breaks a rule, as a stored one may."""
    endpoint, findings = read(DeclaredEndpoint, document)
    issues = list(_issues(endpoint)) if endpoint else findings.errors
    findings.errors = [ToleratedIssue(each.path, f"{each.message}. Mend it.", each.code) for each in issues]
    return None if issues else endpoint, findings


def idle_endpoint(document: Document) -> Iterator[str]:
    """Why it is not served, or not as it says."""
    endpoint, findings = inspect_endpoint(document)
    if endpoint is None:
        yield f"It is not served, as it is invalid: {findings.errors[0]}"
    elif endpoint.unserved_because:
        yield endpoint.unserved_because
    elif endpoint.type == "object_operation" and not endpoint.auth_required:
        yield "An anonymous caller has no rights to records, so it needs a sign-in despite `authRequired`."


def namespace_issue(document: Document, namespace: str | None) -> str | None:
    """One app must not answer at another's paths."""
    path = document.get("path")
    if isinstance(path, str) and _PATH.fullmatch(path) and not path.startswith(f"{PREFIX}{namespace}/"):
        remedy = f"Begin it with {PREFIX}{namespace}/" if namespace else "Give the manifest a `namespace`"
        return f"{quoted(path)} is outside the package's namespace. {remedy}"
    return None


def mapped(mappings: Sequence[FieldMapping], document: Document) -> Document:
    """Only what the mappings name is kept. A source that is missing gives nothing."""
    result: Document = {}
    for mapping in mappings:
        for value in _found(document, mapping.source.split(".")):
            *parents, last = mapping.target.split(".")
            holder = result
            for key in parents:
                holder = holder.setdefault(key, {})
            holder[last] = value
    return result


def _found(value: Any, steps: list[str]) -> list[Any]:
    for step in steps:
        if isinstance(value, list) and re.fullmatch("[0-9]{1,9}", step) and int(step) < len(value):
            value = value[int(step)]
        elif isinstance(value, dict) and step in value:
            value = value[step]
        else:
            return []
    return [value]


def _issues(endpoint: DeclaredEndpoint) -> Iterator[Issue]:
    if not _PATH.fullmatch(endpoint.path):
        yield Issue("path", f"must be {PREFIX}NAMESPACE/ and then plain segments, without parameters")
    if endpoint.type == "flow" and not endpoint.target:
        yield Issue("target", "must name the flow")
    if endpoint.type == "object_operation":
        if endpoint.object_params is None:
            yield Issue("objectParams", "must name the object and the operation")
        elif endpoint.object_params.operation not in ("find", "get") and endpoint.method == "GET":
            yield Issue("method", "cannot be GET for an operation that writes")
        elif endpoint.object_params.operation not in ("create", "update") and endpoint.input_mapping:
            yield Issue("inputMapping", "would do nothing, as the operation reads no body")
    if not endpoint.auth_required and not (endpoint.rate_limit and endpoint.rate_limit.enabled):
        yield Issue("rateLimit", "must have `enabled: true`, as anyone may call this endpoint")
    for key, mappings in ("inputMapping", endpoint.input_mapping), ("outputMapping", endpoint.output_mapping):
        targets = [f"{each.target}." for each in mappings or ()]
        for index, target in enumerate(targets):
            if any(target.startswith(other) or other.startswith(target) for other in targets[:index]):
                yield Issue(f"{key}[{index}].target", "overlaps an earlier target, which it would replace")
