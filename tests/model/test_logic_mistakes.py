"""What the author of a hook or a flow is told when it is saved."""

import pytest

from tenon_model.items.bodies import load_body
from tenon_model.items.documents import inspect_item
from tenon_model.items.types import ITEM_TYPES
from tenon_sandbox import ScriptSyntaxError
from tests.support.flows import create, flow, node, region, wait
from tests.support.hooks import a_hook


def told(type_name, item):
    found = inspect_item(ITEM_TYPES[type_name], item)
    return [[(issue.path, issue.code) for issue in issues] for issues in (found.errors, found.advisories)]


def started_by(**config):
    return flow("f") | {"nodes": [node("start", "start", **config)]}


@pytest.mark.parametrize(
    "source",
    [
        "async (ctx) => { throw 'No'; };\n",
        "// Refuses.\n/* All. */ ctx => ctx.input.name.trim()",
        "async function check(ctx) {\n  throw 'No';\n}\n",
    ],
)
def test_a_body_that_is_only_a_function_is_refused_and_a_stored_one_does_not_run(source):
    hook = a_hook("h", "item", "beforeInsert", source)
    assert told("hook", hook) == [[("body.source", "script_syntax")], []]
    with pytest.raises(ScriptSyntaxError):
        load_body(hook["body"])


@pytest.mark.parametrize(
    "source", ["function no() { return true; }\nif (no()) { throw 'No'; }", "(async () => { throw 'No'; })()", ""]
)
def test_a_body_may_begin_with_a_function_that_it_calls(source):
    assert told("hook", a_hook("h", "item", "beforeInsert", source)) == [[], []]


@pytest.mark.parametrize(
    ("condition", "is_refused"),
    [
        ("amount > 5", True),
        ("record.name.nothing()", True),
        ("record.tags.exists(tag, tag == user.id) && previous == null && today() > record.due", False),
    ],
)
def test_a_hooks_condition_reads_only_its_variables(condition, is_refused):
    hook = a_hook("h", "item", "beforeInsert", "", condition=condition)
    assert told("hook", hook) == [[("condition", "expression")] * is_refused, []]


@pytest.mark.parametrize("key", ["object", "object_name", "condtion", "conditions", "secrets"])
def test_a_misspelt_restriction_of_a_start_is_refused(key):
    errors, _ = told("flow", started_by(triggerType="record-after-update", **{key: "x"}))
    assert errors == [(f"nodes[0].config.{key}", "unknown_key")]


def test_a_start_may_have_other_keys():
    config = {"description": "x", "expand": [], "hookId": "x", "schedule": "@daily", "triggerType": "schedule"}
    assert told("flow", started_by(**config)) == [[], []]


@pytest.mark.parametrize(
    ("document", "path", "code"),
    [
        (started_by(triggerType="after-update"), "nodes", "unknown_trigger"),
        (started_by(triggerType="schedule"), "nodes", "unknown_trigger"),
        (flow("f", wait("w", "PT1S"), aside=[create("lost", "x")]), "nodes[2]", "unreachable_node"),
        (flow("f", node("w", "wait", timerDuration="PT1S")), "nodes[1].waitEventConfig", "incomplete_node"),
        (
            flow("f", node("each", "loop", collection="{rows}", body=region(node("call", "http")))),
            "nodes[1].config.body.nodes[0].config",
            "incomplete_node",
        ),
    ],
)
def test_what_would_fail_or_never_run_is_a_warning(document, path, code):
    assert told("flow", document) == [[], [(path, code)]]
