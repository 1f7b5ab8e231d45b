"""A flow's schema, its graph and its conditions."""

import graphlib
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Annotated, Any, Final, Literal

from pydantic import AfterValidator, Field

from tenon_model import limits
from tenon_model.errors import Findings, Issue, ToleratedIssue, quoted
from tenon_model.expressions import source_of, syntax_error
from tenon_model.items import flow_configs
from tenon_model.items.schedules import trigger_issues
from tenon_model.items.schemas import Name
from tenon_model.jsontext import Document
from tenon_model.shapes import Shape, read

DURATION_FORMS: Final = "milliseconds, or an ISO 8601 duration in weeks to seconds such as P1DT12H, up to 100 years"

_DURATION = re.compile(r"P(?:(\d{1,9})W)?(?:(\d{1,9})D)?(?:T(?:(\d{1,9})H)?(?:(\d{1,9})M)?(?:(\d{1,9}(?:\.\d+)?)S)?)?")
_RECORD_TRIGGER = re.compile("record-(?:before|after)-(create|insert|update|delete|write)")
_UNITS = 604_800_000, 86_400_000, 3_600_000, 60_000, 1_000


def is_enabled(served: Document) -> bool:
    return not served.get("_disabled") and served.get("status") not in ("obsolete", "invalid")


def start_config(flow: Document) -> Document:
    """Empty if the flow, which may break the schema, has none."""
    nodes = flow["nodes"] if isinstance(flow.get("nodes"), list) else []
    start = next((node for node in nodes if isinstance(node, dict) and node.get("type") == "start"), {})
    return config if isinstance(config := start.get("config"), dict) else {}


def record_actions(start: Document) -> tuple[str, ...]:
    """The changes that a start node's config names, of `create`, `update` and `delete`."""
    match = _RECORD_TRIGGER.fullmatch(str(start.get("triggerType")).strip())
    return {"insert": ("create",), "write": ("create", "update")}.get(match[1], (match[1],)) if match else ()


def trigger_kind(flow: Document) -> str:
    """What starts the flow by itself: `record_change`, `time_relative`, `schedule`, `api`, or nothing."""
    config = start_config(flow)
    if record_actions(config):
        return "record_change"
    if config.get("timeRelative") or config.get("schedule"):
        return "time_relative" if config.get("timeRelative") else "schedule"
    return "api" if "api" in (config.get("triggerType"), flow.get("type")) else ""


def milliseconds_of(duration: Any) -> int | None:
    """None if it is not one of DURATION_FORMS."""
    text = str(duration).strip()
    if re.fullmatch(r"\d{1,15}(\.\d+)?", text):
        total = float(text)
    elif (parts := _DURATION.fullmatch(text)) and any(parts.groups()):
        total = sum(float(count or 0) * unit for count, unit in zip(parts.groups(), _UNITS, strict=True))
    else:
        return None
    return round(total) if total <= 36_525 * _UNITS[1] else None


def assignments(config: Document) -> list[tuple[str, Any, str | None]]:
    """Each name with its template or, if that is an envelope, the source of its expression."""
    given = config.get("assignments", config)
    if isinstance(given, list):
        named = (
            (each.get("variable") or each.get("name") or each.get("key"), each)
            for each in given
            if isinstance(each, dict)
        )
        return [(name, each.get("value"), None) for name, each in named if isinstance(name, str)]
    pairs = given.items() if isinstance(given, dict) else ()
    return [(name, value, source_of(value) if isinstance(value, dict) else None) for name, value in pairs]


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
        if not findings.errors:
            findings.errors += islice(_unrunnable_flow(body), limits.DESCRIBED_ISSUES)
            findings.advisories += islice(_unfinished(body, ""), limits.DESCRIBED_ISSUES)
        if not any(node.type == "start" for node in flow.nodes):
            findings.advisories.append(Issue("nodes", "has no node of type 'start', so nothing starts it", "no_start"))
        elif _has_unknown_trigger(body):
            message = "has a `triggerType` that never fires. Use one such as 'record-after-write'"
            findings.advisories.append(Issue("nodes", message, "unknown_trigger"))
    return findings


