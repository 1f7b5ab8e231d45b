"""The loads. The first line of each one's docstring names it in the report."""

import itertools
import socket
import threading
import uuid
from collections.abc import Callable, Iterator
from functools import partial

import grpc
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest
from grpc_reflection.v1alpha.reflection_pb2_grpc import ServerReflectionStub

from bench.fairness.tenants import LARGE, NOTE, PAGE, SHARED, account
from bench.fairness.traffic import Traffic
from bench.wire import Request
from tenon.api.v1.json_pb2 import Json
from tenon.metadata.v1.history_pb2 import WatchRequest
from tenon.metadata.v1.history_pb2_grpc import HistoryServiceStub
from tenon.records.v1.batches_pb2 import CreateManyRequest
from tenon.records.v1.batches_pb2_grpc import BatchServiceStub

_CALL_SECONDS = 60
_SCAN = Request(
    "POST",
    f"/data/{LARGE}/query",
    {"where": {"$or": [{"name": {"$icontains": f"absent {number}"}} for number in range(499)]}},
)


def _as_a(traffic: Traffic, what: str, request: Request, clients: int, *proofs: str) -> None:
    traffic.expect(what, *proofs)
    traffic.repeat(partial(traffic.send, what, request, traffic.tenants.member_of_a), clients)


def _bearer(token: str) -> tuple[tuple[str, str]]:
    return (("authorization", f"Bearer {token}"),)


def nothing(_traffic: Traffic) -> None:
    """None"""


def expansions(traffic: Traffic) -> None:
    """4 lists that would expand to 2 GB"""
    _as_a(traffic, "expansions", Request("GET", f"/data/{NOTE}?expand=page&top=1000"), 4, "400", "413")


def large_writes(traffic: Traffic) -> None:
    """8 writes of 30 MB"""
    for letter in (b"y", b"z"):
        request = Request("PATCH", f"/data/{PAGE}/written", b'{"body": "%b"}' % (letter * 30_000_000))
        _as_a(traffic, "large writes", request, 4, "200")


def slow_clients(traffic: Traffic) -> None:
    """64 stalled bodies, 1,030 idle connections and 64 idle reflection streams"""
    stalled = b"POST /api/v1/auth/sign-in/email HTTP/1.1\r\nHost: tenon\r\nContent-Length: 50\r\n\r\n{"
    _hold(traffic, "stalled bodies", 64, stalled, "127.0.0.2")
    _hold(traffic, "idle connections", 1030, b"", "127.0.0.3")
    stub = ServerReflectionStub(traffic.channel("metadata"))

    def one_request(ended: threading.Event) -> Iterator[ServerReflectionRequest]:
        yield ServerReflectionRequest(list_services="")
        ended.wait()

    def idle() -> None:
        ended = threading.Event()
        try:
            for _ in stub.ServerReflectionInfo(one_request(ended)):  # type: ignore[operator]
                traffic.count("reflection streams", "opened")
        finally:
            ended.set()

    traffic.expect("reflection streams", "opened")
    traffic.repeat(partial(traffic.call, "reflection streams", idle), 64, pause=1)


def _hold(traffic: Traffic, what: str, count: int, sent: bytes, source: str) -> None:
    """Keeps so many connections open, replacing each that the server ends."""

    def hold() -> None:
        held: list[socket.socket] = []
        try:
            for _ in range(int(traffic.seconds) + 120):
                while len(held) < count and not traffic.over.is_set():
                    held.append(
                        each := socket.create_connection(("127.0.0.1", traffic.tenants.server.port), 10, (source, 0))
                    )
                    each.sendall(sent)
                    each.setblocking(False)
                    traffic.count(what, "opened")
                if traffic.over.wait(1):
                    return
                for each in [each for each in held if _ended(each)]:
                    held.remove(each)
                    each.close()
                    traffic.count(what, "ended by Tenon")
        except OSError as error:
            traffic.count(what, type(error).__name__)
        finally:
            for each in held:
                each.close()

    traffic.expect(what, "opened")
    traffic.repeat(hold)


def _ended(connection: socket.socket) -> bool:
    try:
        connection.recv(1)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True


def scans(traffic: Traffic) -> None:
    """6 queries of 499 `$icontains`"""
    # A 400 is a query that was stopped at its time limit, since the same filter is served on few rows.
    _check_the_scan(traffic)
    _as_a(traffic, "scans", _SCAN, 6, "200", "400")


def _check_the_scan(traffic: Traffic) -> None:
    with traffic.tenants.server.connect(traffic.tenants.member_of_b) as connection:
        connection.call(_SCAN)


def batches(traffic: Traffic) -> None:
    """40 batches"""
    _as_a(traffic, "batches", Request("POST", f"/data/{SHARED}/createMany", traffic.tenants.batch), 40, "201")


