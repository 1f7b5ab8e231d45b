"""A plain member of B, in a process and a session of their own, so that the load's threads do not delay them."""

import itertools
import multiprocessing
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from multiprocessing.connection import Connection as Pipe

from bench import apps
from bench.wire import Connection, Request

READS_PER_SECOND = 50
READS_PER_WRITE = 10
PATIENCE_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Samples:
    """The seconds from when each request was due until its answer, and the outcomes that were not the right answer."""

    reads: list[float] = field(default_factory=list)
    writes: list[float] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    write_spans: list[tuple[float, float]] = field(default_factory=list)
    """When each write was due and when it was answered, on the monotonic clock, which all processes share."""

    def refusals(self) -> Counter[str]:
        return Counter(self.failures)


@contextmanager
def probing(port: int, token: str, read: list[str], write: str, most_seconds: float) -> Iterator[Callable[[], Samples]]:
    """Gives a function that stops the requests, and waits for those under way."""
    context = multiprocessing.get_context("spawn")
    near, far = context.Pipe()
    process = context.Process(target=_run, args=(far, port, token, read, write, most_seconds), daemon=True)

    def finish() -> Samples:
        near.send(None)
        samples: Samples = near.recv()
        return samples

    process.start()
    far.close()
    try:
        near.recv()
        yield finish
    finally:
        process.kill()
        process.join()
        near.close()


def _run(pipe: Pipe, port: int, token: str, read: list[str], write: str, most_seconds: float) -> None:
    os.setsid()
    samples = Samples()

    def ask(request: Request, due: float, seconds: list[float]) -> None:
        try:
            with Connection(port, token, timeout=max(0.001, due + PATIENCE_SECONDS - time.monotonic())) as connection:
                status, answer = connection.ask(request)
            if status >= 300 or not answer["record"]["name"].startswith("Record"):
                samples.failures.append(f"{request.verb} {status}")
        except (OSError, ValueError, KeyError) as error:
            samples.failures.append(f"{request.verb} {type(error).__name__}")
        seconds.append((now := time.monotonic()) - due)
        if seconds is samples.writes:
            samples.write_spans.append((due, now))

    pipe.send(None)
    began, paths = time.monotonic(), itertools.cycle(read)
    with ThreadPoolExecutor(64) as readers, ThreadPoolExecutor(64) as writers:
        for number in range(int(most_seconds * READS_PER_SECOND)):
            due = began + number / READS_PER_SECOND
            if pipe.poll(max(0, due - time.monotonic())) and number:
                break
            readers.submit(ask, Request("GET", next(paths)), due, samples.reads)
            if number % READS_PER_WRITE == 0:
                writers.submit(ask, Request("POST", write, apps.a_record(number)), due, samples.writes)
    pipe.send(samples)
