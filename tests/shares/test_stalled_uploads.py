"""gRPC is asked for only a few uploads' messages at once, since each may be of any size until it has arrived."""

import threading
from contextlib import contextmanager

import grpc
import pytest

from tenon.records.v1.files_pb2 import UploadFileRequest
from tenon.records.v1.files_pb2_grpc import FileServiceStub
from tenon_model.admission.pools import PreemptivePool
from tests.shares.test_admission import founders
from tests.support.files import download
from tests.support.processes import eventually


@contextmanager
def uploading(stack):
    """Gives a function that starts an upload, whose second message waits for the event, and that event."""
    go_on = threading.Event()

    def messages(stalls):
        yield UploadFileRequest(filename="a", size=2, chunk=b"a")
        if stalls:
            go_on.wait(60)
        yield UploadFileRequest(chunk=b"b", last=True)

    with grpc.insecure_channel(stack.grpc_address) as channel:
        send = FileServiceStub(channel).UploadFile.future
        try:
            yield lambda user, stalls=True: send(messages(stalls), 60, user._credential()), go_on
        finally:
            go_on.set()


def test_a_members_stalled_uploads_wait_unread_and_all_end_well(start_stack):
    stack = start_stack(posture="isolated")
    (ann, bob), pool = founders(stack), stack.node.host.admission.upload_messages
    with uploading(stack) as (start, go_on):
        stalled = [start(ann) for _ in range(7)]
        eventually(lambda: (pool.used, pool.waiting) == (4, 3))
        assert download(bob, start(bob, stalls=False).result().file_id).content == b"ab"
        go_on.set()
        assert [download(ann, each.result().file_id).content for each in stalled] == [b"ab"] * 7
    assert pool.used == 0


def test_a_stalled_upload_makes_way_for_an_organization_that_has_none(start_stack):
    stack = start_stack(posture="isolated")
    ann, bob = founders(stack)
    pool = stack.node.host.admission.upload_messages = PreemptivePool("messages", 1, after_seconds=0)
    with uploading(stack) as (start, _):
        stalled = start(ann)
        eventually(lambda: pool.used)
        served = start(bob, stalls=False)
        with pytest.raises(grpc.RpcError) as stopped:
            stalled.result()
        assert stopped.value.code() is grpc.StatusCode.RESOURCE_EXHAUSTED
        assert served.result().size == 2
