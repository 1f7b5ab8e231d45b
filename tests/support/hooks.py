"""Hooks, saved through the API."""

import time

import sqlalchemy as sa

from tenon_store.jobs.tables import hook_runs
from tenon_store.tables import row_security
from tests.support.items import save

API = ["api.read", "api.write", "api.transaction"]


def a_hook(name, on, events, source, capabilities=(), **keys):
    """`events` has spaces between them."""
    body = {"language": "js", "source": source, "capabilities": list(capabilities)}
    return {"name": name, "object": on, "events": events.split(), "body": body, **keys}


def hook(stack, name, on, events, source, capabilities=(), **keys):
    return save(stack.operator, "hook", a_hook(name, on, events, source, capabilities, **keys))


def waiting(stack):
    with stack.node.database("environment").read() as tx:
        row_security.admit_all(tx)
        return tx.execute(sa.select(hook_runs)).all()


def until(condition):
    end = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


def settle(stack):
    """Waits until every `async` hook has run."""
    until(lambda: not waiting(stack))
