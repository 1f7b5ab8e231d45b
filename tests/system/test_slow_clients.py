"""A real `tenon serve` has slow, idle and greedy clients, and serves the others all the same."""

import gzip
import json
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import grpc
import httpx
import psutil
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest
from grpc_reflection.v1alpha.reflection_pb2_grpc import ServerReflectionStub

from tenon.metadata.v1.history_pb2 import ListChangesRequest, WatchRequest
from tenon.metadata.v1.history_pb2_grpc import HistoryServiceStub
from tenon.records.v1.events_pb2 import WatchEventsRequest
from tenon.records.v1.events_pb2_grpc import EventServiceStub
from tenon_model import limits
from tenon_rpc import contracts, sockets
from tenon_rpc.errors import from_rpc_error
from tests.support.items import an_object, save
from tests.support.processes import ACCOUNT, PATIENCE_SECONDS, Deployment, eventually
from tests.support.stack import ok

MB = 1024 * 1024
SIGN_IN = next(path for path in contracts.methods() if path.endswith("/SignIn"))
CREATE = next(method for path, method in contracts.methods().items() if path.endswith("/CreateRecord"))
LIST_CHANGES = "/tenon.metadata.v1.HistoryService/ListChanges"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    sockets.raise_descriptor_limit()
    with Deployment(tmp_path_factory.mktemp("slow"), OS_OUTBOUND="127.0.0.1", **ACCOUNT) as server:
        yield furnished(server)
        assert "Traceback" not in server.processes["all"].log.read_text()


@pytest.fixture(scope="module")
def cramped(tmp_path_factory):
    """It has 300 file descriptors, and waits for a client for a second."""
    folder = tmp_path_factory.mktemp("cramped")
    (program := folder / "tenon").write_text(
        f"#!{sys.executable}\nimport resource\nfrom tenon_model import limits\n"
        "resource.setrlimit(resource.RLIMIT_NOFILE, (300, 300))\n"
        "limits.ARRIVAL_SECONDS = limits.UPLOAD_PAUSE_SECONDS = 1\n"
        "from tenon_cli.main import app\napp()\n"
    )
    program.chmod(0o755)
    with Deployment(folder, program=program, OS_OUTBOUND="127.0.0.1", **ACCOUNT) as server:
        yield furnished(server)
        assert "Traceback" not in server.processes["all"].log.read_text()


@pytest.fixture
def held():
    with ExitStack() as stack:
        yield stack


def furnished(server):
    server.operator, server.process = server.sign_in(), psutil.Process(server.processes["all"].process.pid)
    server.credentials = (("authorization", f"Bearer {server.operator.token}"),)
    server.grpc_port = int(server.addresses["metadata"].split(":")[1])
    save(server.operator, "object", an_object("gadget"))
    return server


def connect(held, port, sent=b"", source="127.0.0.1"):
    connection = held.enter_context(socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS, (source, 0)))
    with suppress(ConnectionError):
        connection.sendall(sent)
    return connection


def head(server, line, *headers):
    verb, path = line.split()
    lines = [f"{verb} /api/v1{path} HTTP/1.1", "Host: tenon", f"Authorization: Bearer {server.operator.token}"]
    return "\r\n".join([*lines, *headers, "\r\n"]).encode()


def until_closed(connection):
    received = b""
    with suppress(ConnectionError):
        while data := connection.recv(MB):
            received += data
    return received


def channel_to(held, server):
    options = [("grpc.use_local_subchannel_pool", 1)]
    return held.enter_context(grpc.insecure_channel(server.addresses["metadata"], options))


def silence(held):
    """The requests of a call that never sends one."""
    held.callback((over := threading.Event()).set)
    return iter(over.wait, True)


def others_are_served(held, server):
    channel = channel_to(held, server)
    with httpx.Client(base_url=server.url, headers=dict(server.credentials), timeout=20, trust_env=False) as http:
        assert http.post("/data/gadget", json={"name": "Served"}).status_code == 201
    assert (
        HistoryServiceStub(channel)
        .ListChanges(ListChangesRequest(), 20, server.credentials, wait_for_ready=True)
        .revision
    )
    assert HealthStub(channel).Check(HealthCheckRequest(), 20).status == HealthCheckResponse.SERVING


def peak_growth(server, action):
    """In megabytes, of the server's resident memory."""
    before = peak = server.process.memory_info().rss
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(action)
        while not done.done():
            peak = max(peak, server.process.memory_info().rss)
            threading.Event().wait(0.005)
    done.result()
    return (peak - before) / MB


