"""The servers under measurement. Each listens on loopback, with its data in a folder of its own."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import psutil

from bench.wire import API_ROOT, Connection, Request
from tenon_rpc.services import SERVICES
from tests.support.postgres import Postgres, find_binaries, free_port

T = TypeVar("T")

PEER = Path(__file__).with_name("peer")
OPERATOR = {"email": "operator@example.com", "password": "only for this benchmark"}
_TENON = str(Path(sys.executable).with_name("tenon"))
_POCKETBASE = Path(sys.executable).with_name("pocketbase")
_PATIENCE_SECONDS = 180
_IDLE_SECONDS, _IDLE_CPU_SECONDS, _SETTLING_SECONDS = 0.15, 0.015, 10


@dataclass(frozen=True, slots=True)
class Command:
    """The command line and the settings of one process."""

    words: Sequence[str]
    settings: Mapping[str, str]
    name: str = "all"


@dataclass(frozen=True, slots=True)
class Memory:
    """The megabytes that all of a server's processes hold."""

    proportional: float
    """A page that several processes share is divided among them, and so counts once."""
    resident: float
    """It counts in each."""


class Server:
    """A server under measurement, with all its processes."""

    def __init__(
        self,
        name: str,
        folder: Path,
        port: int,
        commands: Sequence[Command],
        root: str = API_ROOT,
        ready: str = "/ready",
    ) -> None:
        self.name, self.port, self.token = name, port, ""
        self.root, self._ready = root, ready
        self.grpc_addresses: dict[str, str] = {}
        self.others: list[int] = []
        """The ids of processes that it did not start, but whose time and memory count."""
        self.own_sessions = False
        """Whether `start` gives each command a session. Linux may share the cores among sessions, not processes."""
        self._folder, self._commands = folder, commands
        self._started: list[subprocess.Popen[bytes]] = []
        folder.mkdir(parents=True)

    def start(self) -> float:
        """The seconds until it says that it is ready, which Tenon does once all its workers serve."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("OS_", "OTEL_"))}
        inherited["OS_OUTBOUND"] = "127.0.0.1"
        began = time.perf_counter()
        with (self._folder / "log").open("a") as log:
            self._started = [
                subprocess.Popen(
                    each.words,
                    env=inherited | dict(each.settings),
                    cwd=self._folder,
                    stdout=log,
                    stderr=log,
                    start_new_session=self.own_sessions,
                )
                for each in self._commands
            ]
        while time.perf_counter() - began < _PATIENCE_SECONDS and all(each.poll() is None for each in self._started):
            with suppress(OSError, RuntimeError), Connection(self.port, root=self.root) as connection:
                connection.call(Request("GET", self._ready))
                return time.perf_counter() - began
            time.sleep(0.01)
        raise RuntimeError(f"{self.name} did not start:\n{(self._folder / 'log').read_text()[-3000:]}")

    def settle(self) -> None:
        """Waits until all its processes are idle, for at most ten seconds."""
        deadline = time.monotonic() + _SETTLING_SECONDS
        while time.monotonic() < deadline:
            before = self.cpu_seconds()
            time.sleep(_IDLE_SECONDS)
            if self.cpu_seconds() - before < _IDLE_CPU_SECONDS:
                return

    def stop(self) -> None:
        processes = _with_children(each.pid for each in self._started if each.poll() is None)
        for process in processes:
            with suppress(psutil.NoSuchProcess):  # a worker ends with its parent
                process.terminate()
        for process in psutil.wait_procs(processes, timeout=10)[1]:
            process.kill()

    def connect(self, token: str = "") -> Connection:
        return Connection(self.port, token or self.token, root=self.root)

    def call(self, request: Request) -> object:
        with self.connect() as connection:
            return connection.call(request)

    def enter(self, route: str, **more: str) -> None:
        with self.connect() as connection:
            self.token = connection.call(Request("POST", f"/auth/{route}/email", OPERATOR | more))["token"]

    def cpu_seconds(self) -> float:
        """With that of the children which have ended."""
        return float(sum(sum(times[:4]) for times in self._of_each(psutil.Process.cpu_times)))

    def memory(self) -> Memory:
        sizes = self._of_each(psutil.Process.memory_full_info)
        return Memory(sum(size.pss for size in sizes) / 1e6, sum(size.rss for size in sizes) / 1e6)

    def megabytes(self) -> float:
        return self.memory().proportional

    def threads(self) -> int:
        return sum(self._of_each(psutil.Process.num_threads))

    def memory_sampler(self) -> Callable[[], dict[str, float]]:
        """For each command that it started, the function gives the resident size of its largest process.

        They are listed once, since that reads all of the machine's. So it fails if one ends, even a worker.
        """
        processes = {
            command.name: _with_children([started.pid])
            for command, started in zip(self._commands, self._started, strict=True)
        }

        def sample() -> dict[str, float]:
            with suppress(psutil.NoSuchProcess):
                sizes = {name: [each.memory_info().rss for each in listed] for name, listed in processes.items()}
                if all(map(all, sizes.values())):  # one that has ended holds nothing
                    return {name: max(each) / 1e6 for name, each in sizes.items()}
            raise RuntimeError(f"A process of {self.name} has ended:\n{(self._folder / 'log').read_text()[-3000:]}")

        return sample

    def _of_each(self, read: Callable[[psutil.Process], T]) -> list[T]:
        return _read(read, [*(each.pid for each in self._started), *self.others])


def _read(read: Callable[[psutil.Process], T], pids: Iterable[int]) -> list[T]:
    """Of those processes and all their children."""
    values = []
    for process in _with_children(pids):
        with suppress(psutil.NoSuchProcess):  # PostgreSQL's come and go
            values.append(read(process))
    return values


def _with_children(pids: Iterable[int]) -> list[psutil.Process]:
    return [each for parent in map(psutil.Process, pids) for each in (parent, *parent.children(recursive=True))]


@contextmanager
def _running(server: Server) -> Iterator[Server]:
    try:
        server.start()
        yield server
    finally:
        server.stop()


def _operator_settings() -> dict[str, str]:
    return {"OS_PLATFORM_OWNER_EMAIL": OPERATOR["email"], "OS_PLATFORM_OWNER_PASSWORD": OPERATOR["password"]}


@contextmanager
def tenon(folder: Path, posture: str = "single", **more: str) -> Iterator[Server]:
    port, grpc_port = free_port(), free_port()
    words = [_TENON, "serve", "--http-port", str(port), "--grpc-port", str(grpc_port)]
    settings = _operator_settings() | {"OS_TENANCY_POSTURE": posture} | more
    with _running(Server("Tenon", folder, port, [Command(words, settings)])) as server:
        server.grpc_addresses = dict.fromkeys(SERVICES, f"127.0.0.1:{grpc_port}")
        server.enter("sign-in")
        yield server


@contextmanager
def tenon_on_postgres(folder: Path, posture: str = "single") -> Iterator[Server]:
    """One process, on a PostgreSQL that syncs its commits."""
    postgres = Postgres(find_binaries(), fsync=True)
    try:
        with tenon(folder, posture, OS_DATABASE_URL=postgres.create_database(), OS_SECRET_KEY="k" * 32) as server:
            server.others = [postgres.pid]
            yield server
    finally:
        postgres.destroy()


@contextmanager
def tenon_apart(folder: Path, posture: str = "single") -> Iterator[Server]:
    """A process for each service, on a PostgreSQL that syncs its commits."""
    postgres = Postgres(find_binaries(), fsync=True)
    try:
        port, addresses = free_port(), {name: f"127.0.0.1:{free_port()}" for name in SERVICES}
        peers = {f"OS_{name.upper()}_ADDRESS": address for name, address in addresses.items()}
        urls = {name: postgres.create_database() for name in ("identity", "marketplace", "metadata", "automation")}
        urls["records"] = urls["metadata"]
        shared = peers | _operator_settings() | {"OS_SERVICE_TOKEN": "t" * 32, "OS_SECRET_KEY": "k" * 32}
        shared["OS_ACTING_SECRET"] = "a" * 32
        commands = [Command([_TENON, "serve", "gateway", "--http-port", str(port)], peers, "gateway")] + [
            Command(
                [_TENON, "serve", name, "--grpc-port", address.partition(":")[2]],
                shared | {"OS_DATABASE_URL": urls.get(name, ""), "OS_TENANCY_POSTURE": posture},
                name,
            )
            for name, address in addresses.items()
        ]
        with _running(Server("Tenon apart, on PostgreSQL", folder, port, commands)) as server:
            server.others, server.grpc_addresses = [postgres.pid], addresses
            server.enter("sign-in")
            yield server
    finally:
        postgres.destroy()


@contextmanager
def objectstack(folder: Path, *, artifact: Path | None = None) -> Iterator[Server]:
    port, modules = free_port(), PEER / "node_modules"
    words = [
        str(modules / ".bin" / "node"),
        str(modules / ".bin" / "os"),
        "start",
        "--no-ui",
        "--port",
        str(port),
        "--home",
        str(folder),
        *(["--artifact", str(artifact)] if artifact else []),
    ]
    settings = {
        "NODE_OPTIONS": f"--require {PEER / 'loopback.cjs'}",
        "OS_CLOUD_URL": "off",
        "OS_TELEMETRY_DB": "off",
        "OS_AUTH_SECRET": "a" * 32,
        "OS_SECRET_KEY": "0" * 64,
    }
    with _running(Server("ObjectStack", folder, port, [Command(words, settings)])) as server:
        server.enter("sign-up", name="Operator")  # its first account becomes the administrator
        yield server


@contextmanager
def pocketbase(folder: Path, hooks: str) -> Iterator[Server]:
    """`hooks` is JavaScript. Its token is a superuser's."""
    if not _POCKETBASE.exists():
        raise SystemExit("PocketBase is not installed. `make bench` installs it.")
    port = free_port()
    # It takes a binary in a temporary folder for a developer's, and would then print every statement.
    program = [str(_POCKETBASE), "--dev=false", "--automigrate=false", f"--dir={folder / 'pb_data'}"]
    words = [*program, "serve", f"--http=127.0.0.1:{port}", f"--hooksDir={folder / 'pb_hooks'}", "--hooksWatch=false"]
    server = Server("PocketBase", folder, port, [Command(words, {})], root="/api", ready="/health")
    (folder / "pb_hooks").mkdir()
    (folder / "pb_hooks" / "main.pb.js").write_text(hooks)
    subprocess.run([*program, "superuser", "create", *OPERATOR.values()], cwd=folder, check=True, capture_output=True)
    account = {"identity": OPERATOR["email"], "password": OPERATOR["password"]}
    with _running(server), server.connect() as connection:
        server.token = connection.call(Request("POST", "/collections/_superusers/auth-with-password", account))["token"]
        yield server


@contextmanager
def floor(folder: Path) -> Iterator[Server]:
    port = free_port()
    command = Command([sys.executable, str(Path(__file__).with_name("floor.py")), str(port)], {})
    with _running(Server("Floor", folder, port, [command])) as server:
        yield server
