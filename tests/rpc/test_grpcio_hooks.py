"""What Tenon uses of grpcio beyond its public interface. Run these before raising its upper bound."""

import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from grpc._cython import cygrpc

from tenon.records.v1.events_pb2 import ListEventsRequest
from tenon.records.v1.events_pb2_grpc import EventServiceStub
from tenon_model.admission import context
from tenon_model.errors import TenonError
from tenon_rpc import receiving
from tenon_rpc.grpcio_hooks import BlockingStream, StreamStatus, connectivity, on_start
from tenon_rpc.hang_ups import call_while_wanted
from tests.support.processes import eventually


@pytest.fixture
def serve():
    """Serves one method on one thread, and gives a channel to it."""
    server = grpc.server(ThreadPoolExecutor(1, "shared"))
    with grpc.insecure_channel(f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}") as channel:

        def start(handler):
            server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("test", {"Call": handler})])
            server.start()
            return channel

        yield start
    server.stop(None).wait()


def thread_name(_request, _context):
    return threading.current_thread().name.encode()


def test_a_channel_tells_its_state_at_once(serve):
    channel = serve(grpc.unary_unary_rpc_method_handler(thread_name))
    assert connectivity(channel, wake=False) is grpc.ChannelConnectivity.IDLE
    channel.unary_unary("/test/Call")(b"", timeout=20)
    assert connectivity(channel) is grpc.ChannelConnectivity.READY


def test_a_blocking_call_is_cancelled_at_the_server_once_its_client_has_gone(serve):
    begun, cancelled = threading.Event(), threading.Event()

    def wait(_request, call):
        call.add_callback(cancelled.set)
        begun.set()
        cancelled.wait(20)
        return b""

    send = serve(grpc.unary_unary_rpc_method_handler(wait)).unary_unary("/test/Call")
    with context.setting(context.wanted, lambda: not begun.is_set()), pytest.raises(grpc.RpcError) as refused:
        call_while_wanted(send, b"", 60)
    assert refused.value.code() is grpc.StatusCode.CANCELLED
    assert cancelled.wait(10)


def test_cancelling_a_call_that_has_ended_does_nothing(serve):
    send, cancels = serve(grpc.unary_unary_rpc_method_handler(thread_name)).unary_unary("/test/Call"), []
    on_start(send, cancels.append)
    assert send(b"", timeout=20) == b"shared_0"
    [cancel] = cancels
    cancel()
    assert send(b"", timeout=20) == b"shared_0"


def echo_until_told(requests, call):
    for request in requests:
        if request == b"refuse":
            call.set_trailing_metadata([("why", "told to")])
            call.abort(grpc.StatusCode.NOT_FOUND, "Refused")
        yield from request.split()


def test_a_blocking_stream_exchanges_messages_until_it_is_refused(serve):
    stream = BlockingStream(serve(grpc.stream_stream_rpc_method_handler(echo_until_told)), "/test/Call", ())
    assert [stream.exchange(b"one"), stream.exchange(b"two three"), stream.receive()] == [b"one", b"two", b"three"]
    assert stream.is_open()
    with pytest.raises(StreamStatus) as ended:
        stream.exchange(b"refuse")
    assert (ended.value.code(), ended.value.details()) == (grpc.StatusCode.NOT_FOUND, "Refused")
    assert dict(ended.value.trailing_metadata()) == {"why": "told to"}
    assert not stream.is_open()
    stream.close()


def test_an_idle_blocking_stream_tells_that_it_has_ended(serve):
    ending = threading.Event()

    def answer_once(requests, _call):
        yield next(requests)
        ending.wait(20)

    stream = BlockingStream(serve(grpc.stream_stream_rpc_method_handler(answer_once)), "/test/Call", ())
    assert stream.exchange(b"one") == b"one"
    assert stream.is_open()
    ending.set()
    eventually(lambda: not stream.is_open(), 20)
    with pytest.raises(StreamStatus) as ended:
        stream.exchange(b"two")
    assert ended.value.code() is grpc.StatusCode.OK
    stream.close()


@pytest.mark.parametrize(("failure", "is_logged"), [(cygrpc.ExecuteBatchError, False), (ValueError, True)])
def test_a_client_that_has_just_gone_leaves_no_error_in_the_log(start_stack, monkeypatch, caplog, failure, is_logged):
    async def fail(_context):
        raise failure

    events = start_stack().operator.stub(EventServiceStub)
    monkeypatch.setattr(receiving, "read", fail)
    with pytest.raises(TenonError):
        events.ListEvents(ListEventsRequest(), timeout=20 if is_logged else 1)
    assert any(record.exc_info and record.exc_info[0] is failure for record in caplog.records) == is_logged