def reason(call, *arguments, **options):
    with pytest.raises(grpc.RpcError) as refused:
        call(*arguments, timeout=PATIENCE_SECONDS, **options)
    return from_rpc_error(refused.value, "").reason.name


def test_stalled_and_idle_http_clients_hold_no_thread(server, held):
    threads = server.process.num_threads()
    stalls = [
        b"POST /api/v1/auth/sign-in/email HTTP/1.1\r\nContent-Length: 50\r\n\r\n{",
        b"POST /api/v1/auth/sign-in/email HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n{\r\n",
        b"GET /api/v1/health HTTP/1.1\r\nHos",
        head(server, "POST /data/gadget", f"Content-Length: {MB}") + b"{",
    ]
    for sent in stalls * 64 + [b""] * 1030:
        connect(held, server.http_port, sent)
        if sent:
            ok(server.operator.get("/health"))
    others_are_served(held, server)
    assert server.process.num_threads() < threads + 20


def test_clients_that_do_not_read_hold_no_thread(server, held):
    ok(server.operator.get("/openapi.json"))
    threads = server.process.num_threads()
    for _ in range(40):
        connection = held.enter_context(socket.socket())
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        connection.connect(("127.0.0.1", server.http_port))
        connection.sendall(head(server, "GET /openapi.json") * 30)
        ok(server.operator.get("/health"))
    others_are_served(held, server)
    assert server.process.num_threads() < threads + 30


def test_silent_and_idle_grpc_calls_hold_no_thread(server, held):
    channel, threads = channel_to(held, server), server.process.num_threads()
    calls = []
    for _ in range(64):
        calls.append(ServerReflectionStub(channel).ServerReflectionInfo(silence(held)))
        calls.append(channel.stream_unary(SIGN_IN).future(silence(held)))
        calls.append(channel.stream_unary(LIST_CHANGES).future(silence(held), metadata=server.credentials))
        calls.append(channel.stream_unary("/grpc.health.v1.Health/Check").future(silence(held)))
        calls.append(watch := HealthStub(channel).Watch(HealthCheckRequest(service="tenon.accepting")))
    assert next(watch).status == HealthCheckResponse.SERVING
    others_are_served(held, server)
    assert reason(channel.unary_unary(SIGN_IN), b"\xff") == "INVALID_REQUEST"
    asked = iter([ServerReflectionRequest(list_services="")])
    assert next(ServerReflectionStub(channel).ServerReflectionInfo(asked, 20)).list_services_response.service
    assert server.process.num_threads() < threads + 20


def test_a_thousand_watches_hold_no_thread_hear_of_a_change_and_end_with_their_session(server, held):
    channel, threads, watcher = channel_to(held, server), server.process.num_threads(), server.sign_in()
    credentials = (("authorization", f"Bearer {watcher.token}"),)
    history, events = HistoryServiceStub(channel), EventServiceStub(channel)
    at = history.ListChanges(ListChangesRequest(), metadata=credentials).revision
    commits = [history.Watch(WatchRequest(after=at), PATIENCE_SECONDS, credentials) for _ in range(500)]
    pages = [events.WatchEvents(WatchEventsRequest(from_now=True), PATIENCE_SECONDS, credentials) for _ in range(500)]
    assert not any(next(stream).events for stream in pages)
    others_are_served(held, server)
    assert all(next(page for page in stream if page.events) for stream in pages)
    save(server.operator, "object", an_object("widget"))
    assert {next(stream).revision for stream in commits} == {at + 1}
    assert server.process.num_threads() < threads + 20
    ok(watcher.post("/auth/sign-out"))
    assert {stream.code() for stream in commits + pages} == {grpc.StatusCode.UNAUTHENTICATED}


def test_no_call_of_a_burst_is_dropped(server, held):
    health, request = HealthStub(channel_to(held, server)), HealthCheckRequest(service="tenon.accepting")
    health.Check(request)
    with server.processes["all"].frozen():
        calls = [health.Check.future(request, PATIENCE_SECONDS) for _ in range(2000)]
    assert {call.code() for call in calls} == {grpc.StatusCode.OK}


@pytest.mark.parametrize("path", [SIGN_IN, "/grpc.health.v1.Health/Check", LIST_CHANGES])
@pytest.mark.parametrize("compression", list(grpc.Compression))
def test_a_strangers_huge_message_is_refused_without_being_held(server, held, path, compression):
    call = channel_to(held, server).unary_unary(path)
    expected = "UNAUTHENTICATED" if path == LIST_CHANGES else "PAYLOAD_TOO_LARGE"

    def send():
        assert reason(call, bytes(100 * MB), compression=compression) == expected

    assert peak_growth(server, send) < 20