def _has_unknown_trigger(flow: Document) -> bool:
    given = (start := start_config(flow)).get("triggerType")
    if "record-" in str(given):
        return not record_actions(start)
    return given not in (None, "", "manual") and not trigger_kind(flow)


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


def _unrunnable_flow(flow: Document) -> Iterator[Issue]:
    yield from flow_configs.retry_issues(flow.get("errorHandling"), "errorHandling")
    if (
        start := next((place for place, node in enumerate(flow["nodes"]) if node["type"] == "start"), None)
    ) is not None:
        yield from (issue.under(f"nodes[{start}].config") for issue in trigger_issues(start_config(flow)))
    yield from _unrunnable(flow, "")


def _unrunnable(region: Document, path: str) -> Iterator[Issue]:
    """For a region whose graph is sound."""
    entered = {edge["target"] for edge in region.get("edges", ()) if edge.get("type") != "back"}
    if path and sum(node["id"] not in entered for node in region["nodes"]) != 1:
        yield ToleratedIssue(path, "must have exactly one node that no edge leads to. Join its nodes with edges.")
    for index, node in enumerate(region["nodes"]):
        at, config = f"{path}.nodes[{index}]".removeprefix("."), node.get("config") or {}
        yield from (issue.under(at) for issue in flow_configs.node_issues(node))
        event = node.get("waitEventConfig") if node["type"] == "wait" else None
        duration = event.get("timerDuration") if isinstance(event, dict) else None
        if duration is not None and "{" not in str(duration) and milliseconds_of(duration) is None:
            yield ToleratedIssue(f"{at}.waitEventConfig.timerDuration", f"is no duration. Give {DURATION_FORMS}.")
        for name, _, source in assignments(config) if node["type"] == "assignment" else ():
            if source is not None and (error := syntax_error(source)):
                yield ToleratedIssue(f"{at}.config.assignments.{name[:80]}", f"is not valid CEL: {error}. Mend it.")
        for key, inner in _regions_in(node).items():
            yield from _unrunnable(inner, f"{at}.config.{key}")


def _unfinished(region: Document, path: str) -> Iterator[Issue]:
    """For a region whose graph is sound."""
    entered = {edge["target"] for edge in region.get("edges", ())}
    has_start = not path and any(node["type"] == "start" for node in region["nodes"])
    for index, node in enumerate(region["nodes"]):
        at = f"{path}.nodes[{index}]".removeprefix(".")
        if has_start and node["id"] not in entered and node["type"] not in ("start", "end", "boundary_event"):
            yield Issue(at, f"no edge leads to {quoted(node['id'])}, so it never runs. Add one", "unreachable_node")
        yield from (issue.under(at) for issue in flow_configs.node_advisories(node))
        for key, inner in _regions_in(node).items():
            yield from _unfinished(inner, f"{at}.config.{key}")


def idle_nodes(region: Document) -> Iterator[tuple[str, str]]:
    """Of a flow whose graph is sound: the id of each node that Tenon cannot run, and why."""
    for node in region["nodes"]:
        if node["type"] == "connector_action":
            yield node["id"], "Tenon runs no connectors"
        elif node["type"] == "script" and not (node.get("config") or {}).get("body"):
            yield node["id"], "it has no `body`, and Tenon runs no function from a runtime module"
        elif node["type"] not in _CONFIGS or node["type"].endswith(("_gateway", "_event")):
            yield node["id"], "Tenon runs no node of its type"
        for inner in _regions_in(node).values():
            yield from idle_nodes(inner)


def _regions_in(node: Document) -> dict[str, Document]:
    config = node.get("config") or {}
    if node["type"] == "parallel":
        return {f"branches[{place}]": branch for place, branch in enumerate(config.get("branches") or ())}
    keys = {"loop": ["body"], "try_catch": ["try", "catch"]}.get(node["type"], ())
    return {key: config[key] for key in keys if config.get(key)}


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
