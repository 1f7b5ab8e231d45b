"""Times `tenon backup` and `tenon restore` at 1,000,000 rows: `python -m tests.backup.benchmark_backup`."""

import os
import random
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tenon_store.backup.records import layouts
from tests.support.backups import Place
from tests.support.items import add_row, lookup
from tests.support.postgres import Postgres, find_binaries
from tests.support.processes import TENON, clean_environment
from tests.support.records import create_many, define
from tests.support.stack import Stack

WRITTEN, COPIES = 10_000, 99

# A process's peak memory includes that of the one that started it, so a small one stands in between.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
cpu = used.ru_utime + used.ru_stime
print(f"{time.perf_counter() - start:.1f} s, {cpu:.1f} s of CPU, {used.ru_maxrss / 1024:.0f} MB")
"""


def fill(place):
    """The first rows go through the API, and SQL copies them under new ids and codes."""
    chance = random.Random(1)
    with closing(Stack(place.folder, **place.settings)) as stack:
        define(stack, "customer", {"name": "text"})
        fields = {"name": "text", "amount": "currency", "paid": "boolean", "due": "date"}
        define(stack, "invoice", fields | {"code": {"type": "text", "unique": True}, "customer": lookup("customer")})
        same = {"customer": add_row(stack.operator, "customer")["id"], "paid": True, "due": "2026-01-31"}
        varied = [
            {"name": chance.randbytes(20).hex(), "code": f"I-{number}", "amount": chance.randrange(10**6) / 100}
            for number in range(WRITTEN)
        ]
        create_many(stack.operator, "invoice", [same | each for each in varied])
        with stack.node.database("environment").write() as tx:
            layout = layouts(tx)[-1]
            columns = ["id", *(column.physical for column in layout.columns.values())]
            unique = ("id", layout.columns["code"].physical)
            copied = ", ".join(f"n || '-' || {name}" if name in unique else name for name in columns)
            tx.exec_driver_sql(
                f"WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {COPIES})"
                f" INSERT INTO {layout.physical} ({', '.join(columns)}) SELECT {copied} FROM copies, {layout.physical}"
            )
            tx.commit()


def measure(label, place, *arguments):
    settings = {name: value for name, value in place.settings.items() if value}
    command = [sys.executable, "-c", MEASURE, TENON, *arguments, "--data", place.folder, "--json"]
    print(f"{label} (load {os.getloadavg()[0]:.1f}): ", end="", flush=True)
    subprocess.run(command, env=clean_environment(**settings), check=True)


def main(folder, postgres):
    source, file = Place(folder / "source"), folder / "backup.tenon"
    server, local = Place(folder / "server", postgres.create_database()), Place(folder / "local")
    fill(source)
    measure("Back up SQLite", source, "backup", file)
    measure("Verify", source, "restore", file, "--verify")
    measure("Restore into PostgreSQL", server, "restore", file)
    measure("Back up PostgreSQL", server, "backup", file, "--replace")
    measure("Restore into SQLite", local, "restore", file)
    sizes = (path.stat().st_size / 1e6 for path in (file, local.folder / "environment.db"))
    print("The backup has {:.0f} MB, and the SQLite file {:.0f} MB.".format(*sizes))
    print(local.run("restore", file, "--verify"), server.run("check"), local.run("check"))


if __name__ == "__main__":
    server = Postgres(find_binaries(), fsync=True)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch), server)
    finally:
        server.destroy()
