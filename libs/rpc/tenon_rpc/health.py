"""gRPC's health service. The empty name stands for the whole process."""

import threading
from typing import Any, Final

import grpc
import msgspec
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse

from tenon_model import limits
from tenon_model.admission.pools import Pool
from tenon_model.admission.requesters import Requester
from tenon_rpc import bodies, contracts, loop, receiving
from tenon_rpc.classification import source_requester
from tenon_rpc.handlers import refusing
from tenon_rpc.host import Host
from tenon_rpc.receiving import Context, Reads
from tenon_rpc.streams import Signal
from tenon_rpc.transport import accepting

SERVICE_NAME: Final = "grpc.health.v1.Health"
_POLL_SECONDS = 1.0
"""A look asks the database and a peer, which is most of what an idle process does."""


class _Watcher(msgspec.Struct, eq=False):
    name: str
    status: str = ""
    ended: bool = False
    changed: Signal = msgspec.field(default_factory=Signal)


class Health:
    """Answers health checks and watches for one process."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._names = {"": list(host.services)} | {name: [name] for name in host.services}
        for name in host.services:
            self._names |= {descriptor.full_name: [name] for descriptor in contracts.descriptors(name)}
        self._accepting = {accepting(name): name for name in ("", *host.services)}
        self._watchers: set[_Watcher] = set()
        self._places = Pool("health watches", 4 * limits.CONNECTIONS, queue=0)  # every connection of a peer has one
        self._reads = Reads(4, patience=0.5)
        self._closed = threading.Event()
        threading.Thread(target=self._poll, name="health", daemon=True).start()

    def handler(self) -> grpc.GenericRpcHandler:
        handlers: dict[str, Any] = {
            "Check": grpc.stream_unary_rpc_method_handler(refusing(self._check)),
            "Watch": grpc.stream_stream_rpc_method_handler(refusing(self._watch)),
        }
        return grpc.method_handlers_generic_handler(SERVICE_NAME, handlers)

    def publish(self) -> None:
        """Tells each watcher what has changed."""
        watchers = list(self._watchers)
        statuses = {name: self._status(name) for name in {watcher.name for watcher in watchers}}
        for watcher in watchers:
            if watcher.status != statuses[watcher.name] and not watcher.ended:
                watcher.status = statuses[watcher.name]
                watcher.changed.set()

    def close(self) -> bool:
        """Sends the peers elsewhere, and ends every watch. False if there was none."""
        self._closed.set()
        watchers = list(self._watchers)
        self.publish()
        for watcher in watchers:
            watcher.ended = True
            watcher.changed.set()
        return bool(watchers)

    async def _check(self, context: Context) -> bytes:
        if (status := await self._ask(*await self._request(context))) == "SERVICE_UNKNOWN":
            await context.abort(grpc.StatusCode.NOT_FOUND, "This process runs no such service.")
        return _answer(status)

    async def _watch(self, context: Context) -> None:
        receiving.check_stream_metadata(context)
        name, requester = await self._request(context)
        with self._places.take(requester=requester):
            watcher, told = _Watcher(name, await self._ask(name, requester)), ""
            self._watchers.add(watcher)
            if self._closed.is_set():
                watcher.status, watcher.ended = await self._ask(name, requester), True
            try:
                while True:
                    watcher.changed.clear()
                    ended, status = watcher.ended, watcher.status
                    if status != told:
                        await context.write(_answer(told := status))
                    if ended:
                        return
                    await watcher.changed.wait_async(None)
            finally:
                self._watchers.remove(watcher)

    async def _request(self, context: Context) -> tuple[str, Requester]:
        requester = source_requester(receiving.headers_of(context))
        async with self._reads.next(context, requester) as data:
            name = receiving.small_message(HealthCheckRequest, data).service
        return name if name in self._names or name in self._accepting else "?", requester

    async def _ask(self, name: str, requester: Requester) -> str:
        if name not in self._names:
            return self._status(name)
        with await bodies.PROBE_THREADS.take_async(requester=requester):
            return await loop.in_thread(self._status, name)

    def _status(self, name: str) -> str:
        """Asks each time, so that the answer is true now."""
        if name in self._accepting:
            serving = not self._closed.is_set()
        elif name in self._names:
            serving = all(map(self._host.healthy, self._names[name]))
        else:
            return "SERVICE_UNKNOWN"
        return "SERVING" if serving else "NOT_SERVING"

    def _poll(self) -> None:
        while not self._closed.wait(_POLL_SECONDS):
            self.publish()


def _answer(status: str) -> bytes:
    return HealthCheckResponse(status=status).SerializeToString()
