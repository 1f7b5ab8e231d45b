"""Flows with record triggers, and waiting for their runs."""

import time

import sqlalchemy as sa

from tenon_automation.store import Store
from tenon_automation.tables import event_cursors, runs
from tenon_store.tables import row_security
from tenon_store.tables.catalog import events, tables
from tests.support.stack import ok


def a_step(node_type, **config):
    return {"type": node_type, "config": config}


def on_change(stack, name, object_name, kind, *steps, run_as="user", **start):
    """Saves a flow that takes the steps in turn."""
    trigger = a_step("start", objectName=object_name, triggerType=f"record-{kind}", **start)
    nodes = [node | {"id": f"n{place}", "label": "Step"} for place, node in enumerate((trigger, *steps))]
    edges = [{"id": f"e{place}", "source": f"n{place}", "target": f"n{place + 1}"} for place in range(len(steps))]
    flow = {"name": name, "label": name, "type": "record_change", "runAs": run_as, "nodes": nodes, "edges": edges}
    vars(stack).setdefault("watched", set()).add(object_name)
    return ok(stack.operator.put(f"/meta/flow/{name}", flow))


def runs_of(client, flow_name, **parameters):
    return ok(client.get(f"/automation/{flow_name}/runs", **parameters))["runs"]


def eventually(find):
    """What `find` gives, once that is true."""
    deadline = time.monotonic() + 30
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def settle(stack):
    """Waits until every event of the watched objects has been handled, and every run has ended."""
    store = Store(stack.node.database_of("automation"), stack.node.cipher())
    watched = sa.select(tables.c.id).where(tables.c.object.in_(stack.watched))
    home = sa.func.coalesce(events.c.payer_id, events.c.organization_id)
    latest = sa.select(home, sa.func.max(sa.func.coalesce(events.c.position, 2**62))).group_by(home)

    def written():
        with stack.node.database_of("records").read() as tx:
            row_security.admit_all(tx)
            return dict(tx.execute(latest.where(events.c.table_id.in_(watched), events.c.revision.is_not(None))).all())

    def is_settled():
        before = written()
        with store.read(None) as tx:
            handled = dict(tx.execute(sa.select(event_cursors.c.organization_id, event_cursors.c.position)).all())
            is_running = tx.scalar(sa.select(sa.exists().where(runs.c.status == "running")))
        is_handled = all(handled.get(each, 0) >= position for each, position in before.items())
        return is_handled and not is_running and written() == before

    eventually(is_settled)
