"""While one organization or stranger floods a server, others are served."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager

import grpc
import pytest
from google.rpc.error_details_pb2 import RetryInfo
from grpc_status import rpc_status
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.trace import NoOpTracer

from tenon.metadata.v1.history_pb2 import WatchRequest
from tenon.metadata.v1.history_pb2_grpc import HistoryServiceStub
from tenon.records.v1.queries_pb2 import ListRecordsRequest
from tenon.records.v1.queries_pb2_grpc import QueryServiceStub
from tenon_client import Client
from tenon_model import limits
from tenon_model.admission import context, requesters, usage
from tenon_model.admission.pools import Pool, PreemptivePool
from tenon_model.errors import Reason, TenonError
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.statements import Statements
from tenon_records.write.unit import UnitOfWork
from tenon_rpc import channel
from tenon_rpc.host import Host
from tenon_rpc.services import SERVICES
from tenon_rpc.telemetry.calls import Telemetry
from tenon_store import passwords
from tenon_store.sql.fragments import Sql
from tenon_store.tables import guards
from tests.support.people import new_organization, new_user
from tests.support.processes import eventually
from tests.support.records import define
from tests.support.stack import OPERATOR, PASSWORD, ok, refused

ENDLESS = Sql("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n")


def founders(stack):
    define(stack, "item", {"name": "text"})
    for name in ("ann", "bob"):
        user = new_user(stack, name)
        user.organization = new_organization(user, name)
        user.requester = requesters.of_member(user.organization, user.id)
        yield user


@pytest.fixture
def stack(start_stack, database_url):
    return start_stack(database_url=database_url, posture="isolated")


@contextmanager
def stalled(monkeypatch, holder, name, requester):
    """Holds that requester's calls just after `holder.name`. Gives threads, and whose each call was."""
    real, go_on, came = getattr(holder, name), threading.Event(), []

    def held(*arguments):
        real(*arguments)
        came.append(own := context.requester.get())
        if own == requester:
            go_on.wait(60)

    monkeypatch.setattr(holder, name, held)
    with ThreadPoolExecutor(200) as threads:
        threads.came = came
        try:
            yield threads
        finally:
            go_on.set()


def waiting_for_locks(stack):
    """Calls only: background work may queue there too, at any time."""
    database = stack.node.database("environment")
    pools = [*database._lock_queues.values(), *filter(None, [database._writer])]
    return sum(len(queue) for pool in pools for who, queue in pool._queues.copy().items() if who != requesters.SYSTEM)


def test_slow_reads_fill_their_organizations_queue_and_no_other(stack, monkeypatch):
    ann, bob = founders(stack)
    reads = stack.node.host.admission.reads = Pool("running reads", 12, reserved=4, queue=8)
    real, go_on = Statements.within_deadline, threading.Event()
    monkeypatch.setattr(
        Statements,
        "within_deadline",
        lambda self: (context.requester.get() != ann.requester or go_on.wait(60)) and real(self),
    )
    with ThreadPoolExecutor(13) as threads:
        flood = [threads.submit(ann.get, "/data/item") for _ in range(13)]
        answer = next(as_completed(flood)).result()
        assert refused(answer, 429, "TOO_MANY_REQUESTS")["retryAfterSeconds"] == int(answer.headers["Retry-After"])
        assert (reads.used, reads.waiting) == (4, 8)
        ok(bob.post("/data/item", {"name": "b"}), 201)
        ok(ann.post("/data/item", {"name": "a"}), 201)
        assert ok(bob.get("/data/item"))["total"] == 1
        assert stack.node.host.healthy("records")
        go_on.set()
    assert sorted(each.result().status_code for each in flood) == [200] * 12 + [429]