@pytest.mark.parametrize("compression", [grpc.Compression.Gzip, grpc.Compression.Deflate])
def test_a_members_compressed_message_is_served_within_its_limit(server, held, compression):
    call = channel_to(held, server).unary_unary(CREATE.path)
    options = {"metadata": server.credentials, "compression": compression}
    request = CREATE.request_type(object="gadget", data={"text": '{"name": "Packed"}'.ljust(MB)})
    assert b"Packed" in call(request.SerializeToString(), **options)
    assert reason(call, bytes(limits.BODY_BYTES + 1), **options) == "PAYLOAD_TOO_LARGE"
    assert (
        reason(call, gzip.compress(request.SerializeToString())[:-9], metadata=server.credentials) == "INVALID_REQUEST"
    )


def test_no_request_can_be_taken_for_a_compressed_one():
    assert not [path for path, each in contracts.methods().items() if 15 in each.descriptor.input_type.fields_by_number]


@pytest.mark.parametrize("port", ["http", "grpc"])
def test_parallel_large_writes_queue_within_a_bound_on_memory(server, held, port):
    text = '{"name": "Large"}'.ljust(30 * MB)
    data = text.encode() if port == "http" else CREATE.request_type(object="gadget", data={"text": text})
    call = channel_to(held, server).unary_unary(CREATE.path, CREATE.request_type.SerializeToString)

    def write(_):
        if port == "http":
            ok(server.operator.post("/data/gadget", content=data), 201)
        else:
            assert b"Large" in call(data, PATIENCE_SECONDS, server.credentials)

    with ThreadPoolExecutor(12) as pool:
        assert peak_growth(server, lambda: list(pool.map(write, range(12)))) < 330


def test_a_request_that_does_not_arrive_in_time_is_ended(cramped, held):
    stalled = [
        connect(held, cramped.http_port, head(cramped, f"POST {path}", framing) + start)
        for path in ("/data/gadget", "/data/gadget/import/upload")
        for framing, start in (
            ("Content-Length: 50", b"{"),
            (f"Content-Length: {MB}", b"{"),
            ("Transfer-Encoding: chunked", b"1\r\n{\r\n"),
        )
    ]
    mute = [connect(held, cramped.http_port, sent) for sent in (b"", b"GET /api/v1/health HTTP/1.1\r\nHos")]
    call = channel_to(held, cramped).stream_unary(CREATE.path)
    assert reason(call, silence(held), metadata=cramped.credentials) == "INVALID_REQUEST"
    assert [until_closed(each)[9:12] for each in stalled + mute] == [b"400"] * 6 + [b""] * 2
    until_closed(connect(held, cramped.grpc_port))


@pytest.mark.parametrize("path", ["/data/gadget", "/data/gadget/import/upload"])
def test_a_body_that_trickles_is_ended_though_it_never_pauses_for_long(cramped, held, path):
    connection = connect(held, cramped.http_port, head(cramped, f"POST {path}", f"Content-Length: {MB}"))
    connection.settimeout(0.1)
    for _ in range(200):
        with suppress(TimeoutError):
            connection.sendall(b" ")
            assert connection.recv(12) == b"HTTP/1.1 400"
            return
    pytest.fail("it was never ended")


def test_an_answer_that_is_not_read_is_given_up(cramped, held):
    connection = connect(held, cramped.http_port, head(cramped, "GET /openapi.json") * 60)
    assert connection.recv(12) == b"HTTP/1.1 200"
    eventually(lambda: connection.getsockname() not in [each.raddr for each in cramped.process.net_connections()])
    assert until_closed(connection).count(b"HTTP/1.1 200") < 59


def test_a_long_pipeline_is_answered_in_part_and_closed(server, held):
    answers = until_closed(connect(held, server.http_port, b"GET /api/v1/health HTTP/1.1\r\n\r\n" * 500))
    *earlier, last = answers.split(b"HTTP/1.1 200")[1:]
    assert (len(earlier), b"connection: close" in last) == (63, True)


@pytest.mark.parametrize("port", ["http_port", "grpc_port"])
def test_one_source_cannot_use_up_the_file_descriptors(cramped, held, port):
    preface = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0\0\0\0\4\1\0\0\0\0" if port == "grpc_port" else b""
    for _ in range(400):
        connect(held, getattr(cramped, port), preface, source="127.0.0.2")

    def from_there():
        return sum(each.raddr[:1] == ("127.0.0.2",) for each in cramped.process.net_connections() if each.raddr)

    eventually(lambda: from_there() <= 50)
    others_are_served(held, cramped)


