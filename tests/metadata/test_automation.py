import pytest

from tests.support.items import P, a_flow, an_artifact, install, item, revision, save, switched_on
from tests.support.stack import ok, refused

CALL = {"id": "call", "type": "subflow", "config": {"flowName": "inner"}}


def test_a_flow_is_one_item_whichever_route_wrote_it(operator):
    created = ok(operator.post("/automation", a_flow("first")))
    assert (created["status"], created["runAs"], created["plan"]["notRun"]) == ("draft", "user", [])
    save(operator, "flow", a_flow("second"))
    assert ok(operator.get("/automation"))["flows"] == ["first", "second"]
    refused(operator.post("/automation", a_flow("second")), 409, "RESOURCE_CONFLICT")

    ok(operator.put("/automation/second", {"definition": a_flow("second", label="Changed")}))
    assert item(operator, "flow", "second")["label"] == "Changed"
    at = revision(operator)
    for answer in (created, ok(operator.get("/automation/first"))):
        ok(operator.put("/automation/first", answer))
    assert revision(operator) == at

    assert ok(operator.delete("/automation/first"))["deleted"] is True
    for answer in (
        operator.delete("/automation/first"),
        operator.get("/automation/first"),
        operator.post("/automation/first/toggle"),
    ):
        refused(answer, 404, "RESOURCE_NOT_FOUND")


@pytest.mark.parametrize(
    ("change", "place"),
    [
        ({"name": None}, "name"),
        ({"type": "manual"}, "type"),
        ({"edges": [{"id": "e", "source": "start", "target": "nowhere"}]}, "edges[0].target"),
        ({"edges": [{"id": "e", "source": "start", "target": "end", "condition": "a >"}]}, "edges[0].condition"),
        (
            {
                "edges": [
                    {"id": "a", "source": "start", "target": "end"},
                    {"id": "b", "source": "end", "target": "start"},
                ]
            },
            "edges",
        ),
        (
            a_flow("broken", {"id": "get", "type": "get_record", "config": {"objectName": "none"}}),
            "nodes[1].config.objectName",
        ),
    ],
)
def test_an_invalid_flow_is_refused_by_field(start_stack, change, place):
    error = refused(start_stack().operator.post("/automation", a_flow("broken") | change), 400, "VALIDATION_FAILED")
    assert [field["field"] for field in error["fields"]] == [place]


def test_a_managed_flow_is_switched_and_cloned_but_not_edited(stack, operator):
    install(operator, an_artifact(P, flows=[a_flow("inner") | {"status": "active"}, a_flow("outer", CALL)]))
    refused(operator.put("/automation/inner", a_flow("inner")), 403, "NOT_OVERRIDABLE")
    refused(operator.delete("/automation/outer"), 403, "NOT_OVERRIDABLE")
    assert (
        "outer"
        in refused(operator.post("/automation/inner/toggle", {"enabled": False}), 409, "DELETE_RESTRICTED")["message"]
    )
    refused(operator.post("/automation/outer/toggle", {"enabled": "no"}), 400, "INVALID_REQUEST")
    assert ok(operator.post("/automation/outer/toggle", {"enabled": False}))["enabled"] is False

    refused(operator.post("/automation/inner/clone", {"name": "mine"}), 400, "VALIDATION_FAILED")
    refused(operator.post("/automation/inner/clone", {"name": "outer", "label": "Taken"}), 409, "RESOURCE_CONFLICT")
    assert ok(operator.post("/automation/inner/clone", {"name": "mine", "label": "Mine"}))["status"] == "draft"
    ok(operator.put("/automation/mine", a_flow("mine", label="Edited")))
    stack.restart()
    assert switched_on(operator) == {"inner": True, "outer": False, "mine": False}
    ok(operator.post("/automation/mine/toggle"))
    assert switched_on(operator)["mine"] is True


def test_only_some_types_can_be_switched(operator):
    save(operator, "action", {"name": "archive", "label": "Archive"})
    save(operator, "page", {"name": "home"})
    ok(operator.post("/meta/action/archive/toggle", {"enabled": False}))
    assert item(operator, "action", "archive")["_disabled"] is True
    refused(operator.post("/meta/page/home/toggle", {"enabled": False}), 400, "INVALID_REQUEST")


def test_a_flow_that_is_saved_as_an_item_runs_from_the_next_call(operator):
    save(operator, "flow", a_flow("first"))
    for path in ("/automation/first/trigger", "/automation/trigger/first"):
        assert ok(operator.post(path, {"recordId": "1", "params": {}}))["status"] == "completed"


def test_a_flow_keeps_keys_of_its_own_that_are_named_like_those_of_a_receipt(operator):
    own = {"plan": "enterprise", "dryRun": True}
    ok(operator.post("/automation", a_flow("billing") | own))
    assert own.items() <= ok(operator.get("/automation/billing")).items()
