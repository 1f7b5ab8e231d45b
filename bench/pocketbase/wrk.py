"""One run of wrk against one server."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from bench.servers import Server
from bench.wire import Request

_SCRIPT = Path(__file__).with_name("wrk.lua")


@dataclass(frozen=True, slots=True)
class Run:
    """What one run measured."""

    per_second: float
    cpu: float
    """The server's milliseconds for one request."""


def require() -> None:
    if not shutil.which("wrk"):
        raise SystemExit("The comparison with PocketBase needs wrk on the PATH. On Debian: apt-get install wrk")


def run(server: Server, requests: Sequence[Request], connections: int, seconds: int) -> Run:
    """Checks the content of an answer to each request first. Then one error or refusal fails the run."""
    with server.connect() as connection:
        for request in requests:
            connection.call(request)
    with tempfile.NamedTemporaryFile() as listed:
        for request in requests:
            body = b"" if request.body is None else msgspec.json.encode(request.body)
            listed.write(f"{request.verb}\t{server.root}{request.path}\t".encode() + body + b"\n")
        listed.flush()
        words = ["wrk", "--threads=1", f"--connections={connections}", f"--duration={seconds}", "--timeout=30"]
        words += [f"--header=Authorization: Bearer {server.token}", "--header=Content-Type: application/json"]
        words += [f"--script={_SCRIPT}", f"http://127.0.0.1:{server.port}", "--", listed.name]
        before = server.cpu_seconds()
        printed = subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout
        cpu = server.cpu_seconds() - before
    server.settle()  # wrk hangs up on its last requests, which must not take from the next run
    counts = msgspec.json.decode(printed.splitlines()[-1])
    if counts["refused"] or counts["unanswered"]:
        raise RuntimeError(f"{server.name} did not answer every {requests[0].verb} {requests[0].path}: {counts}")
    if not counts["answers"]:
        raise RuntimeError(f"{server.name} gave no answer in {seconds} s. Use a quiet machine, or raise --seconds.")
    answers = counts["answers"] + connections / 2  # those last ones were half done, which matters to a slow server
    return Run(1e6 * answers / counts["microseconds"], 1000 * cpu / answers)
