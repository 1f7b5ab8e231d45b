"""A real `tenon serve` with two workers, each reached over a connection that it is known to hold."""

import itertools
import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import httpx
import psutil
import pytest

from tenon.records.v1.events_pb2 import WatchEventsRequest
from tenon.records.v1.events_pb2_grpc import EventServiceStub
from tenon_model.errors import BootError
from tenon_server.settings import Settings
from tenon_server.workers.count import usable_cores, worker_count
from tests.automation.test_endpoints import LIMIT, operation, shop
from tests.support.artifacts import send
from tests.support.jobs import count, named, progress, start_import
from tests.support.postgres import free_port
from tests.support.processes import (
    ACCOUNT,
    PATIENCE_SECONDS,
    TENON,
    Deployment,
    Process,
    answers_ready,
    eventually,
    tenon,
)
from tests.support.record_flows import a_step, on_change
from tests.support.records import column, define, read
from tests.support.stack import Server, no_cookies, ok, refused

TWO = ["--workers", 2]


def workers_of(server):
    first = psutil.Process(server.processes["all"].process.pid)
    return [first, *first.children()]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def listens(process):
    with suppress(psutil.NoSuchProcess):
        return any(each.status == psutil.CONN_LISTEN for each in process.net_connections())


class Connection(Server):
    def __init__(self, server):
        limits = httpx.Limits(max_connections=1, keepalive_expiry=None)
        self.http = httpx.Client(
            base_url=server.url, timeout=PATIENCE_SECONDS, trust_env=False, cookies=no_cookies(), limits=limits
        )
        self.address = self.http.get("/health").extensions["network_stream"].get_extra_info("client_addr")


@contextmanager
def operator_at(server, worker):
    eventually(lambda: listens(worker))
    with ExitStack() as opened:

        def reaches_it():
            opened.callback((connection := Connection(server)).http.close)
            return connection.address in [tuple(each.raddr) for each in worker.net_connections()] and connection

        yield eventually(reaches_it).client(server.operator.token)


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def server(request, tmp_path_factory):
    url = request.getfixturevalue("postgres").create_database() if request.param == "postgres" else ""
    with Deployment(tmp_path_factory.mktemp("workers"), TWO, **ACCOUNT, OS_DATABASE_URL=url) as server:
        server.operator = server.sign_in()
        yield server


@pytest.fixture
def both(server):
    with ExitStack() as opened:
        yield [opened.enter_context(operator_at(server, worker)) for worker in workers_of(server)]


def test_each_worker_sees_the_others_records_definitions_and_secrets(server, both):
    for number, (writer, reader) in enumerate(itertools.permutations(both)):
        name = f"seen{number}"
        assert reader.get(f"/data/{name}").status_code == 404
        fields = {"name": {"type": "text"}}
        for added in ("token", "other"):
            fields[added] = {"type": "secret"}
            ok(writer.put(f"/meta/object/{name}", {"name": name, "sharingModel": "private", "fields": fields}))
            record = ok(reader.post(f"/data/{name}", {"name": added, added: "hush"}), 201)["record"]
            assert read(writer, name, record) == read(reader, name, record) == record


def test_a_session_that_one_worker_ends_is_refused_by_the_other(server, both):
    for ending, other in itertools.permutations(both):
        token = server.sign_in().token
        ending, other = ending._server.client(token), other._server.client(token)
        ok(other.get("/packages"))
        ok(ending.post("/auth/sign-out", {}))
        refused(other.get("/packages"), 401, "UNAUTHENTICATED")


def test_a_write_of_the_second_worker_reaches_watches_flows_and_jobs(server, both):
    _, second = both
    define(server, "cause", {"name": "text"})
    define(server, "effect", {"name": "text"})
    step = a_step("create_record", objectName="effect", fields={"name": "{record.name}"})
    on_change(server, "follows", "cause", "after-create", step)
    pages = server.operator.stub(EventServiceStub).WatchEvents(
        WatchEventsRequest(from_now=True), timeout=PATIENCE_SECONDS
    )
    assert not next(pages).events
    record = ok(second.post("/data/cause", {"name": "a"}), 201)["record"]
    assert next(page for page in pages if page.events).events[0].record_id == record["id"]
    assert eventually(lambda: column(second, "effect")) == ["a"]

    job_id = start_import(second, "effect", named(3))
    eventually(lambda: progress(second, job_id)[1] == 3)
    assert count(second, "effect") == 4


def test_a_rate_limit_counts_the_calls_of_all_workers(both):
    first, second = both
    ok(send(first, shop(operation("find", "GET", "notes", rateLimit=LIMIT))))
    for operator in both:
        ok(operator.get("/apps/shop/notes"))
    for operator in (second, first):
        refused(operator.get("/apps/shop/notes"), 429, "TOO_MANY_REQUESTS")


def test_a_frozen_worker_strands_no_new_connection(server):
    for worker in workers_of(server):
        worker.suspend()
        try:
            eventually(lambda worker=worker: worker.status() == psutil.STATUS_STOPPED)
            with ExitStack() as opened:
                for _ in range(6):
                    opened.callback(Connection(server).http.close)
        finally:
            worker.resume()


