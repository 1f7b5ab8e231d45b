"""The script against ObjectStack and Tenon, in turns, and then against Tenon's other shapes."""

import itertools
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from bench import apps, script, servers
from bench.servers import Memory, Server
from bench.timing import Timing, measure
from bench.wire import Request
from tenon.metadata.v1.items_pb2 import GetItemRequest, SaveItemRequest
from tenon.metadata.v1.items_pb2_grpc import ItemServiceStub
from tenon.records.v1.queries_pb2 import GetRecordRequest, ListRecordsRequest
from tenon.records.v1.queries_pb2_grpc import QueryServiceStub
from tenon_model import jsontext
from tenon_rpc.channel import Channel
from tenon_rpc.messages import to_json


@dataclass(slots=True)
class Result:
    """What was measured of one server."""

    ready_seconds: float
    at_rest: Memory
    megabytes_after: float = 0.0
    timings: dict[str, Timing] = field(default_factory=dict)


def run_script(*measured: Server) -> list[Result]:
    results = []
    for server in measured:
        starts = []
        for _ in range(3):
            server.stop()
            starts.append(server.start())
        time.sleep(2)
        results.append(Result(statistics.median(starts), server.memory()))
        script.furnish(server)
    for work in script.SCRIPT:
        for server, result in zip(measured, results, strict=True):
            result.timings[work.name] = timing = measure(
                server, work.requests(server), work.most, concurrent=work.concurrent
            )
            print(f"{server.name}: {work.name}: {timing.median:.2f} ms", flush=True)
    for server, result in zip(measured, results, strict=True):
        result.megabytes_after = server.megabytes()
    return results


def run_floor(folder: Path) -> Timing:
    with servers.floor(folder) as server:
        return measure(
            server, itertools.repeat(Request("GET", "/ready", None, lambda answer: "status" in answer)), concurrent=True
        )


def run_grpc(server: Server) -> dict[str, Timing]:
    """On a furnished server. These times include Python's gRPC client."""
    channel, credential = Channel(None, server.grpc_addresses), (("authorization", f"Bearer {server.token}"),)
    items, records = ItemServiceStub(channel.for_stubs()), QueryServiceStub(channel.for_stubs())
    page = ListRecordsRequest(object=script.OBJECT, equal={"shelf": "s0"}, top=50)
    record_id = jsontext.load(records.ListRecords(page, metadata=credential).records.text)[0]["id"]

    def save(number: int) -> bool:
        view = apps.a_view(script.OBJECT, "view0", f"Over gRPC {number}")
        return bool(
            items.SaveItem(
                SaveItemRequest(type="view", name=view["name"], item=to_json(view)), metadata=credential
            ).receipt.commit_id
        )

    calls: dict[str, Callable[[int], bool]] = {
        "Get an object of 20 fields": lambda _: (
            "field_17"
            in items.GetItem(GetItemRequest(type="object", name=script.OBJECT), metadata=credential).item.text
        ),
        "Get a record": lambda _: (
            records.GetRecord(GetRecordRequest(object=script.OBJECT, id=record_id), metadata=credential).id == record_id
        ),
        "List 50 filtered records": lambda _: records.ListRecords(page, metadata=credential).total == 100,
        "Save a view": save,
    }
    timings = {}
    for name, call in calls.items():
        seconds = []
        for number in range(530):
            began, right = time.perf_counter(), call(number)
            seconds.append(time.perf_counter() - began)
            if not right:
                raise RuntimeError(f"{name} was answered wrongly over gRPC.")
        timings[name] = Timing.of(seconds[30:])
    channel.close()
    return timings