def table_changes(traffic: Traffic) -> None:
    """Fields are converted and added, while A writes to that object and scans it"""
    tenants = traffic.tenants

    def save(what: str, name: str, kind: str) -> None:
        document = tenants.large | {"fields": tenants.large["fields"] | {name: {"type": kind, "label": name}}}
        if traffic.send(what, Request("PUT", f"/meta/object/{LARGE}", document), tenants.server.token) == "200":
            tenants.large = document

    def change() -> None:
        fields = tenants.large["fields"]
        save("conversions", "field_1", "text" if fields["field_1"]["type"] == "number" else "number")
        save("added fields", f"added_{len(fields)}", "text")

    with tenants.server.connect() as operator:  # a change that was hung up on may have committed
        live = operator.call(Request("GET", f"/meta/object/{LARGE}"))["item"]["fields"]
    tenants.large["fields"] = {
        name: {"type": field["type"], "label": name}
        for name, field in live.items()
        if name in tenants.large["fields"] or name.startswith("added_")
    }
    traffic.repeat(partial(traffic.send, "scans beside them", _SCAN, tenants.member_of_a))
    _as_a(traffic, "writes beside them", Request("POST", f"/data/{LARGE}", {"name": "Meanwhile"}), 1, "201")
    traffic.expect("conversions", "200")
    traffic.expect("added fields", "200")
    traffic.repeat(change, pause=max(1, traffic.seconds / 20))


def watches(traffic: Traffic) -> None:
    """16 watches"""
    stub = HistoryServiceStub(traffic.channel("metadata"))
    operators = HistoryServiceStub(traffic.channel("metadata"))

    def follow() -> None:
        for commit in stub.Watch(WatchRequest(), metadata=_bearer(traffic.tenants.owner_of_a)):
            if commit.revision == 1:
                traffic.count("watches", "opened")

    def glance() -> None:
        stream = operators.Watch(WatchRequest(), _CALL_SECONDS, _bearer(traffic.tenants.server.token))
        next(stream)
        stream.cancel()

    traffic.expect("watches", "opened")
    traffic.expect("the operator's watches", "OK")
    traffic.repeat(partial(traffic.call, "watches", follow), 16, pause=1)
    traffic.repeat(partial(traffic.call, "the operator's watches", glance), pause=1)


def sign_ins(traffic: Traffic) -> None:
    """14 sources sign in with made-up addresses"""

    def sign_in(what: str, source: str, name: str = "") -> None:
        traffic.send(what, Request("POST", "/auth/sign-in/email", account(name or uuid.uuid4().hex)), source=source)

    traffic.expect("made-up sign-ins", "401")
    traffic.expect("real sign-ins", "200")
    for number in range(14):
        traffic.repeat(partial(sign_in, "made-up sign-ins", f"127.0.0.{10 + number}"))
    traffic.repeat(partial(sign_in, "real sign-ins", "127.0.0.4", "b"), pause=max(1, traffic.seconds / 500))


def founding(traffic: Traffic) -> None:
    """A user founds organizations without end, and lists them"""
    token, run, numbers = traffic.tenants.founder, uuid.uuid4().hex[:8], itertools.count()

    def found() -> None:
        name = f"o{run}-{next(numbers)}"
        traffic.send("foundings", Request("POST", "/auth/organization/create", {"name": name, "slug": name}), token)
        traffic.send("lists", Request("GET", "/auth/organization/list"), token)

    traffic.expect("foundings", "403", "409", "429")
    traffic.expect("lists", "200")
    traffic.repeat(found, 4)


def grpc_batches(traffic: Traffic) -> None:
    """2 batches through a default gRPC stub"""
    stub = BatchServiceStub(traffic.channel("records"))
    request = CreateManyRequest(object=SHARED, records=Json(text=traffic.tenants.batch.decode()))
    create = partial(stub.CreateMany, request, _CALL_SECONDS, _bearer(traffic.tenants.member_of_a))
    traffic.expect("gRPC batches", "OK")
    traffic.repeat(partial(traffic.call, "gRPC batches", create), 2)


def inflation(traffic: Traffic) -> None:
    """An anonymous gRPC message that inflates to 100 MB"""
    method: grpc.UnaryUnaryMultiCallable[bytes, bytes]
    method = traffic.channel("identity").unary_unary("/tenon.identity.v1.SessionService/SignIn")
    send = partial(method, bytes(100_000_000), _CALL_SECONDS, compression=grpc.Compression.Gzip)
    traffic.expect("inflating messages", "PAYLOAD_TOO_LARGE")
    traffic.repeat(partial(traffic.call, "inflating messages", send), pause=3)  # gRPC compresses it each time


Load = Callable[[Traffic], None]
LOADS: dict[str, Load] = {
    load.__name__.replace("_", "-"): load
    for load in (
        nothing,
        expansions,
        large_writes,
        slow_clients,
        scans,
        table_changes,
        watches,
        sign_ins,
        founding,
        inflation,
        grpc_batches,
        batches,
    )
}
