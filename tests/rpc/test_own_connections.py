"""gRPC shares a connection among a process's channels, unless it is told not to. Its health checks then race."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import grpc

from tenon_rpc.replicas import Replicas
from tests.support.processes import PATIENCE_SECONDS


def test_no_two_channels_share_a_connection():
    with ThreadPoolExecutor(2) as threads:
        server = grpc.server(threads)
        peer = grpc.unary_unary_rpc_method_handler(lambda _request, context: context.peer().encode())
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("test", {"Peer": peer})])
        address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        server.start()
        try:
            with closing(Replicas("records", address, None)) as one, closing(Replicas("records", address, None)) as two:
                peers = {each.choose().unary_unary("/test/Peer")(b"", PATIENCE_SECONDS) for each in (one, two)}
        finally:
            server.stop(0).wait()
    assert len(peers) == 2
