"""The gateway's HTTP server, on loopback, around small applications."""

import asyncio
import gc
import socket
import threading
import weakref
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from tenon_gateway import wsgi
from tenon_gateway.server import HttpServer
from tenon_gateway.streams import BODY_LIMIT
from tenon_model.admission import context, requesters
from tenon_rpc import loop
from tenon_rpc.tls import PLAIN
from tests.support.processes import eventually


@contextmanager
def serving(work):
    """Gives the server, and a function that connects to it from an address."""

    def app(environ, start_response):
        start_response("100 Continue" if work(environ) == "asks" else "204 No Content", [])
        return []

    def connect(source="127.0.0.1"):
        return held.enter_context(socket.create_connection(listener.getsockname(), 20, (source, 0)))

    server = HttpServer(app, listener := socket.create_server(("127.0.0.1", 0), backlog=512), PLAIN)
    loop.run(server.start())
    with ExitStack() as held:
        held.callback(lambda: loop.run(server.stop(0)))
        yield server, connect


def test_a_thread_that_waits_for_an_upload_is_freed_by_its_answer():
    reads = []

    def refuse_while_another_thread_reads(environ):
        reads.append(threads.submit(environ["wsgi.input"].read, 1))
        eventually(lambda: server._connections()[0][1].waiting_since)

    with ThreadPoolExecutor(1) as threads, serving(refuse_while_another_thread_reads) as (server, connect):
        (client := connect()).sendall(b"POST / HTTP/1.1\r\nContent-Length: 1000000\r\n\r\n")
        assert client.recv(12) == b"HTTP/1.1 204"
        assert isinstance(reads[0].exception(timeout=10), ConnectionError)


def test_a_hang_up_after_a_large_body_is_noticed():
    body, begun, noticed = bytes(100_000), threading.Event(), threading.Event()

    def wait_for_the_hang_up(environ):
        if environ[BODY_LIMIT] is None:
            environ[BODY_LIMIT] = len(body)
            return "asks"
        begun.set()
        eventually(lambda: not context.wanted.get()())
        return noticed.set()

    with serving(wait_for_the_hang_up) as (_, connect):
        (client := connect()).sendall(b"POST / HTTP/1.1\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
        assert begun.wait(20)
        client.close()
        assert noticed.wait(20)


def test_a_connection_that_has_ended_is_freed_without_a_collection(request):
    request.addfinalizer(gc.enable)
    gc.disable()
    with serving(lambda _environ: None) as (server, connect):
        client = connect()
        connection = weakref.ref(eventually(server._connections)[0][1])
        client.close()
        eventually(lambda: connection() is None, 10)


def test_a_request_goes_before_most_of_anothers_many_connections():
    served, stopped, sent = [], threading.Event(), threading.Event()

    async def stop_the_loop():
        stopped.set()
        sent.wait(20)

    with ThreadPoolExecutor(1) as threads, serving(lambda environ: served.append(environ["REMOTE_ADDR"])) as running:
        server, connect = running
        clients = [*(connect("127.0.0.2") for _ in range(200)), connect()]
        eventually(lambda: sum(bool(each.transport) for _, each in server._connections()) == len(clients))
        threads.submit(loop.run, stop_the_loop())
        stopped.wait(20)
        for client in clients:
            client.sendall(b"GET / HTTP/1.1\r\n\r\n")
        sent.set()
        assert {client.recv(12) for client in clients} == {b"HTTP/1.1 204"}
    assert served.index("127.0.0.1") < 120


def test_in_a_crowd_a_senders_few_requests_start_in_one_round_of_the_loop():
    async def rounds_of(count):
        turns, started, rounds = wsgi.WsgiAdapter(None)._starts, [], 0

        async def start():
            await turns.take(requesters.of_member("org_b", "bob"))
            started.append(rounds)

        tasks = [asyncio.create_task(start()) for _ in range(count)]
        while not all(task.done() for task in tasks):
            await asyncio.sleep(0)
            rounds += 1
        return Counter(started)

    assert loop.run(rounds_of(8)) == {0: 8}
    assert max(loop.run(rounds_of(100)).values()) == 8
