"""Calls that a stream carries are answered as they would be on their own."""

import itertools
import math
import threading
import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import grpc
import pytest

from tenon.api.v1.call_stream_pb2 import CarryRequest
from tenon.api.v1.call_stream_pb2_grpc import CallStreamServiceStub
from tenon.identity.v1.resolver_pb2 import Caller, ResolveRequest
from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon.records.v1.queries_pb2 import GetRecordRequest, ListRecordsRequest
from tenon.records.v1.queries_pb2_grpc import QueryServiceStub
from tenon.records.v1.records_pb2 import CreateRecordRequest
from tenon.records.v1.records_pb2_grpc import RecordServiceStub
from tenon_model import jsontext
from tenon_model.admission import context
from tenon_model.errors import Reason, TenonError
from tenon_rpc import server
from tenon_rpc.call_streams import sending, serving
from tenon_rpc.channel import Channel
from tenon_rpc.gate import Gate
from tenon_rpc.handlers import Handlers
from tenon_rpc.headers import SERVICE_TOKEN
from tenon_rpc.host import Host
from tenon_rpc.messages import to_json
from tests.support.processes import eventually
from tests.support.stack import ok

TOKEN = "t" * 32
LIST = "/tenon.records.v1.QueryService/ListRecords"
RESOLVE = "/tenon.identity.v1.ResolverService/Resolve"


class Apart:
    """A port with only identity and records, and a gateway's and a peer's channel to it."""

    def __init__(self, stack, closing_later):
        self.stack, self.host, self.carried = stack, Host(), []
        services = [stack.node.host.services[name] for name in ("identity", "records")]
        self.host.install(Gate(stack.node.peers.for_stubs(), TOKEN), services)
        self.host.ready.set()
        self.listener = server.listen(self.host, "127.0.0.1:0")
        closing_later.callback(self.listener.drain, 0)
        self.address = f"127.0.0.1:{self.listener.port}"
        addresses = dict.fromkeys(("identity", "records"), self.address)
        self.gateway = closing_later.enter_context(closing(Channel(Host(), addresses)))
        self.peer = closing_later.enter_context(closing(Channel(Host(), addresses, TOKEN)))
        self.raw = closing_later.enter_context(grpc.insecure_channel(self.address))
        self.credential = [("authorization", f"Bearer {stack.operator.token}")]
        note = {"name": "note", "sharingModel": "private", "fields": {"text": {"type": "textarea"}}}
        ok(stack.operator.put("/meta/object/note", note))
        assert self.total() == 0  # the first call goes on its own

    def total(self, credential=None):
        request = ListRecordsRequest(object="note")
        return QueryServiceStub(self.gateway).ListRecords(request, metadata=credential or self.credential).total

    def create(self, **options):
        request = CreateRecordRequest(object="note", data=to_json({"text": "a"}))
        return RecordServiceStub(self.gateway).CreateRecord(request, metadata=self.credential, **options)

    def carry(self, *calls, metadata=()):
        return list(CallStreamServiceStub(self.raw).Carry(iter(calls), timeout=30, metadata=metadata))


@pytest.fixture
def apart(start_stack, monkeypatch):
    """However slow the machine, it counts as busy and no stream grows old."""
    monkeypatch.setattr(serving, "LIFE_SECONDS", 600)
    monkeypatch.setattr(sending, "_USED_SECONDS", 600)
    monkeypatch.setattr(sending, "_BUSY_SECONDS", 600)
    carried = Handlers.carried

    def noting(self, method, *arguments):
        made.carried.append(method.descriptor.name)
        return carried(self, method, *arguments)

    monkeypatch.setattr(Handlers, "carried", noting)
    with ExitStack() as closing_later:
        made = Apart(start_stack(OS_SERVICE_TOKEN=TOKEN), closing_later)
        yield made


def resolving(token, *metadata):
    request = ResolveRequest(credential=token).SerializeToString()
    return CarryRequest(path=RESOLVE, metadata=metadata, timeout_seconds=30, request=request)


def test_each_call_on_a_stream_passes_the_gate_with_its_own_credential(apart):
    other = apart.stack.sign_in()
    theirs = [("authorization", f"Bearer {other.token}")]
    apart.create()
    assert apart.total(theirs) == 1
    ok(other.post("/auth/sign-out", {}))
    with pytest.raises(TenonError) as refused:
        apart.total(theirs)
    assert refused.value.reason is Reason.UNAUTHENTICATED
    assert apart.total() == 1
    assert apart.carried == ["CreateRecord", *["ListRecords"] * 3]


def test_the_token_of_a_stream_gives_its_calls_nothing(apart):
    token, own = apart.stack.operator.token, [("tenon-service-token", TOKEN)]
    with pytest.raises(grpc.RpcError) as refused:
        apart.carry(resolving(token), metadata=own)
    assert refused.value.code() is grpc.StatusCode.UNAUTHENTICATED
    [answer] = apart.carry(resolving(token, *own[0]))
    assert Caller.FromString(answer.response).email == "operator@example.com"


