"""Builds the services of one process. Nothing else knows whether they run together or apart."""

import logging
import math
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from tenon_model.admission import context
from tenon_model.errors import BootError, Reason, TenonError
from tenon_model.jsontext import Document
from tenon_rpc import restore_fence, server
from tenon_rpc.admission import Admission
from tenon_rpc.channel import Channel
from tenon_rpc.gate import Gate
from tenon_rpc.host import Host
from tenon_rpc.services import DATABASES, ENVIRONMENT, SERVICES, address_variable
from tenon_rpc.workers import Workers
from tenon_server import builders
from tenon_server.connections import pool_sizes
from tenon_server.folder import DataFolder
from tenon_server.settings import Settings
from tenon_store.cipher import Cipher
from tenon_store.writers.group import WorkerGroup

if TYPE_CHECKING:
    from tenon_outbound.mail import Mailer
    from tenon_rpc.telemetry.calls import Telemetry
    from tenon_store.database import Database

log = logging.getLogger(__name__)
T = TypeVar("T")

_DRAIN_SECONDS = 20
_REMIND_SECONDS = 10


class Node:
    """The services of one process: all of them, or in a split deployment the one that `only` names."""

    def __init__(
        self,
        settings: Settings,
        folder: DataFolder,
        only: str | None = None,
        artifacts: Sequence[tuple[str, Document]] = (),
        show_password: Callable[[str, str], None] = lambda _email, _password: None,
        telemetry: "Telemetry | None" = None,
        *,
        inspecting: bool = False,
        listening_url: str = "http://127.0.0.1:3000",
        workers: Workers | None = None,
        group: WorkerGroup | None = None,
    ) -> None:
        """A node that is `inspecting` makes no account, and leaves the posture as it is stored.

        It is one of the command's `workers`. They share its connections to PostgreSQL, or write to SQLite as a `group`.
        """
        self.inspecting, self.workers = inspecting, workers or Workers()
        self._shared_files = {each.name: group.files[n] for n, each in enumerate(DATABASES)} if group else {}
        self.settings, self.folder = settings, folder
        self.public_url = settings.public_url or listening_url
        """Where people reach Tenon, for links."""
        self._only, self.artifacts, self.show_password = only, artifacts, show_password
        self._names = tuple(name for name in SERVICES if only in (None, name))
        self._databases: dict[str, Database] = {}
        self._pool_sizes = (
            pool_sizes(settings.database_connections, self._names, self.workers.count) if settings.database_url else {}
        )
        self._closing = ExitStack()
        self._drained_by = math.inf

        addresses = self._peer_addresses()
        settings.tls.check()
        self.host = Host(telemetry, Admission(self_contained=not (only or settings.database_url)))
        self._token = (settings.service_token or secrets.token_urlsafe(32)) if self._names else ""
        self.peers = Channel(self.host, addresses, self._token, settings.tls)
        self.public = Channel(self.host, addresses, tls=settings.tls)
        """For the gateway, which never holds the service token."""
        self._closing.callback(self.peers.close)
        self._closing.callback(self.public.close)

    def open(self, names: Sequence[str] = ()) -> None:
        """Migrates and builds the process's services, or just those named. They then answer in-process calls."""
        if names := names or self._names:
            services = [_patiently(partial(getattr(builders, name), self)) for name in names]
            for service in services:
                self._closing.callback(service.close)
            self.host.install(Gate(self.peers.for_stubs(), self._token), services)

    def listen(self, address: str) -> int:
        listener = server.listen(self.host, address, self.settings.tls)
        self._closing.callback(lambda: listener.drain(self._drained_by))
        return listener.port

    def start(self) -> None:
        """Finishes what needs the peers, waiting for those that are not up yet."""
        for service in self.host.services.values():
            _patiently(service.start)
        self.host.ready.set()

    def stop(self) -> float:
        """Health turns NOT_SERVING and open streams end. Returns how many seconds the calls under way still have."""
        self.host.stopping.set()
        self._drained_by = min(self._drained_by, time.monotonic() + _DRAIN_SECONDS)
        return self._drained_by - time.monotonic()

    def close(self) -> None:
        self.stop()
        self._closing.close()

    def database(self, name: str) -> "Database":
        from tenon_store.database import CONNECTIONS, Database  # a gateway or a registry does without SQLAlchemy

        url = self.settings.database_url
        if name not in self._databases:
            with ExitStack() as opening:
                tracer = self.host.telemetry.tracer if self.host.telemetry else None
                database = Database(
                    url or self.folder.file(f"{name}.db"),
                    context.effective_deadline,
                    tracer,
                    restore_fence.check,
                    connections=self._pool_sizes.get(name, CONNECTIONS),
                    shared=self._shared_files.get(name),
                )
                opening.callback(database.close)
                if name == ENVIRONMENT.name:
                    database.require_ordinary_role()
                self._closing.push(opening.pop_all())
            self._databases[name] = database
        return self._databases[name]

    def database_of(self, service: str) -> "Database":
        spec = SERVICES[service].database
        assert spec is not None, f"{service} has no database in the table of services"
        return self.database(spec.name)

    def cipher(self) -> Cipher:
        from tenon_store.ledger_head import has_head

        if key := self.settings.secret_key:
            return Cipher(key, self.settings.secret_key_file)
        if not self.folder.stored_secret_key() and has_head(self.database(ENVIRONMENT.name)):
            raise BootError(
                f"This environment was written with a secret key, and {self.folder.path} has no secret.key. "
                "Name the environment's folder with --data, put its secret.key there, or set OS_SECRET_KEY."
            )
        return Cipher(self.folder.secret_key(), self.folder.key_file)

    def mailer(self) -> "Mailer | None":
        if not (self.settings.smtp_url and self.settings.email_from):
            return None
        from tenon_outbound.mail import Mailer

        return Mailer(self.settings.smtp_url, self.settings.email_from)

    def _peer_addresses(self) -> dict[str, str]:
        if self._only is None:
            return {}
        spec = SERVICES.get(self._only)
        addresses = {name: self.settings.address_of(name) for name in (spec.calls if spec else SERVICES)}
        needed = {address_variable(name): address for name, address in addresses.items()}
        if spec:
            needed["OS_SERVICE_TOKEN"] = self.settings.service_token
        if spec and spec.database:
            needed["OS_DATABASE_URL"] = self.settings.database_url
        if spec and spec.needs_secret_key:
            needed["OS_SECRET_KEY"] = self.settings.secret_key
        if self._only == "automation":  # identity could not verify what is signed with a generated one
            needed["OS_ACTING_SECRET"] = "set" if "acting_secret" in self.settings.model_fields_set else None
        if missing := [name for name, value in needed.items() if not value]:
            raise BootError(f"The {self._only} service on its own needs {', '.join(missing)}.")
        return {name: address for name, address in addresses.items() if address}


def _patiently(step: Callable[[], T]) -> T:
    """Services and their databases start in any order."""
    pause, tell_at = 0.05, time.monotonic() + 2
    while True:
        try:
            return step()
        except TenonError as error:
            if error.reason is not Reason.SERVICE_UNAVAILABLE:
                raise
            if time.monotonic() >= tell_at:
                tell_at = time.monotonic() + _REMIND_SECONDS
                log.warning("Waiting to start: %s", error.message)
        time.sleep(pause)
        pause = min(2 * pause, 0.5)
