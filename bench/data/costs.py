"""Starts a server, and measures the time and the memory that one piece of work takes in it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.support.postgres import Postgres, find_binaries
from tests.support.processes import ACCOUNT, Deployment

_SAMPLE_SECONDS = 0.005


class Cost(NamedTuple):
    """What one piece of work took."""

    work: str
    seconds: float
    megabytes: float
    """By which the resident memory of the server's processes rose, at its highest."""
    target_megabytes: int


@contextmanager
def server(folder: Path, database: str, **settings: str) -> Iterator[Deployment]:
    with ExitStack() as running:
        if database == "postgres":
            running.callback((postgres := Postgres(find_binaries())).destroy)
            settings["OS_DATABASE_URL"] = postgres.create_database()
        yield running.enter_context(Deployment(folder, **ACCOUNT, **settings))


def cost_of(deployment: Deployment, work: str, target_megabytes: int, do: Callable[[], object]) -> Cost:
    process, done = psutil.Process(deployment.processes["all"].process.pid), threading.Event()
    workers = [process, *process.children(recursive=True)]

    def resident() -> int:
        return sum(each.memory_info().rss for each in workers)

    samples = [resident()]

    def watch() -> None:
        while not done.wait(_SAMPLE_SECONDS):
            samples.append(resident())

    threading.Thread(target=watch, daemon=True).start()
    began = time.perf_counter()
    try:
        do()
    finally:
        done.set()
    return Cost(work, time.perf_counter() - began, (max(samples) - samples[0]) / 2**20, target_megabytes)
