import grpc
import pytest
from google.rpc.error_details_pb2 import ErrorInfo
from grpc_status import rpc_status

from tenon.metadata.v1.items_pb2 import GetItemRequest, SaveItemRequest
from tenon.metadata.v1.items_pb2_grpc import ItemServiceStub
from tenon.metadata.v1.ledger_pb2 import HeadRequest
from tenon.metadata.v1.ledger_pb2_grpc import LedgerServiceStub
from tenon_model import limits
from tenon_model.errors import Reason, TenonError
from tenon_rpc.channel import Channel
from tenon_rpc.messages import to_json
from tests.support.items import P, Q, an_object, create_package, save
from tests.support.postgres import free_port
from tests.support.stack import refused


@pytest.fixture
def stack(start_stack):
    return start_stack()


def test_every_reason_has_a_grpc_code_and_an_http_status():
    assert all(grpc.StatusCode[reason.grpc_code] and 400 <= reason.http_status < 600 for reason in Reason)


def test_a_plain_grpc_client_gets_the_code_the_reason_and_the_details(stack, operator):
    create_package(operator, P)
    create_package(operator, Q)
    save(operator, "object", an_object("gadget"), P)
    request = SaveItemRequest(type="object", name="gadget", package_id=Q, item=to_json(an_object("gadget")))
    with grpc.insecure_channel(stack.grpc_address) as channel, pytest.raises(grpc.RpcError) as failed:
        ItemServiceStub(channel).SaveItem(request, metadata=[("authorization", f"Bearer {operator.token}")])
    info = ErrorInfo()
    rpc_status.from_call(failed.value).details[0].Unpack(info)
    assert failed.value.code() is grpc.StatusCode.FAILED_PRECONDITION
    assert (info.reason, dict(info.metadata)) == (
        "OBJECT_OVERLAY_PACKAGE_MISMATCH",
        {"packageId": Q, "ownerPackageId": P},
    )


def test_a_long_list_of_issues_crosses_the_network(operator):
    body = an_object("gadget", **{f"field_{n}": "nope" for n in range(250)})
    with pytest.raises(TenonError) as failed:
        operator.stub(ItemServiceStub).SaveItem(SaveItemRequest(type="object", name="gadget", item=to_json(body)))
    assert len(failed.value.details["issues"]) == limits.LISTED_ISSUES
    assert "249 more" in failed.value.message


def test_a_fault_of_ours_is_logged_and_tells_the_caller_nothing(stack, operator, caplog):
    with stack.node.database("environment").write() as tx:
        tx.exec_driver_sql("DROP TABLE ledger_drafts")
        tx.commit()
    answer = operator.get("/meta/_drafts")
    refused(answer, 500, "INTERNAL_ERROR")
    assert "ledger_drafts" in caplog.text
    assert "ledger_drafts" not in answer.text


def test_a_request_past_the_size_limit_is_refused(operator):
    request = SaveItemRequest(type="doc", name="big", item=to_json({"content": "x" * limits.BODY_BYTES}))
    with pytest.raises(TenonError, match="32 MB") as failed:
        operator.stub(ItemServiceStub).SaveItem(request)
    assert failed.value.reason is Reason.PAYLOAD_TOO_LARGE


def test_a_document_larger_than_grpcs_own_limit_is_stored_and_served(stack, operator):
    items = operator.stub(ItemServiceStub)
    items.SaveItem(SaveItemRequest(type="doc", name="big", item=to_json({"content": "x" * 5_000_000})))
    assert len(items.GetItem(GetItemRequest(type="doc", name="big")).item.text) > 5_000_000


@pytest.mark.parametrize(
    "rpc", ["metadata.v1.ItemService/SaveItem", "metadata.v1.HistoryService/Watch", "registry.v1.RegistryService/Check"]
)
def test_a_strangers_large_request_is_not_parsed(stack, rpc):
    with grpc.insecure_channel(stack.grpc_address) as channel, pytest.raises(grpc.RpcError) as failed:
        list(channel.unary_stream(f"/tenon.{rpc}")(b"\xff" * (limits.ANONYMOUS_BODY_BYTES + 1)))
    assert failed.value.code() is grpc.StatusCode.UNAUTHENTICATED  # parsing would have found it malformed


def test_a_peer_that_is_down_or_has_another_token_is_an_outage(stack):
    for address, cause in ((f"127.0.0.1:{free_port()}", "did not answer"), (stack.grpc_address, "OS_SERVICE_TOKEN")):
        channel = Channel(None, {"metadata": address}, "another token")
        with pytest.raises(TenonError, match=cause) as failed:
            LedgerServiceStub(channel).Head(HeadRequest())
        channel.close()
        assert failed.value.reason is Reason.SERVICE_UNAVAILABLE
