"""A flow's document, as the graph that runs walk."""

import hashlib
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from tenon_automation.definitions import Definitions
from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.expressions import source_of
from tenon_model.items.flows import inspect_flow, is_enabled, start_config
from tenon_model.items.jobs import FLOW_PREFIX, as_flow
from tenon_model.jsontext import Document


class Edge(NamedTuple):
    """A way from one node to another."""

    id: str
    target: str
    condition: str | None
    label: str | None
    is_default: bool


class Node(msgspec.Struct, frozen=True):
    """One node, with the edges that leave it."""

    id: str
    type: str
    config: Document
    document: Document
    edges: tuple[Edge, ...]
    fault_target: str | None


class Region(NamedTuple):
    """A flow's own nodes, or those inside one of them."""

    nodes: dict[str, Node]
    entry: str


class Flow:
    """One version of a flow."""

    def __init__(self, served: Document) -> None:
        self.enabled = is_enabled(served)
        self.package_id: str = served.get("_packageId", "")
        self.document = {key: value for key, value in served.items() if key == "_packageId" or key[:1] != "_"}
        self.name: str = served["name"]
        self.as_system = served.get("runAs") == "system"
        self.start = start_config(served)
        """The start node's config, which names the trigger."""

    @cached_property
    def text(self) -> str:
        return jsontext.dump(self.document)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()[:32]

    @cached_property
    def problem(self) -> str | None:
        """Why it cannot run. A stored flow may break a rule that came later."""
        if errors := inspect_flow(self.document).errors:
            return f"The flow {quoted(self.name)} cannot run until it is mended: {errors[0]}"
        if not any(node["type"] == "start" for node in self.document["nodes"]):
            return f"The flow {quoted(self.name)} cannot run, as it has no node of type 'start'. Add one."
        return None

    @cached_property
    def regions(self) -> dict[str, Region]:
        """By path. The flow's own is at the empty one. Only for a flow without a `problem`."""
        found: dict[str, Region] = {}
        _add_regions(found, "", self.document)
        return found

    @property
    def variables(self) -> list[Document]:
        return self.document.get("variables") or []

    @property
    def retry_policy(self) -> Document | None:
        handling = self.document.get("errorHandling") or {}
        return handling if handling.get("strategy") == "retry" else None


def inner_path(outer: str, node_id: str, key: str) -> str:
    return f"{outer}/{jsontext.dump(node_id)}.{key}"


def flows_of(definitions: Definitions) -> dict[str, list[Flow]]:
    """By name, which several packages may hold. Jobs are among them. Get it through `Definitions.derived`."""
    found: dict[str, list[Flow]] = {}
    for served in (*definitions.items("flow"), *map(as_flow, definitions.items("job"))):
        found.setdefault(served["name"], []).append(Flow(served))
    return found


def live_flow(definitions: Definitions, name: str, package_id: str | None = None) -> Flow:
    """The flow that may run under this name. Where several may, that of `package_id`."""
    if not (holders := definitions.derived(flows_of).get(name)):
        message = f"There is no flow {quoted(name)}, or its package is disabled. GET /api/v1/automation lists them."
        if FLOW_PREFIX + name in definitions.derived(flows_of):
            message = f"There is no flow {quoted(name)}. The job of that name is {quoted(FLOW_PREFIX + name)}."
        raise TenonError(Reason.RESOURCE_NOT_FOUND, message)
    holders = [flow for flow in holders if flow.package_id == package_id] or holders
    if not (enabled := [flow for flow in holders if flow.enabled]):
        message = f"The flow {quoted(name)} is switched off, obsolete or invalid. Ask an administrator to enable it."
        raise TenonError(Reason.FLOW_DISABLED, message)
    if len(enabled) > 1:
        message = f"Several packages hold a flow {quoted(name)}. Switch all but one of them off."
        raise TenonError(Reason.RESOURCE_CONFLICT, message)
    return enabled[0]


def _add_regions(found: dict[str, Region], path: str, region: Document) -> None:
    leaving: dict[str, list[Document]] = {}
    for edge in region.get("edges", ()):
        leaving.setdefault(edge["source"], []).append(edge)
    nodes = {node["id"]: _node(node, leaving.get(node["id"], [])) for node in region["nodes"]}
    entered = {edge["target"] for edge in region.get("edges", ()) if edge.get("type") != "back"}
    entries = (node.id for node in nodes.values() if (node.id not in entered if path else node.type == "start"))
    found[path] = Region(nodes, next(entries))
    for node in nodes.values():
        for key, inner in inner_regions(node).items():
            if inner:
                _add_regions(found, inner_path(path, node.id, key), inner)


def inner_regions(node: Node) -> dict[str, Any]:
    if node.type == "parallel":
        return {str(index): branch for index, branch in enumerate(node.config.get("branches") or ())}
    return {key: node.config.get(key) for key in {"loop": ("body",), "try_catch": ("try", "catch")}.get(node.type, ())}


def _node(node: Document, leaving: list[Document]) -> Node:
    edges = tuple(
        Edge(
            edge["id"],
            edge["target"],
            source_of(edge["condition"]) if edge.get("condition") else None,
            label if isinstance(label := edge.get("label"), str) else None,
            edge.get("isDefault", False),
        )
        for edge in leaving
        if edge.get("type") != "fault"
    )
    fault_target = next((edge["target"] for edge in leaving if edge.get("type") == "fault"), None)
    return Node(node["id"], node["type"], node.get("config") or {}, node, edges, fault_target)
