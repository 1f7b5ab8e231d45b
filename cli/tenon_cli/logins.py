"""Which server a command calls, and as whom. A credential goes only to the server that it was made for."""

import os
from pathlib import Path
from typing import Final

import msgspec
import typer

from tenon_client import Client
from tenon_client.connection import is_loopback
from tenon_model.errors import Reason, TenonError
from tenon_server.folder import DataFolder

DEFAULT_SERVER: Final = "127.0.0.1:50051"


class Login(msgspec.Struct, frozen=True, omit_defaults=True):
    """A server's address, and the credential for it."""

    server: str
    credential: str = ""
    tls: bool | None = None
    ca_file: str | None = None

    def connect(self) -> Client:
        return Client(self.server, self.credential, tls=self.tls, ca_file=self.ca_file)


class Logins(msgspec.Struct):
    """What `tenon login` has stored."""

    current: str | None = None
    servers: list[Login] = []

    @staticmethod
    def path() -> Path:
        return Path(os.environ.get("TENON_CONFIG_DIR") or typer.get_app_dir("tenon")) / "logins.json"

    @classmethod
    def load(cls) -> "Logins":
        try:
            return msgspec.json.decode(cls.path().read_bytes(), type=cls)
        except FileNotFoundError:
            return cls()
        except msgspec.DecodeError:
            raise TenonError(Reason.INVALID_REQUEST, f"{cls.path()} is damaged. Delete it, and log in again.") from None

    def of(self, server: str | None) -> Login | None:
        return next((login for login in self.servers if login.server == (server or self.current)), None)

    def keep(self, login: Login) -> None:
        self.servers = [*(each for each in self.servers if each.server != login.server), login]
        self.current = login.server
        self._save()

    def forget(self, login: Login) -> None:
        self.servers.remove(login)
        self.current = None if self.current == login.server else self.current
        self._save()

    def _save(self) -> None:
        from tenon_cli.source.files import write_file

        self.path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_file(self.path(), msgspec.json.format(msgspec.json.encode(self).decode()), private=True)


def choose(server: str | None) -> Login:
    """The environment's credential, else the stored one, else that of a server which runs from a folder nearby."""
    if token := os.environ.get("TENON_TOKEN"):
        if not server:
            raise TenonError(Reason.INVALID_REQUEST, "TENON_TOKEN is set, so say whose it is: set TENON_SERVER too.")
        return from_environment(server, token)
    if stored := Logins.load().of(server):
        return stored
    if (local := local_login()) and server in (None, local.server):
        return local
    where = f"to {server}. Run `tenon login {server}`" if server else "anywhere. Run `tenon login HOST:PORT`"
    raise TenonError(Reason.UNAUTHENTICATED, f"You are not logged in {where}, or start `tenon serve` in this folder.")


def from_environment(server: str, credential: str = "") -> Login:
    try:
        tls = msgspec.convert(os.environ.get("TENON_TLS") or None, bool | None, strict=False)
    except msgspec.ValidationError:
        raise TenonError(Reason.INVALID_REQUEST, "TENON_TLS must be true or false.") from None
    return Login(server, credential, tls, os.environ.get("TENON_CA_FILE") or None)


def local_login() -> Login | None:
    """Only the user's own folder counts, and only loopback: one in /tmp or in a clone must not redirect a package."""
    for parent in (Path.cwd(), *Path.cwd().parents):
        folder = DataFolder(parent / ".tenon")
        try:
            if folder.address_file.stat().st_uid != os.geteuid():
                continue
            address, token = folder.address_file.read_text().strip(), folder.token_file.read_text()
        except OSError:
            continue
        if is_loopback(address):
            return from_environment(address, token)
    return None
