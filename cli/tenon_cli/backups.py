"""`tenon backup` and `tenon restore`: they run on the server, and work on its databases themselves."""

import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import typer

from tenon_cli.databases import PARTS, locations_of, opened, secret_key_of
from tenon_cli.terminal import Terminal
from tenon_identity.deployment import open_operator_session
from tenon_model.errors import BootError, Reason, TenonError, counted
from tenon_rpc.services import AUTOMATION
from tenon_server.folder import DataFolder
from tenon_server.settings import Settings
from tenon_store.backup import restoring, saving
from tenon_store.backup.archive import ArchiveManifest, ArchiveReader, End
from tenon_store.cipher import Cipher

_STREAM = Path("-")


def back_up(terminal: Terminal, file: Path, data: Path, *, replace: bool) -> None:
    if file == _STREAM and (terminal.as_json or sys.stdout.isatty()):
        raise typer.BadParameter("with -, send standard output to a file or a pipe, and leave out --json.")
    if file != _STREAM and file.exists() and not (replace and file.is_file()):
        raise TenonError(Reason.RESOURCE_CONFLICT, f"{file} exists. Name a new file, or add --replace for an old one.")
    locations = locations_of(data)
    files = (location for part, location in locations.items() if part.name != AUTOMATION.name)  # 0.1.0 had none
    if any(isinstance(location, Path) and not location.is_file() for location in files):
        raise BootError(f"There is no environment in {data}. Give the --data or the OS_DATABASE_URL of the server.")
    cipher = Cipher(secret_key_of(data))
    with terminal.working("Backing up"), opened(locations) as databases, _written(file) as output:
        manifest, end = saving.back_up(databases, cipher, output)
    _report(terminal, "Backed up", manifest, end, streaming=file == _STREAM)
    terminal.note("A restore needs the secret key, which is not in the backup. Keep a copy of it somewhere else.")


def restore(terminal: Terminal, file: Path, data: Path, *, replace: bool, revive_access: bool) -> None:
    locations, folder = locations_of(data), DataFolder(data)
    signed_in_locally = Settings.read(os.environ).operators[0] if folder.address_file.exists() else None
    with terminal.working("Restoring"), _read(file, data) as backup, opened(locations) as databases:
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


@contextmanager
def _read(file: Path, data: Path) -> Iterator[ArchiveReader]:
    if file == _STREAM and sys.stdin.isatty():
        raise typer.BadParameter("with -, give the backup on standard input.")
    with sys.stdin.buffer if file == _STREAM else file.open("rb") as stream:
        backup = ArchiveReader(stream, Cipher(secret_key_of(data)))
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