def test_a_large_answer_arrives_whole_and_a_large_request_goes_on_its_own(apart):
    text = "é" * 200_000
    request = CreateRecordRequest(object="note", data=to_json({"text": text}))
    made = RecordServiceStub(apart.gateway).CreateRecord(request, metadata=apart.credential)
    for _ in range(2):
        read = QueryServiceStub(apart.gateway).GetRecord(
            GetRecordRequest(object="note", id=made.id), metadata=apart.credential
        )
        assert jsontext.load(read.record.text)["text"] == text
    assert apart.carried == ["GetRecord"] * 2


def test_a_write_that_meets_the_end_of_its_stream_is_made_once(apart, monkeypatch):
    apart.create()
    # Not `_small_call` itself, which a stream that already waits for its next call has looked up.
    monkeypatch.setattr(serving, "CarryRequest", SimpleNamespace(FromString=lambda _data: CarryRequest()))
    apart.create()
    assert (apart.total(), apart.carried) == (2, ["CreateRecord"])


@pytest.mark.parametrize(
    "call",
    [
        resolving("x", "name without a value"),
        resolving("x", "idempotency-key", "a\0b"),
        resolving("x", "authorization", "Bearer é"),
        resolving("x" * 70_000),
        CarryRequest(path=RESOLVE, timeout_seconds=math.nan),
        CarryRequest(path="/tenon.metadata.v1.ItemService/GetItem", timeout_seconds=30),
    ],
    ids=["odd metadata", "NUL", "not ASCII", "large", "no deadline", "another service"],
)
def test_an_unusual_call_ends_the_stream_and_is_not_begun(apart, call):
    assert apart.carry(call, resolving("x")) == apart.carried == []


def test_streams_without_the_token_are_few_and_calls_beyond_them_go_on_their_own(apart, monkeypatch):
    monkeypatch.setattr(serving, "_WITHOUT_TOKEN", 0)
    apart.create()
    for _ in range(2):
        assert ResolverServiceStub(apart.peer).Resolve(ResolveRequest(credential=apart.stack.operator.token)).user_id
    assert (apart.total(), apart.carried) == (1, ["Resolve"])


def test_a_stream_without_the_token_is_not_read_while_six_others_are(apart):
    def stream(done):
        calls = itertools.chain([call], iter(done.wait, True))
        next(opened := CallStreamServiceStub(apart.raw).Carry(calls, timeout=30))
        return opened

    call = CarryRequest(
        path=LIST,
        metadata=apart.credential[0],
        timeout_seconds=30,
        request=ListRecordsRequest(object="note").SerializeToString(),
    )
    done = threading.Event()
    try:
        silent = [stream(done) for _ in range(6)]
        eventually(apart.listener._call_streams._reads.locked)
        assert apart.carry(call) == []
        assert len(apart.carry(call, metadata=[(SERVICE_TOKEN, TOKEN)])) == 1
        silent.pop().cancel()
        eventually(lambda: len(apart.carry(call)) == 1)
    finally:
        done.set()


def test_a_stream_that_is_sent_nothing_ends(apart, monkeypatch):
    monkeypatch.setattr(serving, "LIFE_SECONDS", 0.01)
    done = threading.Event()
    assert list(CallStreamServiceStub(apart.raw).Carry(iter(done.wait, True), timeout=30)) == []
    done.set()


@pytest.mark.parametrize("why", ["its client has gone", "its deadline has passed"])
def test_a_carried_call_is_cancelled_at_the_server(apart, monkeypatch, why):
    begun, cancelled = threading.Event(), threading.Event()

    def hang(*_):
        begun.set()
        eventually(lambda: not context.wanted.get()())
        cancelled.set()
        raise TenonError(Reason.INTERNAL_ERROR, "Nobody hears this.")

    monkeypatch.setattr(sending, "_LEAST_TIMEOUT_SECONDS", 0)
    apart.total()
    wanted, timeout = (lambda: not begun.is_set(), 30) if why == "its client has gone" else (lambda: True, 0.5)
    with monkeypatch.context() as hanging, context.setting(context.wanted, wanted):
        hanging.setattr(apart.host, "call", hang)
        with pytest.raises(TenonError) as refused:
            apart.create(timeout=timeout)
    assert refused.value.reason is Reason.SERVICE_UNAVAILABLE
    assert not begun.is_set() or cancelled.wait(30)
    assert apart.total() == 0


def test_a_stop_waits_for_no_idle_stream(apart):
    apart.total()
    apart.listener.drain(until := time.monotonic() + 120)
    assert time.monotonic() < until
    with pytest.raises(TenonError) as refused:
        apart.total()
    assert (refused.value.reason, apart.carried) == (Reason.SERVICE_UNAVAILABLE, ["ListRecords"])
