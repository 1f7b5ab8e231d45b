import pytest

from tests.support.records import CRUD, define, holder
from tests.support.stack import ok

TASK = {
    "name": "text",
    "done": "boolean",
    "points": "number",
    "size": {"type": "select", "options": [{"value": "small", "label": "S"}, {"value": "large", "label": "L"}]},
}


@pytest.fixture
def stack(stack):
    define(stack, "task", TASK, sharingModel="private")
    define(stack, "audit", {"name": "text"})
    return stack


@pytest.fixture
def member(stack):
    """They own their tasks, and have no right to `audit`."""
    return holder(stack, {"task": CRUD})


@pytest.fixture
def task(member):
    return ok(member.post("/data/task", {"name": "Mine", "done": False}), 201)["record"]
