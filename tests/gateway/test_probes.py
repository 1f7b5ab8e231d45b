import jsonschema_rs
import pytest
from openapi_spec_validator import validate

from tenon_gateway.routes import declared_routes
from tests.support.items import P, a_flow, an_object
from tests.support.stack import example, ok, refused


@pytest.fixture
def stack(start_stack):
    return start_stack(artifacts=[example("library")])


def test_discovery_health_and_ready_answer_anyone(stack, operator):
    anyone = stack.client()
    discovery = anyone.get("/discovery").json()
    assert discovery == anyone.get("").json() == ok(anyone.get("http://tenon/.well-known/objectstack"))
    assert discovery["capabilities"]["cron"] == discovery["capabilities"]["automation"] == {"enabled": True}
    assert discovery["routes"]["metadata"] == "/api/v1/meta"
    templates = [route.template for route in declared_routes(stack.node.public)]
    assert all(any(template.startswith(prefix) for template in templates) for prefix in discovery["routes"].values())
    assert ok(anyone.get("/health"))["status"] == "ok"
    assert ok(anyone.get("/ready")) == {"status": "ready", "state": "running"}


def test_the_openapi_document_is_valid_and_has_every_route_with_its_comment(stack):
    document = stack.client().get("/openapi.json").json()
    validate(document)
    operations = [operation for path in document["paths"].values() for operation in path.values()]
    assert len(operations) == len(list(declared_routes(stack.node.public)))
    assert all(operation["description"] for operation in operations)
    saving = document["paths"]["/api/v1/meta/{type}/{name}"]["put"]
    assert "An object has one owner" in saving["description"]
    assert {"package", "dryRun", "If-Match"} < {parameter["name"] for parameter in saving["parameters"]}


def test_real_answers_match_the_openapi_document(stack, operator):
    document = operator.get("/openapi.json").json()
    calls = [
        ("post", "/packages", "/packages", {"id": P}),
        ("get", "/packages", "/packages", None),
        ("get", "/packages/{package_id}", "/packages/a.b", None),
        ("put", "/meta/{type}/{name}", "/meta/object/gadget", an_object("gadget")),
        ("put", "/meta/{type}/{name}", "/meta/object/gadget", {"fields": 1}),
        ("get", "/meta/{type}/{name}/layers", "/meta/object/gadget/layers", None),
        ("get", "/meta/{type}/{name}/history", "/meta/object/gadget/history", None),
        ("get", "/meta/diagnostics", "/meta/diagnostics", None),
        ("post", "/automation", "/automation", a_flow("first")),
        ("get", "/auth/get-session", "/auth/get-session", None),
        ("get", "/changes", "/changes", None),
    ]
    for verb, template, path, body in calls:
        answer = operator.request(verb, path, body)
        responses = document["paths"][f"/api/v1{template}"][verb]["responses"]
        schema = responses[str(answer.status_code) if answer.is_success else "default"]["content"]["application/json"][
            "schema"
        ]
        validator = jsonschema_rs.Draft202012Validator(schema | {"components": document["components"]})
        validator.validate(answer.json())
        assert not validator.is_valid([])


def test_what_tenon_leaves_out_is_501(operator):
    assert "generated views" in refused(operator.get("/ui/view/task"), 501, "NOT_IMPLEMENTED")["message"]


def test_a_route_names_its_own_verbs_to_options_and_to_any_other(start_stack):
    client = start_stack().client()
    asked, traced = (client.request(verb, "/events") for verb in ("OPTIONS", "TRACE"))
    assert (asked.status_code, asked.headers["Allow"], traced.headers["Allow"]) == (200, "GET", "GET")
    refused(traced, 405, "METHOD_NOT_ALLOWED")


def test_only_the_origins_that_are_set_may_call_from_a_browser(stack, start_stack):
    def allowed(server, origin):
        asking = {
            "Origin": origin,
            "Access-Control-Request-Method": "PUT",
            "Access-Control-Request-Headers": "authorization",
        }
        answers = (
            server.client().request("OPTIONS", "/meta/page/home", headers=asking),
            server.client().get("/packages", headers={"Origin": origin}),
        )
        return [answer.headers.get("Access-Control-Allow-Origin") for answer in answers]

    assert allowed(stack, "https://app.example.com") == [None, None]
    open_to_one = start_stack(OS_CORS_ORIGINS=" https://App.example.com/ , http://localhost:5173")
    assert allowed(open_to_one, "https://app.example.com") == ["https://app.example.com"] * 2
    assert allowed(open_to_one, "https://other.example.com") == [None, None]


@pytest.mark.parametrize("origins", ["https://app.example.com", "*"])
def test_every_answer_varies_by_origin_once_any_origin_is_allowed(start_stack, origins):
    operator = start_stack(OS_CORS_ORIGINS=origins).operator
    item = "/meta/permission/admin_full_access"
    cached = {"If-None-Match": operator.get(item).headers["ETag"]}
    for origin in ({}, {"Origin": "https://app.example.com"}, {"Origin": "https://other.example.com"}):
        answers = [
            operator.get(item, headers=origin),
            operator.get(item, headers=origin | cached),
            operator.get("/nowhere", headers=origin),
            operator.request("OPTIONS", item, headers=origin | {"Access-Control-Request-Method": "PUT"}),
        ]
        assert [(each.status_code, each.headers["Vary"]) for each in answers] == [
            (status, "Origin") for status in (200, 304, 404, 200)
        ]
