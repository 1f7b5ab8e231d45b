"""Serves the gateway over HTTP, in this process, and shares its connections among sources."""

import asyncio
import logging
import selectors
import socket
import ssl
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias
from wsgiref.types import WSGIApplication

from tenon_gateway.balancing import Balancer
from tenon_gateway.connection import Connection
from tenon_gateway.wsgi import WsgiAdapter
from tenon_model import limits
from tenon_model.admission import interpreter
from tenon_rpc import loop, sockets
from tenon_rpc.tls import Tls
from tenon_rpc.workers import Workers

log = logging.getLogger(__name__)

_Tasks: TypeAlias = dict[Connection, asyncio.Task[None]]
_SWEEP_SECONDS = 1.0
_ACCEPTS_AT_ONCE = 64


def serve(
    app: WSGIApplication,
    listener: socket.socket,
    tls: Tls,
    while_serving: Callable[[], float],
    *,
    self_contained: bool = False,
    workers: Workers | None = None,
) -> None:
    """Serves until `while_serving` returns the seconds that the requests under way may still take."""
    server, seconds = HttpServer(app, listener, tls, self_contained=self_contained, workers=workers), 0.0
    loop.run(server.start())
    try:
        seconds = while_serving()
    finally:
        loop.run(server.stop(seconds))


class HttpServer:
    """Accepts connections. When they or their buffers run short, the source that holds the most gives way."""

    def __init__(
        self,
        app: WSGIApplication,
        listener: socket.socket,
        tls: Tls,
        *,
        self_contained: bool = False,
        workers: Workers | None = None,
    ) -> None:
        """All the `workers` accept on `listener`."""
        self._balancer = Balancer(workers or Workers())
        self._adapter, self._listener, self._tls = WsgiAdapter(app, self_contained=self_contained), listener, None
        if tls.certificate:
            self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._tls.minimum_version = ssl.TLSVersion.TLSv1_3
            self._tls.load_cert_chain(tls.certificate, tls.key)
            self._tls.set_alpn_protocols(["http/1.1"])
        name, port = listener.getsockname()[:2]
        scheme = "https" if self._tls else "http"
        self._environ = {"SERVER_NAME": name, "SERVER_PORT": str(port), "wsgi.url_scheme": scheme}
        self._limit, self._count = sockets.connection_limit(), 0
        self._sources: dict[str, _Tasks] = {}
        self._unswept_bytes = 0

    async def start(self) -> None:
        self._listener.setblocking(False)
        self._balancer.publish(0)
        self._chores = [asyncio.create_task(self._accept()), asyncio.create_task(self._keep_sweeping())]

    async def stop(self, seconds: float) -> None:
        for chore in self._chores:
            chore.cancel()
        await asyncio.wait(self._chores)
        self._balancer.withdraw()
        self._listener.close()
        self._adapter.stopping, until = True, time.monotonic() + seconds
        while time.monotonic() < until:
            await asyncio.sleep(0.01)
            if all(connection.idle for _, connection in self._connections()):
                break
        for source, connection in self._connections():
            self._drop(source, connection)

    async def _accept(self) -> None:
        with selectors.DefaultSelector() as pending:
            pending.register(self._listener, selectors.EVENT_READ)
            while True:
                await self._until_pending()
                self._balancer.publish(self._count)
                await self._balancer.wait_for_turn(lambda: bool(pending.select(0)))
                try:
                    self._accept_some()
                except OSError as error:
                    log.warning("Cannot accept a connection: %s", error.strerror)
                    await asyncio.sleep(0.1)

    async def _until_pending(self) -> None:
        events, readable = asyncio.get_running_loop(), asyncio.Event()
        events.add_reader(self._listener.fileno(), readable.set)
        try:
            await readable.wait()
        finally:
            events.remove_reader(self._listener.fileno())

    def _accept_some(self) -> None:
        """One in each round of a busy loop would leave the last waiting long."""
        with suppress(BlockingIOError):
            for _ in range(_ACCEPTS_AT_ONCE):
                if not self._balancer.is_next():
                    return
                self._admit(*self._listener.accept())

    def _admit(self, accepted: socket.socket, peer: tuple[Any, ...]) -> None:
        if not self._make_room(source := sockets.source_of(peer[0])):
            accepted.close()
            return
        interpreter.expect_a_call()
        connection = Connection(self._environ | {"REMOTE_ADDR": peer[0]}, self._received)
        task = asyncio.create_task(self._serve(source, connection, accepted))
        self._sources.setdefault(source, {})[connection] = task
        self._count += 1
        self._balancer.publish(self._count)

    async def _serve(self, source: str, connection: Connection, accepted: socket.socket) -> None:
        try:
            await asyncio.get_running_loop().connect_accepted_socket(lambda: connection, accepted, ssl=self._tls)
            await connection.serve(self._adapter.answer)
        except OSError:  # the client has gone, was too slow, or speaks no TLS
            pass
        except Exception:
            log.exception("An HTTP connection failed")
        finally:
            self._drop(source, connection)

    def _make_room(self, source: str) -> bool:
        if len(self._sources.get(source, ())) < self._limit // 2:
            if self._count < self._limit:
                return True
            source = max(self._sources, key=lambda each: len(self._sources[each]))
        waiting = [each for each in self._sources[source] if each.waiting_since]
        # Several go at once, so that a flood does not pay for this search with each connection.
        for connection in sorted(waiting, key=lambda each: each.waiting_since or 0)[: 1 + len(waiting) // 16]:
            self._drop(source, connection)
        return bool(waiting)

    def _drop(self, source: str, connection: Connection) -> None:
        if (task := self._sources.get(source, {}).pop(connection, None)) is None:
            return
        self._count -= 1
        self._balancer.publish(self._count)
        if not self._sources[source]:
            del self._sources[source]
        if connection.transport:
            connection.transport.abort()
        else:
            task.cancel()  # in the handshake

    def _received(self, size: int) -> None:
        self._unswept_bytes += size
        if self._unswept_bytes > limits.CONNECTION_BUFFER_BYTES // 4:
            self._sweep()

    async def _keep_sweeping(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            self._balancer.publish(self._count)
            self._sweep()

    def _sweep(self) -> None:
        """Drops connections that bring no request, and slow ones while they keep too much in memory."""
        now, self._unswept_bytes = time.monotonic(), 0
        slow, by_source = [], Counter[str]()
        for source, connection in self._connections():
            waited = now - (connection.waiting_since or now)
            if connection.idle and waited > limits.ARRIVAL_SECONDS:
                self._drop(source, connection)
            elif waited > (_SWEEP_SECONDS if connection.unsent else 0) and (held := connection.held_bytes):
                slow.append((source, held, waited, connection))
                by_source[source] += held
        excess = by_source.total() - limits.CONNECTION_BUFFER_BYTES
        if excess > 0:
            for source, held, _, connection in sorted(slow, key=lambda each: (-by_source[each[0]], -each[2])):
                self._drop(source, connection)
                if (excess := excess - held) <= 0:
                    break

    def _connections(self) -> list[tuple[str, Connection]]:
        return [(source, connection) for source, tasks in self._sources.items() for connection in tasks]