@pytest.mark.parametrize("posture", ["isolated", "group"])
def test_a_write_waits_for_one_of_anothers_batches_at_most(start_stack, database_url, posture, monkeypatch):
    stack = start_stack(database_url=database_url, posture=posture)
    ann, bob = founders(stack)
    with stalled(monkeypatch, UnitOfWork, "__init__", ann.requester) as threads:
        batches = [threads.submit(ann.post, "/data/item/createMany", [{}, {}]) for _ in range(20)]
        eventually(lambda: threads.came and waiting_for_locks(stack) == 19)
        eventually(lambda: len(stack.node.database("environment")._pool._lent) <= 2)  # the batch's, and a reader's
        ok(ann.get("/data/item"))
        write = threads.submit(bob.post, "/data/item", {})
        eventually(lambda: write.done() or waiting_for_locks(stack) == 20)
    assert threads.came.index(bob.requester) == 1
    assert {each.result().status_code for each in [write, *batches]} == {201}


def test_writers_behind_a_table_change_leave_the_connections_to_other_objects(start_stack, postgres):
    stack = start_stack(database_url=postgres.create_database(), posture="isolated")
    ann, bob = founders(stack)
    define(stack, "other", {"name": "text"})
    with ThreadPoolExecutor(20) as threads, stack.node.database("environment").write() as tx:
        guards.take(tx, guards.Guard.ROWS.of("item"), 30)
        writes = [threads.submit(user.post, "/data/item", {}) for user in [ann, bob] * 10]
        eventually(lambda: waiting_for_locks(stack) == 19)
        for user in (ann, bob):
            ok(user.post("/data/other", {}), 201)
    assert {each.result().status_code for each in writes} == {201}


def test_a_query_stops_at_the_limit_or_when_its_client_has_gone(stack, monkeypatch):
    ann, _ = founders(stack)
    real, begun = Statements.rows, []
    monkeypatch.setattr(Statements, "rows_within", lambda self, *_: begun.append(1) or real(self, ENDLESS))
    monkeypatch.setattr(limits, "QUERY_SECONDS", 0.05)
    refused(ann.get("/data/item"), 400, "INVALID_REQUEST")

    monkeypatch.setattr(limits, "QUERY_SECONDS", 10)
    begun.clear()
    looks = iter(range(3))
    with context.setting(context.wanted, lambda: not begun or next(looks, None) is not None):
        refused(ann.get("/data/item"), 503, "SERVICE_UNAVAILABLE")
    assert next(looks, None) is None  # the statement was asked again and again


def test_slow_queries_that_hold_every_seat_make_way_for_another_organization(stack, monkeypatch):
    ann, bob = founders(stack)
    reads = stack.node.host.admission.reads = PreemptivePool("running reads", 1, after_seconds=0)
    real, begun = Statements.rows_within, threading.Event()

    def endless_for_ann(self, *given):
        if context.requester.get() != ann.requester:
            return real(self, *given)
        begun.set()
        return self.rows(ENDLESS)

    monkeypatch.setattr(Statements, "rows_within", endless_for_ann)
    with ThreadPoolExecutor(1) as threads:
        slow = threads.submit(ann.get, "/data/item")
        assert begun.wait(60)
        assert ok(bob.get("/data/item"))["total"] == 0
    assert refused(slow.result(), 429, "TOO_MANY_REQUESTS")["retryAfterSeconds"]
    assert reads.used == 0


def test_a_founders_watches_leave_room_for_others(start_stack):
    stack = start_stack(posture="isolated")
    ann, bob = founders(stack)
    stack.node.host.admission.streams = Pool("open streams", 6, reserved=2, queue=0)

    def watch(user):
        next(stream := user.stub(HistoryServiceStub).Watch(WatchRequest(), timeout=60))
        return stream

    streams = [watch(ann), watch(ann)]
    new_organization(ann, "second")
    with pytest.raises(TenonError) as full:
        watch(ann)
    assert full.value.reason is Reason.TOO_MANY_REQUESTS
    streams += [watch(bob), watch(stack.operator), watch(stack.operator)]
    for stream in streams:
        stream.close()


