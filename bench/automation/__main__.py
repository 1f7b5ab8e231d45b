"""`make bench-automation`: prints a table of what flow runs cost, on each database."""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from bench import servers
from bench.servers import Server
from bench.wire import Request
from tests.support.flows import NOTE, create, flow, node, wait

_CONNECTIONS = 4
_STEPS = (
    node("name", "assignment", assignments={"title": "Run {$runId}"}),
    node("check", "decision", conditions=[{"label": "named", "expression": "title != ''"}]),
    create("add", "{title}"),
)
_ON_SIGNAL = {"objectName": "signal", "triggerType": "record-after-create"}


def measure(server: Server, runs: int, waiting: int, idle_seconds: float) -> Iterator[tuple[str, str]]:
    triggered = flow("triggered", *_STEPS)
    triggered["nodes"][0]["config"] = _ON_SIGNAL
    for name in ("note", "signal"):
        server.call(Request("PUT", f"/meta/object/{name}", NOTE | {"name": name}))
    for document in flow("manual", *_STEPS), triggered, flow("waiting", wait("hold", "P1D")):
        server.call(Request("POST", "/automation", document))

    _start(server, "manual", "completed", 200)
    yield (
        "Three-step runs a second, started by a call",
        _rate(runs, lambda: _start(server, "manual", "completed", runs)),
    )
    yield "Three-step runs a second, started by a record", _rate(runs, lambda: _set_off(server, runs, 200 + 2 * runs))

    _start(server, "waiting", "paused", 200)
    megabytes, threads = server.megabytes(), server.threads()
    _start(server, "waiting", "paused", waiting)
    yield f"Memory added by {waiting:,} waiting runs", f"{server.megabytes() - megabytes:.1f} MB"
    yield "Threads added by them", str(server.threads() - threads)

    time.sleep(idle_seconds)  # the upkeep that follows those runs is no idle work
    before = server.cpu_seconds()
    time.sleep(idle_seconds)
    yield "Processor time while they wait", f"{100 * (server.cpu_seconds() - before) / idle_seconds:.2f}%"


def _start(server: Server, name: str, status: str, count: int) -> None:
    request = Request("POST", f"/automation/{name}/trigger", {}, lambda answer: answer["status"] == status)

    def call_repeatedly(share: int) -> None:
        with server.connect() as connection:
            for _ in range(share, count, _CONNECTIONS):
                connection.call(request)

    with ThreadPoolExecutor(_CONNECTIONS) as pool:
        list(pool.map(call_repeatedly, range(_CONNECTIONS)))


def _set_off(server: Server, count: int, total: int) -> None:
    """Until the runs have made the notes come to `total`."""
    give_up = time.monotonic() + 60 + count / 10
    with server.connect() as connection:
        connection.call(Request("POST", "/data/signal/createMany", [{"name": "go"}] * count))
        while (found := connection.call(Request("GET", "/data/note?top=0"))["total"]) != total:
            if found > total or time.monotonic() > give_up:
                raise RuntimeError(f"The runs made {found} notes, and not {total}.")
            time.sleep(0.1)


def _rate(count: int, work: Callable[[], None]) -> str:
    began = time.perf_counter()
    work()
    return f"{count / (time.perf_counter() - began):,.0f}"


def main() -> None:
    starts = {"sqlite": servers.tenon, "postgres": servers.tenon_on_postgres}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=starts, action="append")
    parser.add_argument("--runs", type=int, default=3_000)
    parser.add_argument("--waiting", type=int, default=100_000)
    parser.add_argument("--idle-seconds", type=float, default=35)
    options = parser.parse_args()
    print(f"On {psutil.cpu_count()} cores. PostgreSQL's own processes count too.")
    for name in options.database or starts:
        print(f"\n| Measure | {name} |\n| --- | ---: |")
        with tempfile.TemporaryDirectory() as folder, starts[name](Path(folder, name)) as server:
            for label, value in measure(server, options.runs, options.waiting, options.idle_seconds):
                print(f"| {label} | {value} |", flush=True)


if __name__ == "__main__":
    main()
