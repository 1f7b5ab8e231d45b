import json

import pytest

from tenon.api.v1.json_pb2 import Json
from tenon.records.v1.queries_pb2 import QueryRecordsRequest
from tenon.records.v1.queries_pb2_grpc import QueryServiceStub
from tenon_model.errors import BootError, Reason, TenonError
from tenon_records import service
from tenon_records.schema.objects import RecordObject
from tenon_registry.follower import Follower
from tenon_store.cipher import Cipher
from tests.support.items import add_row, lookup
from tests.support.records import create_many, define, summary
from tests.support.stack import example, ok, refused


def test_an_installed_apps_seed_rows_are_served_over_rest_and_grpc(start_stack, database_url):
    library = example("library")
    stack = start_stack(database_url=database_url, artifacts=[library])
    for seed in library["data"]:
        page = ok(stack.operator.get(f"/data/{seed['object']}"))
        assert page["total"] == len(page["records"]) == len(seed["records"])
        first = page["records"][0]
        assert ok(stack.operator.get(f"/data/{seed['object']}/{first['id']}"))["record"] == first
        request = QueryRecordsRequest(object=seed["object"], where=Json(text=f'["id", "!=", "{first["id"]}"]'))
        assert stack.operator.stub(QueryServiceStub).QueryRecords(request).total == page["total"] - 1
        refused(stack.client().get(f"/data/{seed['object']}"), 401, "UNAUTHENTICATED")


def test_the_service_does_not_start_with_another_secret_key(start_stack):
    node = start_stack().node
    stranger = service.build(
        node.database("environment"), node.peers.for_stubs(), Cipher("another key " * 3), node.workers
    )
    with pytest.raises(BootError, match="OS_SECRET_KEY"):
        stranger.start()


def test_what_has_no_records_here_says_why(stack, operator):
    ok(operator.put("/meta/datasource/far", {"name": "far", "driver": "postgres", "config": {}}))
    define(stack, "remote", {"name": "text"}, datasource="far")
    for name, cause in (
        ("remote", "datasource"),
        ("sys_session", "platform"),
        ("nope", "no object"),
        ("sys_metadata", "platform"),
    ):
        assert cause in refused(operator.get(f"/data/{name}"), 404, "OBJECT_NOT_FOUND")["error"]
    refused(operator.get("/data/remote/export", format="csv"), 404, "OBJECT_NOT_FOUND")
    for verb, path, body in [
        *(("POST", "", {}), ("PATCH", "/x", {}), ("DELETE", "/x", None), ("POST", "/createMany", [])),
        *(("POST", "/updateMany", {}), ("POST", "/deleteMany", {}), ("POST", "/batch", {"operation": "create"})),
    ]:
        refused(stack.client().request(verb, f"/data/sys_metadata{path}", body), 401, "UNAUTHENTICATED")
        refused(operator.request(verb, f"/data/sys_metadata{path}", body), 405, "METHOD_NOT_ALLOWED")
    refused(operator.post("/batch", {"operations": [{"object": "sys_metadata"}]}), 405, "METHOD_NOT_ALLOWED")


def test_a_disabled_packages_records_are_kept_and_not_served(start_stack, database_url):
    library = example("library")
    operator = start_stack(database_url=database_url, artifacts=[library]).operator
    package, path = f"/packages/{library['manifest']['id']}", f"/data/{library['data'][0]['object']}"
    before = ok(operator.get(path))
    ok(operator.patch(f"{package}/disable"))
    refused(operator.get(path), 404, "OBJECT_PACKAGE_DISABLED")
    refused(operator.post(path, {}), 404, "OBJECT_PACKAGE_DISABLED")
    ok(operator.patch(f"{package}/enable"))
    assert ok(operator.get(path)) == before


def test_a_commit_recompiles_only_the_objects_that_it_changed(start_stack, monkeypatch):
    stack, compiled, real = start_stack(), [], RecordObject.__init__
    monkeypatch.setattr(
        RecordObject, "__init__", lambda self, *a, **k: (real(self, *a, **k), compiled.append(self.name))[0]
    )
    for name in "kept", "changed":
        define(stack, name, {"name": "text"})
        add_row(stack.operator, name)
    define(stack, "changed", {"name": "text", "size": "number"})
    add_row(stack.operator, "kept")
    assert add_row(stack.operator, "changed", size=1)["size"] == 1
    assert compiled == ["kept", "changed", "changed"]


def test_the_service_is_unhealthy_while_the_registry_is(start_stack, monkeypatch):
    def down(*_):
        raise TenonError(Reason.SERVICE_UNAVAILABLE, "Down.")

    node = start_stack().node
    assert node.host.healthy("records")
    monkeypatch.setattr(Follower, "reading", down)
    assert not node.host.healthy("records")


def test_a_scan_ends_at_the_calls_deadline_and_the_next_call_is_served(stack, operator):
    define(stack, "node", {"name": "text", "all": lookup("node", multiple=True)})
    create_many(operator, "node", [{"all": [{"$ref": 0}] if n else None} for n in range(600)])
    define(stack, "node", {"name": "text", "all": lookup("node", multiple=True), "fans": summary("node", "count")})
    slow = QueryRecordsRequest(
        object="node", where=Json(text=json.dumps({"$or": [{"fans": -n} for n in range(1, 500)]}))
    )
    with pytest.raises(TenonError, match="query ran past its deadline"):
        QueryServiceStub(stack.node.public).QueryRecords(slow, 1, [("authorization", f"Bearer {operator.token}")])
    assert ok(operator.get("/data/node", top=1))["records"][0]["fans"] == 599