def test_a_sign_in_goes_before_a_flood_from_another_source(start_stack, monkeypatch):
    stack, checked, go_on, real = start_stack(), [], threading.Event(), passwords.hasher

    class Slow:
        def hash(self, _password):
            checked.append("made up")
            go_on.wait(60)

        def verify(self, *given):
            checked.append("real")
            return real.verify(*given)

    def sign_in(email, *hops):
        body = {"email": email, "password": PASSWORD}
        return stack.client().post("/auth/sign-in/email", body, headers={"X-Forwarded-For": ",".join(hops)})

    monkeypatch.setattr(passwords, "hasher", Slow())
    with ThreadPoolExecutor(32) as threads:
        flood = [threads.submit(sign_in, f"{n}@example.com", f"10.0.0.{n}", "192.0.2.1") for n in range(30)]
        eventually(lambda: passwords._RUNNING.waiting == 29)
        elsewhere = threads.submit(sign_in, OPERATOR, "192.0.2.2")
        eventually(lambda: passwords._RUNNING.waiting == 30)
        beside = threads.submit(sign_in, OPERATOR, "192.0.2.1")
        go_on.set()
    assert (elsewhere.result().status_code, beside.result().status_code, checked.index("real")) == (200, 200, 1)
    assert {each.result().status_code for each in flood} == {401}


def test_over_grpc_a_refusal_says_when_to_retry_and_the_client_does(start_stack, monkeypatch):
    stack = start_stack(posture="isolated")
    ann, _ = founders(stack)
    reads = stack.node.host.admission.reads = Pool("contested reads", 2, queue=0)
    monkeypatch.setattr(usage, "_named", set())
    lease, pauses = reads.take(requester=ann.requester), []
    with grpc.insecure_channel(stack.grpc_address) as plain, pytest.raises(grpc.RpcError) as failed:
        QueryServiceStub(plain).ListRecords(ListRecordsRequest(object="item"), metadata=ann._credential())
    retry = RetryInfo()
    assert any(detail.Unpack(retry) for detail in rpc_status.from_call(failed.value).details)
    assert (failed.value.code(), retry.retry_delay.seconds) == (grpc.StatusCode.RESOURCE_EXHAUSTED, 1)

    sleep, this = time.sleep, threading.current_thread()
    monkeypatch.setattr(
        time, "sleep", lambda s: (pauses.append(s), lease.release()) if threading.current_thread() is this else sleep(s)
    )
    with Client(stack.grpc_address, ann.token) as tenon:
        assert list(tenon.records.query("item")) == []
    assert 1 <= pauses[0] < 2

    Telemetry(NoOpTracer(), MeterProvider([reader := InMemoryMetricReader()]).get_meter("test"), lambda: None)
    metrics = {each.name: each for each in reader.get_metrics_data().resource_metrics[0].scope_metrics[0].metrics}
    own = {"tenon.pool": "contested reads", "tenon.requester": ann.organization}
    assert [each.value for each in metrics["tenon.admission.refused"].data.data_points if each.attributes == own] == [2]


def test_an_organizations_large_writes_are_checked_one_at_a_time(start_stack, monkeypatch):
    stack = start_stack(posture="isolated")
    (ann, bob), large = founders(stack), [{"name": "x" * 200}] * 100
    with stalled(monkeypatch, RequestScope, "__init__", ann.requester) as threads:
        batches = [threads.submit(ann.post, "/data/item/createMany", large) for _ in range(3)]
        eventually(lambda: stack.node.host.admission.large_writes.waiting == 2)
        ok(bob.post("/data/item/createMany", large), 201)
    assert {each.result().status_code for each in batches} == {201}


def test_a_gateway_on_its_own_learns_requesters_and_passes_a_hang_up_on(start_stack, monkeypatch):
    stack, learned = start_stack(posture="isolated"), []
    ann, _ = founders(stack)
    monkeypatch.setattr(channel, "remember", lambda *given: learned.append(given))
    reads, metadata = stack.node.host.admission.reads, [*ann._credential(), ("x-forwarded-for", "192.0.2.1")]
    with closing(channel.Channel(Host(), dict.fromkeys(SERVICES, stack.grpc_address))) as gateway:
        send = QueryServiceStub(gateway).ListRecords
        send(ListRecordsRequest(object="item"), metadata=metadata)
        assert learned == [(ann.token, ann.requester)]
        with reads.take(4, requester=ann.requester), context.setting(context.wanted, lambda: not reads.waiting):
            with pytest.raises(TenonError) as gone:
                send(ListRecordsRequest(object="item"), metadata=metadata)
            assert gone.value.reason is Reason.SERVICE_UNAVAILABLE
            eventually(lambda: not reads.waiting, 15)