def test_requests_on_one_connection_are_answered_in_order_whatever_their_framing(server, held):
    def create(name, *headers):
        body = json.dumps({"name": name}).encode()
        return head(server, "POST /data/gadget", f"Content-Length: {len(body)}", *headers) + body

    chunked = head(server, "POST /data/gadget", "Transfer-Encoding: chunked") + b'd\r\n{"name":"n2"}\r\n'
    sent = [
        create("n1", "Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c"),
        chunked + b"0\r\nX-Api-Key: a trailer is no header\r\n\r\n",
        head(server, "HEAD /health"),
        create("n3", "Connection: close"),
    ]
    answers = until_closed(connect(held, server.http_port, b"".join(sent))).split(b"HTTP/1.1 ")[1:]
    assert [answer[:3] for answer in answers] == [b"201", b"201", b"200", b"201"]
    assert answers.pop(2).endswith(b"\r\n\r\n")
    assert [json.loads(each.partition(b"\r\n\r\n")[2])["record"]["name"] for each in answers] == ["n1", "n2", "n3"]


def test_a_length_may_have_any_number_of_leading_zeros(server, held):
    sent = head(server, "POST /data/gadget", f"Content-Length: {'0' * 5000}12", "Connection: close") + b'{"name":"0"}'
    assert until_closed(connect(held, server.http_port, sent))[9:12] == b"201"


def test_a_client_of_http_1_0_is_never_told_to_continue(cramped, held):
    sent = head(cramped, "POST /data/gadget", "Content-Length: 2", "Expect: 100-continue").replace(b"/1.1", b"/1.0")
    assert until_closed(connect(held, cramped.http_port, sent))[9:12] == b"400"


def test_silent_messages_are_bounded_over_all_ways_in(server, held):
    channel = channel_to(held, server)
    member = channel.stream_unary(CREATE.path).future(silence(held), metadata=server.credentials)
    calls = [channel.stream_unary(SIGN_IN).future(silence(held)) for _ in range(4)]
    calls += [ServerReflectionStub(channel).ServerReflectionInfo(silence(held)) for _ in range(8)]
    eventually(lambda: sum(call.done() for call in calls) >= 7, 20)
    assert {from_rpc_error(call, "").reason.name for call in calls if call.done()} == {"TOO_MANY_REQUESTS"}
    assert not member.done()
    others_are_served(held, server)


def test_a_stream_cannot_keep_large_metadata(server, held):
    channel, metadata = channel_to(held, server), (*server.credentials, ("x-padding", "a" * 100_000))
    for watch, request in (
        (HealthStub(channel).Watch, HealthCheckRequest()),
        (EventServiceStub(channel).WatchEvents, WatchEventsRequest(from_now=True)),
    ):
        assert (
            reason(lambda *given, watch=watch, **options: next(watch(*given, **options)), request, metadata=metadata)
            == "PAYLOAD_TOO_LARGE"
        )
    assert HistoryServiceStub(channel).ListChanges(ListChangesRequest(), 20, metadata).revision


def test_only_a_body_that_is_wanted_is_asked_for(server, held):
    headers = f"Content-Length: {MB}", "Expect: 100-continue", "Connection: close"
    stranger = connect(held, server.http_port, head(server, "POST /data/gadget", "X-Api-Key: none", *headers))
    assert until_closed(stranger)[9:12] == b"401"
    member = connect(held, server.http_port, head(server, "POST /data/gadget", *headers))
    assert member.recv(25) == b"HTTP/1.1 100 Continue\r\n\r\n"
    member.sendall(b'{"name": "Asked"}'.ljust(MB))
    assert until_closed(member)[9:12] == b"201"


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"nonsense\r\n\r\n", b"400"),
        (b"CONNECT tenon:1 HTTP/1.1\r\n\r\n", b"400"),
        (b"POST / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n", b"400"),
        (b"POST / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", b"400"),
        (b"GET /" + b"a" * MB, b"414"),
        (b"GET / HTTP/1.1\r\nA: " + b"a" * MB, b"431"),
        (b"GET / HTTP/1.1\r\nA: " + b"a" * limits.HEADER_BYTES + b"\r\n\r\n", b"431"),
        (b"POST / HTTP/1.1\r\nTransfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n", b"501"),
        (b"GET / HTTP/1.1\r\n" + b"A: a\r\n" * 1000, b"431"),
    ],
    ids=[
        "no HTTP",
        "tunnel",
        "two lengths",
        "two framings",
        "long URL",
        "long header",
        "long whole head",
        "unknown coding",
        "many headers",
    ],
)
def test_a_malformed_or_endless_head_is_refused(server, held, sent, status):
    assert until_closed(connect(held, server.http_port, sent))[9:12] == status
