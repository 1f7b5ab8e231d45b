import socket
import socketserver
import struct
import threading
from contextlib import closing

import pytest

from tenon.identity.v1.sessions_pb2 import SignInRequest
from tenon.identity.v1.sessions_pb2_grpc import SessionServiceStub
from tenon_rpc import replicas
from tenon_rpc.channel import Channel
from tenon_rpc.host import Host
from tenon_rpc.server import listen
from tests.support.processes import eventually
from tests.support.stack import OPERATOR, PASSWORD


class NameServer(socketserver.UDPServer):
    """Gives every name the IPv4 `addresses`, or says that there is no such name."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), None)
        self.addresses, self.questions = [], 0

    def finish_request(self, request, client):
        data, connection = request
        question = data[12 : data.index(0, 12) + 5]
        is_ipv4 = question[-4:-2] == b"\0\1"
        self.questions += is_ipv4
        known = list(self.addresses)
        answers = [b"\xc0\x0c" + struct.pack("!HHIH", 1, 1, 0, 4) + socket.inet_aton(one) for one in known if is_ipv4]
        head = data[:2] + struct.pack("!HHHHH", 0x8180 if known else 0x8183, 1, len(answers), 0, 0)
        connection.sendto(head + question + b"".join(answers), client)


@pytest.fixture
def names(monkeypatch):
    with NameServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(replicas, "_SCHEME", f"dns://127.0.0.1:{server.server_address[1]}/")
        yield server
        server.shutdown()


def sign_in(channel):
    return SessionServiceStub(channel).SignIn(SignInRequest(email=OPERATOR, password=PASSWORD))


def test_an_address_that_has_passed_to_another_service_gets_no_calls(start_stack, names):
    stack = start_stack()
    port = stack.grpc_address.rpartition(":")[2]
    other = listen(Host(), f"127.0.0.2:{port}")
    names.addresses = ["127.0.0.1", "127.0.0.2"]
    try:
        with closing(Channel(None, {"identity": f"identity.test.:{port}"})) as channel:
            assert all(sign_in(channel).token for _ in range(10))
    finally:
        other.drain(0)


def test_a_name_that_does_not_resolve_is_asked_for_at_a_steady_pace_until_it_does(start_stack, names):
    stack = start_stack()
    port = stack.grpc_address.rpartition(":")[2]
    with closing(Channel(None, {"identity": f"identity.test.:{port}"})) as channel:
        assert not channel.healthy("identity")
        failing = channel._remote["identity"].choose()
        for _ in range(8):  # left to itself, gRPC would take more than a minute to ask as often
            asked = names.questions
            channel._remote["identity"].redial()
            eventually(lambda asked=asked: names.questions > asked, seconds=10)
        assert channel._remote["identity"].choose() is failing

        names.addresses = ["127.0.0.1"]
        eventually(lambda: channel.healthy("identity"))
        assert sign_in(channel).token
