"""Tenon as users run it: the `tenon` command, in processes of its own."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from tenon_rpc.channel import Channel
from tenon_rpc.services import SERVICES
from tests.support.forks import Fork
from tests.support.postgres import free_port
from tests.support.stack import OPERATOR, PASSWORD, Server, no_cookies
from tests.support.transports import PerThreadTransport

TENON = Path(sys.executable).with_name("tenon")
PATIENCE_SECONDS = 60
ACCOUNT = {"OS_PLATFORM_OWNER_EMAIL": OPERATOR, "OS_PLATFORM_OWNER_PASSWORD": PASSWORD}
DEFAULT_WORKERS = {"OS_WORKERS": ""}
"""As users run it. Other tests have one worker, which starts more quickly."""


def clean_environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("OS_", "OTEL_"))}
    return inherited | {"OS_OUTBOUND": "127.0.0.1", "OS_WORKERS": "1"} | settings


def eventually(condition, seconds=PATIENCE_SECONDS):
    """The first true value that `condition` returns."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)
    return value


def answers_ready(http):
    try:
        return http.get("/ready").is_success
    except httpx.TransportError:
        return False


def tenon(*arguments, **settings):
    """Runs a command to its end."""
    command = [TENON, *map(str, arguments)]
    return subprocess.run(
        command, env=clean_environment(**settings), capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )


class Process:
    def __init__(self, log, arguments, settings, program=TENON, cwd=None, forked=False):
        """A `forked` one starts sooner. That is not for a test of the start itself, of workers or of memory."""
        self._forked = forked and sys.platform == "linux"  # on macOS, system libraries do not survive a fork
        self.log, self._command, self.settings, self._cwd = log, [program, *map(str, arguments)], settings, cwd
        self.start()

    def start(self):
        environment = clean_environment(**self.settings)
        with self.log.open("w") as output:
            if self._forked:
                self.process = Fork(self._command, self._cwd, environment, self.log)
            else:
                self.process = subprocess.Popen(
                    self._command, cwd=self._cwd, env=environment, stdout=output, stderr=subprocess.STDOUT
                )

    def wait_until_ready(self):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while " is ready" not in self.log.read_text():
            assert self.process.poll() is None, self.log.read_text()
            assert time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.02)

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE_SECONDS)

    def kill(self):
        self.process.kill()
        self.process.wait()

    @contextmanager
    def frozen(self):
        """The process keeps its connections open, and answers on none."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


class Deployment(Server):
    """`processes` has one under the name `all` or, given `database_urls` by service, one for each service."""

    def __init__(
        self,
        folder,
        arguments=(),
        database_urls=None,
        program=TENON,
        route=lambda address: address,
        forked=False,
        **settings,
    ):
        """`route` gives the address by which the others reach a service."""
        folder.mkdir(exist_ok=True)
        self.data, self.http_port = folder / "data", free_port()
        self.url = f"http://127.0.0.1:{self.http_port}/api/v1"
        common = ["--data", self.data, "--http-port", self.http_port]
        if database_urls is None:
            ports = dict.fromkeys(SERVICES, port := free_port())
            own = ["serve", *common, "--grpc-port", port, *arguments]
            self.processes = {"all": Process(folder / "all.log", own, settings, program, forked=forked)}
        else:
            ports = {name: free_port() for name in SERVICES}
            shared = {f"OS_{name.upper()}_ADDRESS": route(f"127.0.0.1:{port}") for name, port in ports.items()}
            shared = shared | {"OS_ACTING_SECRET": "a" * 32}
            self.settings = shared | {"OS_SERVICE_TOKEN": "t" * 32, "OS_SECRET_KEY": "k" * 32} | settings
            self.settings |= ACCOUNT
            gateway = Process(folder / "gateway.log", ["serve", "gateway", *common], shared, forked=forked)
            self.processes = {"gateway": gateway}
            for name, port in ports.items():
                own = ["serve", name, *common, "--grpc-port", port, *(arguments if name == "metadata" else ())]
                database = {"OS_DATABASE_URL": database_urls.get(name, "")}
                self.processes[name] = Process(folder / f"{name}.log", own, self.settings | database, forked=forked)
        self.addresses = {name: f"127.0.0.1:{port}" for name, port in ports.items()}
        self.http = httpx.Client(
            base_url=self.url, timeout=PATIENCE_SECONDS, transport=PerThreadTransport(), cookies=no_cookies()
        )
        self.grpc = Channel(None, self.addresses)

    def __enter__(self):
        try:
            self.wait_until_ready()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.http.close()
        self.grpc.close()
        for process in self.processes.values():
            process.kill()

    def wait_until_ready(self):
        for process in self.processes.values():
            process.wait_until_ready()
        eventually(lambda: answers_ready(self.http))
