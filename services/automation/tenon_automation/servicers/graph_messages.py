"""Flows' graphs as messages."""

from tenon.automation.v1 import runs_pb2 as pb
from tenon_automation.flows.graph import Flow, inner_path, inner_regions
from tenon_model.jsontext import Document


def graph_message(flow: Flow) -> pb.FlowGraph:
    graph = pb.FlowGraph(label=_label(flow.document))
    for path, region in ({} if flow.problem else flow.regions).items():
        for node in region.nodes.values():
            key = _key(path, node.id)
            graph.nodes.add(key=key, id=node.id, type=node.type, label=_label(node.document))
            for edge in node.edges:
                graph.edges.add(id=edge.id, source=key, target=_key(path, edge.target), label=edge.label)
            if node.fault_target:
                graph.edges.add(source=key, target=_key(path, node.fault_target), fault=True)
            for name in inner_regions(node):
                if (inside := inner_path(path, node.id, name)) in flow.regions:
                    graph.edges.add(source=key, target=_key(inside, flow.regions[inside].entry), label=name)
    return graph


def _key(path: str, node_id: str) -> str:
    return inner_path(path, node_id, "")


def _label(document: Document) -> str:
    return label if isinstance(label := document.get("label"), str) else ""
