"""A throw-away PostgreSQL, run from the machine's own binaries."""

import copy
import itertools
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

# Below the ports that the kernel gives to outgoing connections, which could take one while its server restarts.
# Nor may another pytest worker take one, so each has a share of its own.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_SHARE = range(20_000 + _WORKER, 32_000, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))
_PORTS = itertools.cycle(random.Random().sample(_SHARE, len(_SHARE)))


def free_port():
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port := next(_PORTS)))
            return port


def find_binaries():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = debian[-1] if debian else shutil.which("initdb")
    return Path(initdb).resolve().parent if initdb else None


def _signal(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


class Postgres:
    def __init__(self, binaries, fsync=False, password=None, options="-c max_connections=300"):
        """With the superuser's `password`, every role needs one, and the server is left empty for its own set-up."""
        self._binaries, self._password = binaries, password
        self._options = f"{options} -c fsync={'on' if fsync else 'off'}"
        self.user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        self._folder = Path(tempfile.mkdtemp(prefix="tenon-postgres-"))
        self._numbers = itertools.count(1)
        self.port = free_port()
        if self.user:
            shutil.chown(self._folder, self.user)
        authentication = ["--auth=trust"]
        if password:
            (password_file := self._folder / "password").write_text(password)
            password_file.chmod(0o644)
            authentication = ["--auth=scram-sha-256", f"--pwfile={password_file}"]
        self._run("initdb", "--username=postgres", *authentication, "--encoding=UTF8", "--locale=C", "--no-sync")
        self.start()
        if not password:
            # No superuser, as in production: a superuser is not bound by row-level security.
            self.admin("CREATE ROLE tenon LOGIN")

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -k '' {self._options}"
        self._run("pg_ctl", "start", "--wait", "--log", self._folder / "log", "--options", options)

    def stop(self, mode="immediate"):
        """`immediate` is a crash, after which the next start recovers from the log. `fast` is a clean stop."""
        self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def restart(self, mode="immediate"):
        self.stop(mode)
        self.start()

    @property
    def pid(self):
        return int(self._pid_file.read_text().split()[0])

    @contextmanager
    def frozen(self):
        """The server keeps its connections open, and answers on none."""
        pids = [self.pid]
        try:
            _signal(pids, signal.SIGSTOP)  # first, so that it starts no backend which the list would lack
            pids += [child.pid for child in psutil.Process(self.pid).children()]
            _signal(pids, signal.SIGSTOP)
            yield
        finally:
            _signal(pids, signal.SIGCONT)

    @contextmanager
    def lagging_standby(self):
        """A standby with the server's data as it is now, which receives nothing more."""
        standby = copy.copy(self)
        standby._folder, standby.port = Path(tempfile.mkdtemp(prefix="tenon-postgres-")), free_port()
        try:
            if self.user:
                shutil.chown(standby._folder, self.user)
            source = f"--dbname=postgresql://postgres@127.0.0.1:{self.port}"
            standby._run("pg_basebackup", source, "--checkpoint=fast", "--no-sync", "--no-manifest")
            (standby._folder / "data" / "standby.signal").touch()
            standby.start()
            yield standby
        finally:
            standby.destroy()

    def destroy(self):
        if self._pid_file.exists():
            self.stop()
        shutil.rmtree(self._folder)

    def create_database(self, template="template1", name=None):
        """The URL of a new database, which by default is empty."""
        name = name or f"test_{next(self._numbers)}"
        # Until version 15 that was the only way. The newer one writes the whole database to the log.
        strategy = "STRATEGY file_copy" if int((self._folder / "data" / "PG_VERSION").read_text()) >= 15 else ""
        self.admin(f"CREATE DATABASE {name} OWNER tenon TEMPLATE {template} {strategy}")
        return f"postgresql://tenon@127.0.0.1:{self.port}/{name}"

    def drop_databases(self):
        """Those that were given no name."""
        with self._connect("postgres") as connection:
            for (name,) in connection.execute("SELECT datname FROM pg_database WHERE datname ~ '^test_'").fetchall():
                connection.execute(f"DROP DATABASE {name} WITH (FORCE)")

    def admin(self, statement, database="postgres"):
        """Runs a statement as the superuser, and returns its rows."""
        with self._connect(database) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def _connect(self, database):
        login = {"host": "127.0.0.1", "port": self.port, "user": "postgres", "password": self._password}
        return psycopg.connect(**login, dbname=database, autocommit=True)

    @property
    def _pid_file(self):
        return self._folder / "data" / "postmaster.pid"

    def _run(self, program, *arguments):
        command = [self._binaries / program, "--pgdata", self._folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)
