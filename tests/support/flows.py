"""Small flows, and the routes that run them."""

import itertools
import time

from tests.support.stack import ok

NOTE = {
    "name": "note",
    "label": "Note",
    "sharingModel": "private",
    "fields": {"name": {"type": "text", "required": True}, "score": {"type": "number"}, "memo": {"type": "text"}},
}


def node(node_id, kind, **config):
    return {"id": node_id, "type": kind, "label": node_id, "config": config}


def create(node_id, name, **config):
    return node(node_id, "create_record", objectName="note", fields={"name": name}, **config)


def wait(node_id, duration=None):
    event = {"eventType": "timer", "timerDuration": duration} if duration else {"eventType": "signal"}
    return node(node_id, "wait") | {"waitEventConfig": event}


def edge(source, target, **keys):
    return {"id": f"{source}-{target}", "source": source, "target": target, **keys}


def region(*nodes):
    """The nodes, one after the other."""
    return {"nodes": list(nodes), "edges": [edge(a["id"], b["id"]) for a, b in itertools.pairwise(nodes)]}


def flow(name, *nodes, inputs=(), outputs=(), aside=(), more_edges=(), **keys):
    """`aside` are nodes that only `more_edges` lead to."""
    line = region(node("start", "start"), *nodes)
    variables = [
        {"name": each, "type": "text", "isInput": each in inputs, "isOutput": each in outputs}
        for each in dict.fromkeys((*inputs, *outputs))
    ]
    graph = {"nodes": [*line["nodes"], *aside], "edges": [*line["edges"], *more_edges]}
    return {"name": name, "label": name, "type": "autolaunched", "variables": variables, **graph, **keys}


def save(operator, document):
    ok(operator.put(f"/automation/{document['name']}", document))
    return document["name"]


def trigger(client, name, /, **inputs):
    return client.post(f"/automation/{name}/trigger", {"params": inputs})


def note_names(client):
    return sorted(record["name"] for record in ok(client.get("/data/note"))["records"])


def ended(client, name, run_id):
    give_up = time.monotonic() + 60
    while (run := ok(client.get(f"/automation/{name}/runs/{run_id}")))["status"] in ("running", "paused"):
        assert time.monotonic() < give_up, run
        time.sleep(0.05)
    return run
