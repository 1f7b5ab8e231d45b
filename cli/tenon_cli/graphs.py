"""Packages and their dependencies, or objects and their lookups, as a tree or as Mermaid."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tenon_cli.terminal import Part
from tenon_client.packages import Package
from tenon_model.jsontext import Document


@dataclass(frozen=True, slots=True)
class Edge:
    """A dependency or a lookup, from one node to another."""

    source: str
    target: str
    label: str


@dataclass(frozen=True, slots=True)
class Graph:
    """Nodes and the edges between them."""

    nodes: dict[str, str]
    """Labels by name."""
    edges: list[Edge]


def of_packages(packages: list[Package], only: str) -> Graph:
    manifests = {each.manifest["id"]: each.manifest for each in packages}
    edges = [
        Edge(name, needed, wanted)
        for name, manifest in manifests.items()
        for needed, wanted in (manifest.get("dependencies") or {}).items()
    ]
    labels = {name: f"{manifest['name']} {manifest['version']}" for name, manifest in manifests.items()}
    return _reachable(Graph(labels, edges), [only] if only else list(labels))


def of_objects(objects: list[Document], only: str) -> Graph:
    edges = [
        Edge(each["name"], field["reference"], name)
        for each in objects
        for name, field in each["fields"].items()
        if isinstance(field.get("reference"), str) and not field.get("system")
    ]
    labels = {each["name"]: label if isinstance(label := each.get("label"), str) else "" for each in objects}
    return _reachable(Graph(labels, edges), [each["name"] for each in objects if only in ("", each.get("_packageId"))])


def as_tree(graph: Graph) -> Iterator[list[Part]]:
    """What hangs under a node is drawn once, so a circle ends and the tree grows no faster than the graph."""
    leaving, drawn = _leaving(graph), set()
    pointed_at = {edge.target for edge in graph.edges if edge.source != edge.target}
    for root in sorted(graph.nodes, key=lambda name: name in pointed_at):
        waiting = [] if root in drawn else [("", "", "", root)]
        while waiting:
            lead, indent, via, name = waiting.pop()
            again = name in drawn and bool(leaving[name])
            label = f"  {graph.nodes[name]}" if graph.nodes[name] else ""
            yield [(lead, "dim"), via, (name, "bold"), (label + " (see above)" * again, "dim")]
            if name not in drawn:
                drawn.add(name)
                for position, edge in enumerate(reversed(leaving[name])):
                    branch, below = ("├── ", "│   ") if position else ("└── ", "    ")
                    waiting.append((indent + branch, indent + below, f"{edge.label} → ", edge.target))


def as_mermaid(graph: Graph) -> Iterator[list[Part]]:
    ids = {name: f"n{number}" for number, name in enumerate(graph.nodes)}
    yield ["flowchart LR"]
    for name, label in graph.nodes.items():
        yield [f'  {ids[name]}["{"<br>".join(_as_text(text) for text in (label, name) if text)}"]']
    for edge in graph.edges:
        yield [f'  {ids[edge.source]} -->|"{_as_text(edge.label or "*")}"| {ids[edge.target]}']


def _as_text(text: str) -> str:
    """Mermaid reads HTML and Markdown in a label, so all that could be either becomes an entity."""
    return re.sub(r"[^\w .]|(?<![^\W_])_|_(?![^\W_])|(?<=\d)\.(?= )", lambda found: f"#{ord(found[0])};", text)


def _leaving(graph: Graph) -> defaultdict[str, list[Edge]]:
    leaving = defaultdict(list)
    for edge in graph.edges:
        leaving[edge.source].append(edge)
    return leaving


def _reachable(graph: Graph, roots: list[str]) -> Graph:
    leaving, seen = _leaving(graph), set(roots)
    for name in roots:
        new = {edge.target for edge in leaving[name]} - seen
        seen |= new
        roots += sorted(new)
    return Graph(
        {name: graph.nodes.get(name, "") for name in roots}, [edge for name in roots for edge in leaving[name]]
    )
