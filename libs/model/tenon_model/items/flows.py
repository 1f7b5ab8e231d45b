"""A flow's schema, its graph and its conditions."""

import graphlib
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from tenon_model import limits
from tenon_model.errors import Findings, Issue, quoted
from tenon_model.expressions import source_of, syntax_error
from tenon_model.items.schemas import Name
from tenon_model.jsontext import Document
from tenon_model.shapes import Shape, read


def _parses(value: Any) -> Any:
    if value is None or value == "":
        return value
    if (source := source_of(value)) is None:
        raise ValueError('must be a CEL expression: text, or {"dialect": "cel", "source": ...}')
    if error := syntax_error(source):
        hint = " Write variables without braces." if "{" in source else ""
        raise ValueError(f"is not valid CEL: {error}{hint}")
    return value


_Condition = Annotated[Any, AfterValidator(_parses)]


class _Node(Shape):
    id: Name
    type: Name
    config: dict[str, Any] | None = None


class _Edge(Shape):
    id: Name
    source: Name
    target: Name
    condition: _Condition = None
    type: Literal["default", "fault", "conditional", "back"] = "default"
    is_default: bool = False


class _Region(Shape):
    """A flow, or a part of one that stands inside a node."""

    nodes: list[_Node]
    edges: list[_Edge] = Field(default_factory=list)


class _Variable(Shape):
    name: Name
    type: Name


class _ErrorHandling(Shape):
    strategy: Literal["fail", "retry", "continue"] = "fail"


class _Flow(_Region):
    name: str
    label: Name
    type: Literal["autolaunched", "record_change", "schedule", "screen", "api"]
    status: Literal["draft", "active", "obsolete", "invalid"] = "draft"
    version: int = 1
    run_as: Literal["user", "system"] = "user"
    variables: list[_Variable] | None = None
    edges: list[_Edge]
    error_handling: _ErrorHandling | None = None


class _Start(Shape):
    object_name: Name | None = None
    condition: _Condition = None


class _Branch(Shape):
    expression: _Condition = None


class _Decision(Shape):
    condition: _Condition = None
    conditions: list[_Branch] | None = None


class _Records(Shape):
    object_name: Name | None = None
    filter: Any = None
    fields: Any = None


class _Call(Shape):
    flow_name: Name | None = None


class _Loop(Shape):
    body: _Region | None = None


class _Parallel(Shape):
    branches: list[_Region] | None = None


class _TryCatch(Shape):
    attempt: _Region | None = Field(None, alias="try")
    catch: _Region | None = None
    retry: Any = None


_CONFIGS: dict[str, type[Shape]] = {
    "start": _Start,
    "decision": _Decision,
    "loop": _Loop,
    "parallel": _Parallel,
    "try_catch": _TryCatch,
    **dict.fromkeys(("get_record", "create_record", "update_record", "delete_record"), _Records),
    **dict.fromkeys(("subflow", "map"), _Call),
    **dict.fromkeys(("end", "assignment", "http", "notify", "script", "screen", "wait", "connector_action"), Shape),
    **dict.fromkeys(("approval", "approval_revise", "parallel_gateway", "join_gateway", "boundary_event"), Shape),
}


def inspect_flow(body: Document) -> Findings:
    flow, findings = read(_Flow, body)
    if flow:
        _inspect_region(flow, "", findings)
        if not any(node.type == "start" for node in flow.nodes):
            findings.advisories.append(Issue("nodes", "has no node of type 'start', so nothing starts it", "no_start"))
    return findings


def _inspect_region(region: _Region, path: str, findings: Findings) -> None:
    findings.errors += [issue.under(path) for issue in islice(_graph_issues(region), limits.DESCRIBED_ISSUES)]
    for index, node in enumerate(region.nodes):
        if len(findings.errors) >= limits.DESCRIBED_ISSUES:
            return
        at = f"{path}.nodes[{index}]".removeprefix(".")
        if node.type not in _CONFIGS:
            message = f"{quoted(node.type)} is not a built-in node type, so it needs a plugin"
            findings.advisories.append(Issue(f"{at}.type", message, "unknown_node_type"))
            continue
        config, found = read(_CONFIGS[node.type], node.config or {})
        findings.errors += [issue.under(f"{at}.config") for issue in found.errors]
        findings.advisories += [issue.under(f"{at}.config") for issue in found.advisories]
        for key, inner in _regions(config):
            if inner:
                _inspect_region(inner, f"{at}.config.{key}", findings)


def _regions(config: Shape | None) -> list[tuple[str, _Region | None]]:
    match config:
        case _Loop():
            return [("body", config.body)]
        case _TryCatch():
            return [("try", config.attempt), ("catch", config.catch)]
        case _Parallel():
            return [(f"branches[{index}]", branch) for index, branch in enumerate(config.branches or ())]
    return []


def _graph_issues(region: _Region) -> Iterator[Issue]:
    yield from _repeated_ids("nodes", region.nodes)
    yield from _repeated_ids("edges", region.edges)
    sources: dict[str, list[str]] = {node.id: [] for node in region.nodes}
    for index, edge in enumerate(region.edges):
        for end, node in (("source", edge.source), ("target", edge.target)):
            if node not in sources:
                yield Issue(f"edges[{index}].{end}", f"no node has the id {quoted(node)}", "unknown_node")
        if edge.type != "back" and edge.target in sources:
            sources[edge.target].append(edge.source)
    try:
        graphlib.TopologicalSorter(sources).prepare()
    except graphlib.CycleError as error:
        message = f"form a cycle, {quoted(' -> '.join(error.args[1]))}. Give the edge that returns the type 'back'."
        yield Issue("edges", message, "cycle")


def _repeated_ids(key: str, parts: Sequence[_Node | _Edge]) -> Iterator[Issue]:
    first: dict[str, int] = {}
    for index, part in enumerate(parts):
        if first.setdefault(part.id, index) != index:
            yield Issue(
                f"{key}[{index}].id", f"{quoted(part.id)} is also the id of {key}[{first[part.id]}]", "duplicate"
            )
