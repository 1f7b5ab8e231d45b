import io

import falcon.testing
import pytest

from tenon_gateway.app import create_app
from tenon_model import limits
from tenon_rpc.telemetry.logs import stack_of
from tests.support.items import P, create_package, names
from tests.support.stack import ok, refused


@pytest.fixture
def stack(start_stack):
    return start_stack()


def test_each_family_of_routes_answers_in_its_own_envelope(stack, operator):
    assert operator.get("/packages").json() == {"success": True, "data": {"packages": [], "total": 0}}
    assert operator.get("/meta/page").json() == {"type": "page", "items": []}

    message = "There is no package 'a.b'."
    error = {"code": "RESOURCE_NOT_FOUND", "message": message, "httpStatus": 404}
    assert operator.get("/packages/a.b").json() == {"success": False, "error": error}
    assert operator.get("/meta/page", package="a.b").json() == {
        "error": message,
        "code": "RESOURCE_NOT_FOUND",
        "message": message,
    }
    assert stack.client().get("/meta/page").json()["error"] == "UNAUTHENTICATED"
    assert operator.put("/meta/job/nightly", {}).json()["error"]["code"] == "NOT_CREATABLE"
    assert stack.client().post("/auth/sign-in/email", {"email": "a@b.c", "password": "wrong"}).json().keys() == {
        "message",
        "code",
    }


def test_a_parameter_that_is_not_utf_8_is_refused(operator):
    assert "not UTF-8" in refused(operator.get("/marketplace/packages?q=%ff"), 400, "INVALID_REQUEST")["message"]
    ok(operator.get("/marketplace/packages?q=%c3%bf"))


def test_an_unknown_path_or_verb_is_told_apart(operator):
    refused(operator.get("/nothing"), 404, "ENDPOINT_NOT_FOUND")
    answer = operator.delete("/packages")
    assert refused(answer, 405, "METHOD_NOT_ALLOWED")["allowed"] == ["GET", "POST"]
    assert answer.headers["Allow"] == "GET, POST"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"name": }', "line 1, column 10"),
        ('{"name": 1}', "`name` must be text"),
        ('{"nmae": "x"}', "unknown key 'nmae'"),
        ('{"name": "x", "ifRevision": 1.5}', "`ifRevision` must be a whole number"),
        ('{"name": "x", "ifRevision": 99999999999999999999}', "`ifRevision`"),
        ('{"name": "\\ud800"}', "surrogate"),
        ('{"name": "' + "x" * (limits.TEXT_LENGTH + 1) + '"}', "longer than"),
        ('{"dependencies": ' + "[" * 100_000, "64 levels"),
        ('{"name": "x", "name": "y"}', "'name' appears twice"),
        ('{"name": "x", "packageId": "com.example.other"}', "unknown key 'packageId'"),
        ("[]", "must be a JSON object"),
    ],
    ids=lambda value: value[:24],
)
def test_an_unreadable_body_is_refused_but_only_after_the_gate(stack, operator, content, cause):
    create_package(operator, P)
    assert cause in refused(operator.patch(f"/packages/{P}", content=content), 400, "INVALID_REQUEST")["message"]
    for stranger in (stack.client(), stack.client("no such token")):
        refused(stranger.patch(f"/packages/{P}", content=content), 401, "UNAUTHENTICATED")


def test_a_body_with_a_byte_order_mark_reads_as_a_clean_one(operator):
    create_package(operator, P)
    assert (
        ok(operator.patch(f"/packages/{P}", content='\ufeff{\r\n"name": "Ünï"\r\n}'.encode()))["manifest"]["name"]
        == "Ünï"
    )


def test_a_parameter_given_twice_or_left_empty_is_not_guessed_at(operator):
    refused(operator.put("/meta/page/home?dryRun=true&dryRun=false", {}), 400, "INVALID_REQUEST")
    refused(operator.put("/meta/page/home?dryRun", {}), 400, "INVALID_REQUEST")
    assert names(operator, "page") == []


def test_a_body_past_its_limit_is_refused_with_the_limit(stack, operator):
    assert (
        "32 MB"
        in refused(operator.put("/meta/doc/big", content=b" " * (limits.BODY_BYTES + 1)), 413, "PAYLOAD_TOO_LARGE")[
            "message"
        ]
    )
    anonymous = stack.client().post("/auth/sign-in/email", content=b" " * (limits.ANONYMOUS_BODY_BYTES + 1))
    assert "64 kB" in refused(anonymous, 413, "PAYLOAD_TOO_LARGE")["message"]


def test_a_strangers_large_body_is_not_read(stack):
    body = io.BytesIO(b" " * limits.BODY_BYTES)
    environ = falcon.testing.create_environ("/api/v1/meta/doc/big", method="PUT", headers={"Authorization": "Bearer x"})
    status = falcon.testing.StartResponseMock()
    create_app(stack.node.public)(environ | {"CONTENT_LENGTH": str(limits.BODY_BYTES), "wsgi.input": body}, status)
    assert (status.status[:3], body.tell()) == ("401", 0)


def test_an_answer_that_leaves_the_body_unread_ends_the_connection(stack, operator):
    def connection(method, path, size):
        headers = {"Authorization": f"Bearer {operator.token}"}
        environ = falcon.testing.create_environ(f"/api/v1{path}", method=method, headers=headers, body=" " * size)
        started = falcon.testing.StartResponseMock()
        create_app(stack.node.public)(environ, started)
        return started.headers_dict.get("connection")

    large = limits.ANONYMOUS_BODY_BYTES + 1
    assert connection("POST", "/auth/sign-in/email", large) == connection("POST", "/nowhere", 2) == "close"
    assert connection("PUT", "/meta/doc/big", large) is connection("GET", "/meta/doc", 0) is None


def test_a_password_is_never_taken_from_the_query(stack):
    refused(stack.client().post("/auth/sign-in/email", {"email": "a@b.c"}, password="secret"), 400, "INVALID_REQUEST")


def test_a_service_token_cannot_be_sent_through_the_gateway(stack):
    refused(stack.client().get("/packages", headers={"tenon-service-token": stack.node._token}), 401, "UNAUTHENTICATED")


def test_no_answer_may_be_kept_by_a_shared_cache(operator):
    operator.put("/meta/page/home", {})
    assert operator.get("/meta/page/home").headers["Cache-Control"] == "private, no-cache"
    assert operator.get("/auth/get-session").headers["Cache-Control"] == "no-store"


def raising(*values):
    raise RuntimeError(values)


def unwritable(*_):
    return object()


@pytest.mark.parametrize(("step", "fault"), [("decoding.set_parameter", raising), ("envelopes.success", unwritable)])
def test_a_fault_in_the_gateway_is_answered_in_the_envelope_and_logged_without_values(
    operator, monkeypatch, caplog, step, fault
):
    monkeypatch.setattr(f"tenon_gateway.{step}", fault)
    answer = operator.get("/meta/dashboard")
    refused(answer, 500, "INTERNAL_ERROR")
    assert answer.json().keys() == {"error", "code", "message"}
    assert "ETag" not in answer.headers
    [record] = [record for record in caplog.records if record.exc_info]
    assert record.getMessage() == "GET /api/v1/meta/{type} failed"
    assert "tenon_gateway" in stack_of(record)
    assert "dashboard" not in answer.text + stack_of(record)
