"""A real `tenon serve` is sent requests that stop short, over raw sockets."""

import json
import socket
import struct

import pytest

from tenon.metadata.v1.upkeep_pb2 import PurgeRequest
from tenon_model import limits
from tests.support.items import an_object, save
from tests.support.processes import ACCOUNT, PATIENCE_SECONDS, Deployment, eventually
from tests.support.stack import ok

ALL = b'{"all": true}'
LARGE = ALL.ljust(2 * limits.ANONYMOUS_BODY_BYTES)
CHUNKED = "Transfer-Encoding: chunked"
DATA, HEADERS, RST_STREAM, SETTINGS = 0, 1, 3, 4
END_STREAM, END_HEADERS = 1, 4


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("cut"), forked=True, OS_OUTBOUND="127.0.0.1", **ACCOUNT) as server:
        server.operator = server.sign_in()
        save(server.operator, "object", an_object("gadget"))
        yield server


@pytest.fixture
def state(server):
    """Something to purge, and a function that tells all that the requests below could change."""
    operator = server.operator
    save(operator, "object", an_object("old"))
    ok(operator.post("/data/old", {"name": "Retired"}), 201)
    ok(operator.delete("/meta/object/old"))
    paths = ("/meta/_retired", "/meta/object", "/data/gadget")
    return lambda: [ok(operator.get(path)) for path in paths]


def chunk(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


def send(server, line, framing, body, *, whole=False):
    """Unless the request is whole, the client then stops sending for good. Returns all that the server says."""
    verb, path = line.split()
    head = f"{verb} /api/v1{path} HTTP/1.1\r\nHost: tenon\r\nConnection: close\r\n{framing}\r\n"
    with socket.create_connection(("127.0.0.1", server.http_port), PATIENCE_SECONDS) as connection:
        connection.sendall(f"{head}Authorization: Bearer {server.operator.token}\r\n\r\n".encode() + body)
        if not whole:
            ok(server.operator.get("/ready"))  # so the server has begun on it
            connection.shutdown(socket.SHUT_WR)
        return b"".join(iter(lambda: connection.recv(65536), b""))


@pytest.mark.parametrize(
    ("line", "body"),
    [
        ("POST /meta/_purge?all=true", b"{}"),
        ("POST /meta/_purge", ALL),
        ("POST /meta/_purge", LARGE),
        ("POST /data/gadget", b'{"name": "Cut"}'),
        ("DELETE /meta/object/gadget", b"{}"),
    ],
    ids=["by parameter", "small", "large", "record", "no body expected"],
)
def test_a_request_that_stops_short_does_nothing_even_where_what_came_is_valid(server, state, line, body):
    before = state()
    for framing, sent in (
        (f"Content-Length: {len(body)}", b""),
        (f"Content-Length: {len(body) + 1}", body),
        (f"Content-Length: {len(body) + 1}\r\ncontent_length: {len(body)}", body),
        (CHUNKED, b""),
        (CHUNKED, chunk(body)),
        (CHUNKED, chunk(body) + b"0\r\n"),
        (CHUNKED, chunk(body) + b"junk\r\n"),
        (CHUNKED, chunk(body + b" ")[:-3]),
    ):
        assert send(server, line, framing, sent)[9:12] in (b"", b"400"), (framing, sent[-20:])
    assert state() == before


@pytest.mark.parametrize("body", [ALL, LARGE], ids=["small", "large"])
@pytest.mark.parametrize("end", [b"0\r\n\r\n", b"0\r\nChecked: yes\r\n\r\n"])
def test_a_whole_chunked_request_acts(server, state, body, end):
    answer = send(server, "POST /meta/_purge", CHUNKED, chunk(body[:5]) + chunk(body[5:]) + end, whole=True)
    assert json.loads(answer.partition(b"\r\n\r\n")[2])["purged"]
    assert state()[0] == {"retired": []}


def frame(kind, flags, payload, stream=1):
    return struct.pack("!I", len(payload))[1:] + struct.pack("!BBI", kind, flags, stream) + payload


def test_a_grpc_message_that_stops_short_does_nothing(server, state):
    fields = {
        ":method": "POST",
        ":scheme": "http",
        ":path": "/tenon.metadata.v1.UpkeepService/Purge",
        ":authority": "tenon",
        "content-type": "application/grpc",
        "te": "trailers",
        "authorization": f"Bearer {server.operator.token}",
    }
    block = b"".join(b"\0" + b"".join(bytes([len(each)]) + each.encode() for each in pair) for pair in fields.items())
    start = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(SETTINGS, 0, b"", 0) + frame(HEADERS, END_HEADERS, block)
    purge, dry = (
        each.SerializeToString() for each in (PurgeRequest(all=True), PurgeRequest(options={"dry_run": True}))
    )
    cut = struct.pack("!BI", 0, len(purge + dry)) + purge  # what came is a message too

    def call(frames):
        connection = socket.create_connection(("127.0.0.1", int(server.addresses["metadata"].split(":")[1])))
        connection.sendall(start + frames)
        return connection

    before = state()
    reset = frame(RST_STREAM, 0, struct.pack("!I", 8))
    for frames in (b"", reset, frame(DATA, END_STREAM, b""), frame(DATA, END_STREAM, cut), frame(DATA, 0, cut) + reset):
        with call(frames):
            assert state() == before
    assert state() == before
    with call(frame(DATA, END_STREAM, struct.pack("!BI", 0, len(purge)) + purge)):
        eventually(lambda: state()[0] == {"retired": []})