def test_a_killed_worker_is_replaced_and_has_lost_no_acknowledged_write(server, both):
    define(server, "kept", {"name": "text"})
    (first, second), (_, victim), acknowledged = both, workers_of(server), []

    def write_until_cut_off():
        with suppress(httpx.TransportError):
            for number in range(1000):
                acknowledged.append(ok(second.post("/data/kept", {"name": str(number)}), 201)["id"])

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write_until_cut_off)
        eventually(lambda: len(acknowledged) >= 10)
        victim.kill()
        writing.result()
    acknowledged.append(ok(first.post("/data/kept", {"name": "meanwhile"}), 201)["id"])
    [successor] = eventually(lambda: [each for each in workers_of(server)[1:] if each != victim])
    with operator_at(server, successor) as operator:
        acknowledged.append(ok(operator.post("/data/kept", {"name": "afterwards"}), 201)["id"])
        assert all(read(operator, "kept", {"id": each}) for each in acknowledged)
    assert "Worker 1 was ended by signal 9" in server.processes["all"].log.read_text()


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
def test_a_successor_waits_for_the_environments_secret_key_while_the_first_serves(server):
    key, log = server.data / "secret.key", server.processes["all"].log
    right = key.read_text()
    key.write_text("another key " * 3)
    workers_of(server)[1].kill()
    eventually(lambda: "Worker 1 ended with status 1" in log.read_text())
    with operator_at(server, workers_of(server)[0]) as operator:
        ok(operator.get("/packages"))
    key.write_text(right)
    eventually(lambda: any(map(listens, workers_of(server)[1:])))


def test_no_worker_outlives_the_command(tmp_path):
    with Deployment(tmp_path, TWO, **ACCOUNT) as server:
        command, server.operator = server.processes["all"], server.sign_in()
        second = tenon("serve", "--data", tmp_path / "other", "--http-port", server.http_port, *TWO)
        assert (second.returncode, "--http-port" in second.stderr) == (1, True)

        first, other = workers_of(server)
        other.suspend()
        first.kill()
        eventually(lambda: has_ended(other))
        command.process.wait()

        command.start()
        server.wait_until_ready()
        for worker in reversed(workers := workers_of(server)):  # as a terminal does
            worker.send_signal(signal.SIGINT)
        assert command.process.wait(PATIENCE_SECONDS) == 0
        assert not workers[1].is_running()
        assert not any(word in command.log.read_text() for word in ("Traceback", "ERROR"))


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks workers.")
def test_a_fork_is_replaced_by_a_new_interpreter_which_ends_with_the_command_too(tmp_path):
    with Deployment(tmp_path, TWO, **ACCOUNT) as server:
        first, fork = workers_of(server)
        assert fork.cmdline() == first.cmdline()
        fork.kill()
        [successor] = eventually(lambda: [each for each in first.children() if each != fork and listens(each)])
        assert "tenon_server.workers" in successor.cmdline()
        successor.suspend()
        first.kill()
        eventually(lambda: has_ended(successor))


def test_a_stop_lets_the_other_workers_answer_what_is_under_way(tmp_path):
    with Deployment(tmp_path, TWO, **ACCOUNT) as server:
        command, server.operator = server.processes["all"], server.sign_in()
        define(server, "late", {"name": "text"})
        _, other = workers_of(server)

        def is_closed():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", server.http_port)) != 0

        with operator_at(server, other) as operator:
            stream = operator.get("/health").extensions["network_stream"]
            head = f"POST /api/v1/data/late HTTP/1.1\r\nHost: tenon\r\nAuthorization: Bearer {operator.token}\r\n"
            stream.write(f"{head}Expect: 100-continue\r\nContent-Length: 2\r\n\r\n".encode())
            assert stream.read(99, PATIENCE_SECONDS).startswith(b"HTTP/1.1 100")
            command.process.terminate()
            eventually(is_closed)
            stream.write(b"{}")
            assert stream.read(99, PATIENCE_SECONDS).startswith(b"HTTP/1.1 201")
        assert command.process.wait(PATIENCE_SECONDS) == 0
        assert not other.is_running()


def test_it_serves_with_its_standard_streams_closed(tmp_path):
    serve = ["serve", "--data", tmp_path, "--http-port", port := free_port(), "--grpc-port", 0, *TWO]
    command = Process(tmp_path / "log", ["-c", 'exec "$@" <&- >&- 2>&-', "sh", TENON, *serve], ACCOUNT, "/bin/sh")
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}/api/v1", trust_env=False) as http:
            eventually(lambda: command.process.poll() is not None or answers_ready(http))
        assert command.process.poll() is None
        assert len(psutil.Process(command.process.pid).children()) == 1
        assert command.stop() == 0
    finally:
        command.kill()


def test_a_start_that_fails_leaves_no_worker(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ports = "--http-port", 0, "--grpc-port", taken.getsockname()[1]
        failed = tenon("serve", "--data", tmp_path, *ports, *TWO)  # which waits for all that hold its output
    assert (failed.returncode, "--grpc-port" in failed.stderr, "Traceback" in failed.stderr) == (1, True, False)


def test_the_number_of_workers_follows_the_cores_unless_it_is_given(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 16)
    for text, cores in (("max 100000\n", 16), ("150000 100000\n", 2), ("20000 100000\n", 1)):
        (quota := tmp_path / "cpu.max").write_text(text)
        assert usable_cores(quota) == cores
    monkeypatch.setattr("tenon_server.workers.count.usable_cores", lambda: 16)
    few = Settings.read({"OS_DATABASE_URL": "postgresql://tenon@127.0.0.1/tenon", "OS_DATABASE_CONNECTIONS": "40"})
    six = Settings.read({"OS_WORKERS": "6"})
    assert [worker_count(None, settings, None) for settings in (Settings.read({}), few, six)] == [4, 2, 6]
    assert (worker_count(3, six, None), worker_count(None, six, "records")) == (3, 1)
    with pytest.raises(BootError, match="--workers"):
        worker_count(2, six, "records")
    with pytest.raises(BootError, match="OS_WORKERS"):
        Settings.read({"OS_WORKERS": "0"})
