"""compose.yaml without Docker: each container's command, with its settings, as a process on loopback.

Only what a container engine provides is replaced. A volume is a folder, a published port is a free one, and a
service's name is the list of its replicas' addresses.
"""

import os
import shlex
import ssl
import subprocess
from contextlib import ExitStack

import httpx
import yaml

from tenon_rpc.channel import Channel
from tenon_rpc.services import SERVICES
from tenon_rpc.tls import PLAIN
from tests.support.image import ROOT
from tests.support.postgres import Postgres, find_binaries, free_port
from tests.support.processes import PATIENCE_SECONDS, Process, answers_ready, clean_environment, eventually
from tests.support.stack import PASSWORD, Server, ok
from tests.support.transports import PerThreadTransport

CONTAINERS = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
SERVING = (*SERVICES, "gateway")


class Compose(Server):
    """`with Compose(folder, program, replicas={"metadata": 2}) as compose:` is `docker compose up --scale metadata=2`.

    `compose.replicas["metadata"][1]` is a `Process`, to `kill`, `stop`, freeze and `start` again on the same port.
    `compose.postgres` is a `Postgres`. `compose.http` calls the first gateway, and `compose.grpc` every replica.
    """

    def __init__(self, folder, program, replicas=(), fsync=False, shell=(), override=(), tls=PLAIN, forked=True):
        """`shell` has the variables that compose.yaml may pass on. `override` adds settings to each of Tenon's
        services, as a compose.override.yaml would. `tls` is for the test's own clients."""
        self._folder, self._program, self._fsync, self._tls = folder, program, fsync, tls
        self._shell, self._override, self._forked = dict(shell), dict(override), forked
        self.ports = {name: [free_port() for _ in range(dict(replicas).get(name, 1))] for name in SERVING}
        self.addresses = {name: ",".join(f"127.0.0.1:{port}" for port in self.ports[name]) for name in SERVICES}
        self.replicas, self._password_changed = {}, False
        self._closing = ExitStack()

    def __enter__(self):
        try:
            self.prepare()
            self.start(*SERVING)
            self.wait_until_ready()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_):
        self.close()

    def prepare(self):
        """Makes the secrets, the databases and the clients, and starts none of Tenon's services."""
        (self._folder / "secrets" / "secrets").mkdir(mode=0o700, parents=True)  # as the image has it
        for name in (*SERVING, "secrets", "postgres", "databases", "tools"):
            self._mount(name)
        made = self.run("secrets", *CONTAINERS["secrets"]["command"])
        assert made.returncode == 0, made.stderr

        password = self.secret("postgres", CONTAINERS["postgres"]["environment"]["POSTGRES_PASSWORD_FILE"])
        options = shlex.join(CONTAINERS["postgres"]["command"][1:])
        self.postgres = Postgres(find_binaries(), self._fsync, password, options)
        self._closing.callback(self.postgres.destroy)
        made = self.make_databases()
        assert made.returncode == 0, made.stderr

        self.gateways = [self._closing.enter_context(self._http(port)) for port in self.ports["gateway"]]
        self.http, self.grpc = self.gateways[0], Channel(None, self.addresses, tls=self._tls)
        self._closing.callback(self.grpc.close)

    def make_databases(self):
        """`docker compose up databases`."""
        container = CONTAINERS["databases"]
        command = [part.replace("$$", "$") for part in (*container["entrypoint"], *container["command"])]
        here = {"PGHOST": "127.0.0.1", "PGPORT": str(self.postgres.port), "PATH": f"{find_binaries()}:{os.defpath}"}
        return subprocess.run(command, env=self.settings("databases") | here, capture_output=True, text=True)

    def start(self, *names):
        """Every replica of these services, at once."""
        for name in names:
            self.replicas[name] = []
            for number in range(len(self.ports[name])):
                log, command = self._folder / f"{name}-{number}.log", CONTAINERS[name]["command"]
                arguments = self._arguments(name, command, number)
                process = Process(log, arguments, self.settings(name), self._program, self._folder / name, self._forked)
                self._closing.callback(process.kill)
                self.replicas[name].append(process)

    def wait_until_ready(self):
        for processes in self.replicas.values():
            for process in processes:
                process.wait_until_ready()
        for gateway in self.gateways:
            eventually(lambda gateway=gateway: answers_ready(gateway))

    def close(self):
        self._closing.close()

    def run(self, name, *arguments, replica=0, **settings):
        """`docker compose exec NAME tenon ARGUMENTS`."""
        return subprocess.run(
            [self._program, *self._arguments(name, arguments, replica)],
            cwd=self._folder / name,
            env=clean_environment(**self.settings(name) | settings),
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )

    def is_healthy(self, name, replica=0):
        """By the container's own health check."""
        kind, program, *arguments = CONTAINERS[name]["healthcheck"]["test"]
        assert (kind, program) == ("CMD", "tenon")
        return self.run(name, *arguments, replica=replica).returncode == 0

    def secret(self, name, path):
        """`docker compose exec NAME cat PATH`."""
        return self._path(name, path).read_text().strip()

    def secrets_of(self, name):
        return {path.name: path.read_text().strip() for path in self._path(name, "/run/secrets").glob("*")}

    def sign_in_as_operator(self):
        email = self._shell.get("OS_PLATFORM_OWNER_EMAIL", "operator@localhost")
        if not self._password_changed:
            first = self.secret("identity", "/run/secrets/first-password")
            change = {"currentPassword": first, "newPassword": PASSWORD}
            ok(self.sign_in(email, first).post("/auth/change-password", change))
            self._password_changed = True
        return self.sign_in(email, PASSWORD)

    def settings(self, name):
        declared = CONTAINERS[name].get("environment", {})
        values = {key: self._shell.get(key) if value is None else value for key, value in declared.items()}
        settings = {key: self._translated(name, value) for key, value in values.items() if value is not None}
        return settings | self._override if name in SERVING else settings

    def _mount(self, name):
        (self._folder / name).mkdir(exist_ok=True)
        for mount in CONTAINERS[name].get("volumes", ()):
            source, target, *_ = mount.split(":")
            if source.startswith("./"):
                source = ROOT / source
            else:
                (source := self._folder / "volumes" / source).mkdir(parents=True, exist_ok=True)
            (link := self._path(name, target)).parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(source)

    def _path(self, name, path):
        return self._folder / name / path.lstrip("/")

    def _translated(self, name, value):
        if value.startswith(("/run/", "/secrets", "/deploy/", "/data")):
            return str(self._path(name, value))
        if "@postgres:5432/" in value:
            return value.replace("@postgres:5432/", f"@127.0.0.1:{self.postgres.port}/")
        host, _, port = value.partition(":")
        if host in SERVICES and port:
            assert port == _port_of(host)
            return self.addresses[host]
        return value

    def _arguments(self, name, arguments, replica):
        own = {"0.0.0.0": "127.0.0.1", _port_of(name): str(self.ports[name][replica])} if name in SERVING else {}
        return [own.get(argument) or self._translated(name, argument) for argument in map(str, arguments)]

    def _http(self, port):
        authority = self._tls.authority
        url = f"{'https' if authority else 'http'}://127.0.0.1:{port}/api/v1"
        verify = ssl.create_default_context(cafile=authority) if authority else False
        return httpx.Client(base_url=url, timeout=PATIENCE_SECONDS, transport=PerThreadTransport(verify))


def _port_of(name):
    """The one inside the container."""
    [published] = CONTAINERS[name]["ports"]
    return published.rpartition(":")[2]
