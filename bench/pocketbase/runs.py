"""Runs the comparison. The servers take turns, so that a change in the machine's load hits both."""

import argparse
import sqlite3
import statistics
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from bench.pocketbase import records, sides, tables, wrk
from bench.pocketbase.sides import Side
from bench.pocketbase.works import WORKS, Work

_CONNECTIONS = (16, 1)
_INSERTS = 1_000


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("beside PocketBase")
    group.add_argument("--row", choices=WORKS, action="append", help="only this row; may be repeated")
    group.add_argument("--connections", type=int, choices=_CONNECTIONS, help="only with so many")
    group.add_argument("--runs", type=int, default=5, help="of each server, for each figure (default: 5)")
    group.add_argument("--seconds", type=int, default=2, help="of a run; half that on one connection (default: 2)")


def compare(folder: Path, options: argparse.Namespace) -> str:
    works = {key: work for key, work in WORKS.items() if key in (options.row or WORKS)}
    counts = [options.connections] if options.connections else _CONNECTIONS
    results: dict[int, dict[str, tables.Turns]] = {connections: {} for connections in counts}
    with sides.both(folder) as both:
        for key, work in works.items():
            for side in both:
                if work.object not in side.ids:
                    side.furnish(work.object)
                wrk.run(side.server, work.requests(side), max(_CONNECTIONS), options.seconds)  # warms each worker
            for connections, rows in results.items():
                seconds = options.seconds * work.length if connections > 1 else max(options.seconds // 2, 1)
                rows[key] = _turns(both, work, connections, options.runs, seconds)
        memory = tables.memory(both)
    parts = [tables.rates(connections, rows) for connections, rows in results.items()]
    if (alone := results.get(1, {})).keys() >= {"get", "create"}:
        parts.append(tables.lone_create(alone["create"], alone["get"], _synced_insert(folder / "inserts.db")))
    return "\n".join([*parts, memory])


def _turns(both: Sequence[Side], work: Work, connections: int, runs: int, seconds: int) -> tables.Turns:
    measured: dict[Side, list[wrk.Run]] = {side: [] for side in both}
    for number in range(runs):
        for side in reversed(both) if number % 2 else both:
            measured[side].append(wrk.run(side.server, work.requests(side), connections, seconds))
    turns = tables.Turns(*measured.values())
    print(f"{work.name}, {connections} at once: {turns.ratio:.2f}x", flush=True)
    return turns


def _synced_insert(file: Path) -> float:
    """The mean milliseconds in which SQLite alone commits one record, with Tenon's journal and syncs."""
    seconds = []
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = FULL")
        database.execute(f"CREATE TABLE records ({', '.join(records.FIELDS)})")
        insert = f"INSERT INTO records VALUES ({', '.join('?' * len(records.FIELDS))})"
        for number in range(2 * _INSERTS):
            values, began = list(records.a_record(number).values()), time.perf_counter()
            database.execute(insert, values)
            seconds.append(time.perf_counter() - began)
    return 1000 * statistics.mean(seconds[_INSERTS:])  # the first ones also lengthen the log
