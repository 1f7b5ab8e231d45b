"""Runs each load and then all at once, prints the tables, and with --write puts them into docs/performance.md."""

import argparse
import os
import signal
import sys
import tempfile
import traceback
from pathlib import Path

from bench import report, servers
from bench.fairness import tables
from bench.fairness.loads import LOADS
from bench.fairness.runs import Run, run
from bench.fairness.tenants import Sizes, furnish
from tenon_rpc.sockets import raise_descriptor_limit

SHAPES = {
    "sqlite": ("One command, on SQLite", servers.tenon),
    "postgres": ("One command, on PostgreSQL", servers.tenon_on_postgres),
    "apart": ("Apart, on PostgreSQL", servers.tenon_apart),
}


def measure(shape: str, folder: Path, arguments: argparse.Namespace) -> tuple[str, list[Run]]:
    title, start = SHAPES[shape]
    sizes, loads = Sizes(arguments.rows, arguments.batch), [LOADS[name] for name in arguments.load or LOADS]
    planned = [(str(load.__doc__), [load], arguments.seconds) for load in loads if arguments.seconds]
    planned += [("All at once", loads, arguments.together)] if arguments.together else []
    runs = []
    with start(folder, "isolated") as server:
        server.stop()
        server.own_sessions = True  # as each of PostgreSQL's processes has, and not the one of the load's clients
        server.start()
        tenants = furnish(server, sizes)
        for name, chosen, seconds in planned:
            print(f"{title}: {name}", file=sys.stderr, flush=True)
            runs.append(run(tenants, name, chosen, seconds))
    text = f"### {title}\n\n{tables.service(runs, sizes, tenants.batch_seconds)}"
    return text + (f"\n{tables.memory(runs[-1])}" if arguments.together else ""), runs


def interrupt(*_: object) -> None:
    """Only once, so that a second signal does not keep the servers from being stopped."""
    signal.signal(signal.SIGTERM, lambda *_: None)
    raise KeyboardInterrupt


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.fairness", description=__doc__)
    parser.add_argument("--shape", choices=SHAPES, action="append", help="default: all")
    parser.add_argument("--load", choices=LOADS, action="append", help="default: all")
    parser.add_argument("--seconds", type=float, default=10, help="of each load on its own; 0 skips that part")
    parser.add_argument("--together", type=float, default=300, help="seconds of all at once; 0 skips that part")
    parser.add_argument("--rows", type=int, default=100_000, help="that A has")
    parser.add_argument("--batch", type=int, default=10_000, help="records in one of A's batches")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    raise_descriptor_limit()
    signal.signal(signal.SIGTERM, interrupt)
    unproved = []
    for shape in arguments.shape or SHAPES:
        # Beside the checkout, because a temporary folder may be in memory, where a sync costs nothing.
        with tempfile.TemporaryDirectory(prefix=".run-", dir=Path(__file__).parents[1]) as folder:
            text, runs = measure(shape, Path(folder) / "tenon", arguments)
        print(f"\n{text}", flush=True)
        unproved += [f"{what} ({shape})" for each in runs for what in each.unproved]
        if arguments.write:
            report.write(f"fair {shape}", text)
    if unproved:
        print(f"These loads were not shown to have run: {', '.join(unproved)}.", file=sys.stderr)
    return 1 if unproved else 0


if __name__ == "__main__":
    try:
        status = main()
    except (Exception, KeyboardInterrupt):  # noqa: BLE001
        traceback.print_exc()
        status = 1
    os._exit(status)  # the interpreter's own exit can wait for ever on gRPC calls that were abandoned
