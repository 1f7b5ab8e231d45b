import pytest

from tenon.api.v1.json_pb2 import Json
from tenon.records.v1.queries_pb2 import QueryRecordsRequest
from tenon.records.v1.queries_pb2_grpc import QueryServiceStub
from tenon_model.errors import BootError
from tenon_records import service
from tenon_store.cipher import Cipher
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
    stranger = service.build(node.database("environment"), node.peers.for_stubs(), Cipher("another key " * 3))
    with pytest.raises(BootError, match="OS_SECRET_KEY"):
        stranger.start()
