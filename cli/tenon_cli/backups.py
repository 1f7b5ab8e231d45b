"""`tenon backup` and `tenon restore`: they run on the server, and work on its databases themselves."""

import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import IO

import typer

from tenon_cli.terminal import Terminal
from tenon_identity.deployment import open_operator_session
from tenon_model.errors import BootError, Reason, TenonError, counted
from tenon_rpc.services import AUTOMATION, DATABASES, ENVIRONMENT
from tenon_server.folder import DataFolder
from tenon_server.settings import Settings
from tenon_store.backends.base.errors import Failure
from tenon_store.backup import restoring, saving
from tenon_store.backup.archive import ArchiveManifest, ArchiveReader, End
from tenon_store.backup.parts import Part
from tenon_store.cipher import Cipher
from tenon_store.database import Database

PARTS: dict[str, Part] = {database.name: resolve_name(database.backup_part)() for database in DATABASES}

_STREAM = Path("-")
_OWN_SETTINGS = {each.name: f"OS_{each.role.upper()}_DATABASE_" for each in DATABASES if each is not ENVIRONMENT}


def back_up(terminal: Terminal, file: Path, data: Path, *, replace: bool) -> None:
    if file == _STREAM and (terminal.as_json or sys.stdout.isatty()):
        raise typer.BadParameter("with -, send standard output to a file or a pipe, and leave out --json.")
    if file != _STREAM and file.exists() and not (replace and file.is_file()):
        raise TenonError(Reason.RESOURCE_CONFLICT, f"{file} exists. Name a new file, or add --replace for an old one.")
    locations = _locations(data)
    files = (location for part, location in locations.items() if part.name != AUTOMATION.name)  # 0.1.0 had none
    if any(isinstance(location, Path) and not location.is_file() for location in files):
        raise BootError(f"There is no environment in {data}. Give the --data or the OS_DATABASE_URL of the server.")
    cipher = _cipher(data)
    with terminal.working("Backing up"), _opened(locations) as databases, _written(file) as output:
        manifest, end = saving.back_up(databases, cipher, output)
    _report(terminal, "Backed up", manifest, end, streaming=file == _STREAM)
    terminal.note("A restore needs the secret key, which is not in the backup. Keep a copy of it somewhere else.")


def restore(terminal: Terminal, file: Path, data: Path, *, replace: bool, revive_access: bool) -> None:
    locations, folder = _locations(data), DataFolder(data)
    signed_in_locally = Settings.read(os.environ).operators[0] if folder.address_file.exists() else None
    with terminal.working("Restoring"), _read(file, data) as backup, _opened(locations) as databases:
        databases[PARTS["environment"]].require_ordinary_role()
        kept = restoring.restore(databases, backup, replace=replace, revive_access=revive_access)
        if signed_in_locally and (token := open_operator_session(databases[PARTS["identity"]], signed_in_locally)):
            folder.write(folder.token_file.name, token)  # as the next start would
    _report(terminal, "Restored", backup.manifest, backup.end)
    terminal.note(
        f"All sessions have ended. This environment runs with OS_TENANCY_POSTURE={backup.manifest.facts['posture']}."
    )
    terminal.note(
        f"Kept in force: {counted(kept, 'revocation')} of a password, key, membership or grant since the backup."
        if kept
        else "Passwords, keys, memberships and grants are those of the backup."
    )


def verify(terminal: Terminal, file: Path, data: Path) -> None:
    with terminal.working("Verifying"), _read(file, data) as backup:
        for _ in backup.tables():
            pass
    _report(terminal, "The backup is whole. It holds", backup.manifest, backup.end)


def _report(terminal: Terminal, verb: str, manifest: ArchiveManifest, end: End, *, streaming: bool = False) -> None:
    terminal.answer({"createdAt": manifest.created_at, **manifest.facts, "tables": end.tables, "rows": end.rows})
    (terminal.note if streaming else terminal.say)(
        f"{verb} revision {manifest.facts['revision']} as of {manifest.created_at}: "
        f"{counted(end.rows, 'row')} in {counted(end.tables, 'table')}."
    )


def _cipher(data: Path) -> Cipher:
    """Unlike a start, this never generates a key."""
    folder = DataFolder(data)
    if not (key := Settings.read(os.environ).secret_key or folder.stored_secret_key()):
        raise BootError(f"This needs the environment's secret key. Set OS_SECRET_KEY, or put its secret.key in {data}.")
    return Cipher(key)


def _locations(data: Path) -> dict[Part, str | Path]:
    settings = Settings.read(os.environ)
    own = {name: _own_url(prefix) for name, prefix in _OWN_SETTINGS.items()}
    apart = any(own.values()) or settings.address_of("identity") or settings.address_of("registry")
    if apart and not (all(own.values()) and settings.database_url):
        others = ", ".join(sorted(f"{prefix}URL" for prefix in _OWN_SETTINGS.values()))
        raise BootError(
            f"Separate services need OS_DATABASE_URL for the environment, {others}. "
            "Under compose, the `tools` container has them."
        )
    return {part: own.get(name) or settings.database_url or data / f"{name}.db" for name, part in PARTS.items()}


def _own_url(prefix: str) -> str | None:
    """Read as the service itself reads its OS_DATABASE_URL, with the password and the files."""
    usual = "OS_DATABASE_"
    named = {usual + name.removeprefix(prefix): value for name, value in os.environ.items() if name.startswith(prefix)}
    try:
        return Settings.read(named).database_url
    except BootError as error:
        raise BootError(str(error).replace(usual, prefix)) from None


@contextmanager
def _opened(locations: dict[Part, str | Path]) -> Iterator[dict[Part, Database]]:
    with ExitStack() as opening:
        databases = {
            location: opening.enter_context(closing(Database(_made(location)))) for location in set(locations.values())
        }
        try:
            yield {part: databases[location] for part, location in locations.items()}
        except Exception as error:
            for errors in (database.backend.errors for database in databases.values()):
                if errors.classify(error) is Failure.CORRUPT:
                    raise BootError(
                        f"A SQLite file in the data folder is damaged ({errors.summary(error)}). "
                        "Restore a backup into a new folder."
                    ) from None
            raise


def _made(location: str | Path) -> str | Path:
    return DataFolder(location.parent).file(location.name) if isinstance(location, Path) else location


@contextmanager
def _read(file: Path, data: Path) -> Iterator[ArchiveReader]:
    if file == _STREAM and sys.stdin.isatty():
        raise typer.BadParameter("with -, give the backup on standard input.")
    with sys.stdin.buffer if file == _STREAM else file.open("rb") as stream:
        backup = ArchiveReader(stream, _cipher(data))
        restoring.require_known(backup.manifest, PARTS.values())
        yield backup


@contextmanager
def _written(file: Path) -> Iterator[IO[bytes]]:
    """The file is its owner's alone, and gets its name only once all of it is on the disk."""
    if file == _STREAM:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with ExitStack() as cleaning:
        # By default SIGTERM ends the process at once, which would leave the partial file.
        usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        cleaning.callback(signal.signal, signal.SIGTERM, usual)
        folder = os.open(file.parent, os.O_RDONLY | os.O_DIRECTORY)
        cleaning.callback(os.close, folder)
        descriptor, name = tempfile.mkstemp(".partial", ".tenon-backup-", file.parent)
        cleaning.callback(Path(name).unlink, missing_ok=True)
        with os.fdopen(descriptor, "wb") as output:
            yield output
            output.flush()
            os.fsync(descriptor)
        Path(name).replace(file)
        os.fsync(folder)
