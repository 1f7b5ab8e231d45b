"""`tenon admin make-secrets`: the secrets of a split deployment, in one folder for each of its containers."""

import os
import secrets
from pathlib import Path

from tenon_model.errors import BootError
from tenon_rpc.services import DATABASES, SERVICES

_HOLDERS = {
    "service-token": list(SERVICES),
    "secret-key": [name for name, spec in SERVICES.items() if spec.needs_secret_key],
    "acting-secret": ["identity", "automation"],
    "first-password": ["identity"],
    "postgres-password": ["postgres"],
} | {
    f"{database.role}-password": ["postgres", *(name for name, spec in SERVICES.items() if spec.database is database)]
    for database in DATABASES
}


def make_secrets(folder: Path) -> int:
    """Returns how many files it wrote. A secret that any folder already has is copied, and never replaced."""
    written = 0
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if folder.stat().st_mode & 0o077:
            raise BootError(f"Other users can enter {folder}. Name a new folder, or one of mode 700.")
        for name, holders in _HOLDERS.items():
            paths = [folder / holder / name for holder in holders]
            secret = next((path.read_bytes() for path in paths if path.exists()), f"{secrets.token_hex(24)}\n".encode())
            for path in paths:
                if not path.exists():
                    write_secret(path, secret)
                    written += 1
    except OSError as error:
        raise BootError(f"Cannot keep secrets in {error.filename or folder}: {error.strerror}.") from None
    return written


def copies_of_secret_key(file: Path) -> list[Path]:
    """Each service's, that one first. There are none unless it stands among them as `make_secrets` left it."""
    copies = [file.parent.parent / holder / "secret-key" for holder in _HOLDERS["secret-key"]]
    return sorted(copies, key=lambda each: each != file) if file in copies and all(map(Path.exists, copies)) else []


def write_secret(path: Path, secret: bytes, like: Path | None = None) -> None:
    """Whole or not at all, with the owner and mode of `like`.

    Without that, any user of the one container that mounts it may read it: PostgreSQL's is not Tenon's.
    """
    path.parent.mkdir(exist_ok=True)
    (partial := path.with_suffix(".partial")).touch(mode=0o600)
    with partial.open("wb") as file:
        file.write(secret)
        file.flush()
        os.fsync(file.fileno())
    partial.chmod(like.stat().st_mode if like else 0o644)
    if like:
        os.chown(partial, like.stat().st_uid, like.stat().st_gid)
    partial.rename(path)
    listing = os.open(path.parent, os.O_RDONLY)
    os.fsync(listing)
    os.close(listing)
