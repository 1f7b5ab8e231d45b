"""Workers that accept on one socket end with as many connections each."""

import socket
from contextlib import ExitStack

import pytest

from tenon_gateway import balancing
from tenon_gateway.server import HttpServer
from tenon_rpc import loop
from tenon_rpc.tls import PLAIN
from tenon_rpc.workers import Workers
from tests.support.processes import eventually


@pytest.mark.parametrize(("count", "each"), [(2, 8), (3, 5)])
def test_connections_spread_evenly_and_fill_the_room_that_others_leave(monkeypatch, count, each):
    monkeypatch.setattr(balancing, "_PATIENCE_SECONDS", 60)
    descriptors = Workers.create(count).descriptors
    with ExitStack() as held:
        listener = held.enter_context(socket.create_server(("127.0.0.1", 0)))
        servers = [HttpServer(None, listener.dup(), PLAIN, workers=Workers(descriptors, i)) for i in range(count)]
        for server in servers:
            loop.run(server.start())
            held.callback(lambda server=server: loop.run(server.stop(0)))

        def counts_with(total):
            return eventually(lambda: sum(counts := [server._count for server in servers]) == total and counts)

        def connect(number):
            return [held.enter_context(socket.create_connection(listener.getsockname())) for _ in range(number)]

        clients = connect(count * each)
        assert counts_with(count * each) == [each] * count
        for client in clients[:3]:
            client.close()
        counts_with(count * each - 3)
        connect(3)
        assert counts_with(count * each) == [each] * count
