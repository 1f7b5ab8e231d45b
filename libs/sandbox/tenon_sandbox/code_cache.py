"""Keeps compiled code between processes. It is machine code, so only its owner may be able to have written it."""

import hashlib
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

_DIGEST_BYTES = 32


def read(name: str) -> bytes | None:
    """What `write` kept under the name, if it is whole and its folder is private."""
    with suppress(OSError), _folder() as folder, open(name, "rb", opener=partial(os.open, dir_fd=folder)) as file:
        digest, code = file.read(_DIGEST_BYTES), file.read()
        if hashlib.sha256(code).digest() == digest:
            return code
    return None


def write(name: str, code: bytes) -> None:
    """Keeps nothing where there is no private folder: the next process then compiles for itself."""
    with suppress(OSError), _folder() as folder:
        draft = f"{name}.{secrets.token_hex(8)}"
        with open(draft, "xb", opener=partial(os.open, mode=0o600, dir_fd=folder)) as file:
            file.write(hashlib.sha256(code).digest() + code)
        os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)


@contextmanager
def _folder() -> Iterator[int]:
    path = Path(tempfile.gettempdir(), f"tenon-sandbox-{os.geteuid()}")
    path.mkdir(mode=0o700, exist_ok=True)
    folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        status = os.fstat(folder)
        if status.st_uid != os.geteuid() or status.st_mode & 0o077:
            raise PermissionError(f"{path} is not private")
        yield folder
    finally:
        os.close(folder)
