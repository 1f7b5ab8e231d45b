"""What Tenon uses of grpcio beyond its public interface. Run these before raising its upper bound."""

import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from tenon_rpc.grpcio_hooks import connectivity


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
