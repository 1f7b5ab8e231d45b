"""`tenon admin rotate-key`. The key's value says how far a rotation has come, so one that was killed goes on."""

import fcntl
import math
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tenon_cli.databases import PARTS, locations_of, opened, secret_key_of
from tenon_cli.deployment_secrets import copies_of_secret_key, write_secret
from tenon_cli.terminal import Terminal
from tenon_metadata.ledger import head
from tenon_model.errors import BootError, counted
from tenon_server.folder import DataFolder
from tenon_server.settings import Settings
from tenon_store.backup.parts import Part
from tenon_store.backup.saving import require_latest
from tenon_store.checkpoints import await_checkpoint
from tenon_store.cipher import Cipher
from tenon_store.database import Database
from tenon_store.keyring import Keyring, Phase


def rotate_key(terminal: Terminal, data: Path, grace: float) -> None:
    """Takes all three steps if it can write the key's files, and otherwise one."""
    files, locations = _key_files(data), locations_of(data)
    if any(isinstance(location, Path) and not location.is_file() for location in locations.values()):
        raise BootError(f"There is no environment in {data}. Give the --data or the OS_DATABASE_URL of the server.")
    with opened(locations) as databases, _only_rotation(files):
        keyring = _furthest([secret_key_of(data), *(file.read_text(encoding="utf-8-sig") for file in files[1:])])
        if not files:
            _show_next(terminal, keyring, _step(databases, keyring, grace, terminal))
            return
        _check(databases, keyring)
        while True:
            if keyring.old:
                retired = files[0].with_name(f"{files[0].name}.{Cipher(keyring.old).key_fingerprint[:8]}")
                write_secret(retired, keyring.before_rotation().dump().encode(), like=files[0])
                _store(files, keyring)
            keyring = _step(databases, keyring, grace, terminal)
            if keyring.phase is Phase.SETTLED:
                break
        _store(files, keyring)
    terminal.answer(
        {"done": True, "keyFile": str(files[0]), "retiredKeyFile": str(retired)},
        f"The new key is in {files[0]}. Copy it somewhere safe, and make a backup.",
    )
    terminal.note(f"Earlier backups open only with the earlier key, which is in {retired}. Move it to your copies.")


def _step(databases: Mapping[Part, Database], keyring: Keyring, grace: float, terminal: Terminal) -> Keyring:
    """Does what is safe once every process has `keyring`, and returns the one that they are to have next."""
    _check(databases, keyring)
    cipher, environment = Cipher(keyring.dump()), databases[PARTS["environment"]]
    if keyring.phase is not Phase.SETTLED:
        head.set_keys(environment, cipher.key_fingerprints)
    if keyring.phase is Phase.SWITCHED:
        with terminal.working("Encrypting with the new key"):
            count = _reseal(databases, cipher, grace)
        terminal.note(f"Encrypted {counted(count, 'value')} with the new key.")
        head.set_keys(environment, [cipher.key_fingerprint])
    return keyring.advanced()


def _reseal(databases: Mapping[Part, Database], cipher: Cipher, grace: float) -> int:
    """Until a pass meets no old value, and began after every write that could still hold one has ended."""
    total, quiet_from = 0, time.monotonic() + grace
    while True:
        began = time.monotonic()
        total += (met := sum(part.reseal(database, cipher) for part, database in databases.items()))
        if not met and began >= quiet_from:
            break
        time.sleep(max(0, quiet_from - time.monotonic()))
    for database in set(databases.values()):
        await_checkpoint(database, math.inf)  # a backup or an export may still read the old values
    return total


def _check(databases: Mapping[Part, Database], keyring: Keyring) -> None:
    for part, database in databases.items():
        with database.write() as tx:
            require_latest(tx, part)
    with databases[PARTS["environment"]].read() as tx:
        head.require_key(tx, Cipher(keyring.dump()))


def _key_files(data: Path) -> list[Path]:
    """Those that all of Tenon's processes read. There are none if it cannot replace them all."""
    settings = Settings.read(os.environ)
    file = settings.secret_key_file if settings.secret_key else DataFolder(data).key_file
    if file is None:
        return []
    is_split = settings.database_url and len(set(locations_of(data).values())) > 1
    files = copies_of_secret_key(file) if is_split else [file]
    return files if all(not each.is_symlink() and os.access(each.parent, os.W_OK) for each in files) else []


@contextmanager
def _only_rotation(files: Sequence[Path]) -> Iterator[None]:
    with ExitStack() as held:
        for file in files[:1]:
            held.callback(os.close, folder := os.open(file.parent, os.O_RDONLY))
            try:
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise BootError("Another `tenon admin rotate-key` is running. Wait for it to end.") from None
        yield


def _furthest(texts: Sequence[str]) -> Keyring:
    """The files differ if a rotation was killed between two of them. Its last step is then taken again."""
    keyrings = [Keyring.parse(text.rstrip("\r\n")) for text in texts]
    return max(keyrings, key=lambda each: (each.old is not None, each.step))


def _store(files: Sequence[Path], keyring: Keyring) -> None:
    for file in files:
        write_secret(file, f"{keyring.dump()}\n".encode(), like=file)


def _show_next(terminal: Terminal, keyring: Keyring, following: Keyring) -> None:
    done = following.phase is Phase.SETTLED
    terminal.answer({"done": done, "secretKey": following.dump()}, following.dump())
    then = "Then make a backup" if done else "Then run this command again, with that key"
    terminal.note(
        f"Step {keyring.phase + 1} of {len(Phase)}. Make that the secret key of every Tenon process, and restart them "
        f"one at a time. {then}. Keep the key that you began with: earlier backups open only with it."
    )
