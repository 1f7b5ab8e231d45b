"""What Tenon uses of grpcio beyond its public interface. Run these before raising its upper bound."""

import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from tenon_rpc.grpcio_hooks import connectivity, run_on, stream_by_callback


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


def test_a_handler_runs_on_the_threads_that_it_was_given(serve):
    def behavior(request, context):
        return thread_name(request, context)

    with ThreadPoolExecutor(1, "own") as threads:
        run_on(threads, behavior)
        channel = serve(grpc.unary_unary_rpc_method_handler(behavior))
        assert channel.unary_unary("/test/Call")(b"", timeout=20).startswith(b"own")


def test_streams_by_callback_stay_open_without_a_thread(serve):
    opened = queue.SimpleQueue()

    def behavior(request, _context, send):
        opened.put((request, send))

    stream_by_callback(behavior)
    call = serve(grpc.unary_stream_rpc_method_handler(behavior)).unary_stream("/test/Call")
    streams = [call(name, timeout=20) for name in (b"a", b"b")]
    for request, send in [opened.get(timeout=20) for _ in streams]:
        send(request)
        send(None)
    assert list(map(list, streams)) == [[b"a"], [b"b"]]
