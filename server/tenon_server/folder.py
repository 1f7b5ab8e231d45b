"""The `--data` folder: SQLite's files, the generated secret key and the local operator's token."""

import os
import secrets
from pathlib import Path

from tenon_model.errors import BootError


class DataFolder:
    """The folder that `--data` names."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.token_file = path / "operator.token"
        self.address_file = path / "grpc.address"
        self.key_file = path / "secret.key"

    def file(self, name: str) -> Path:
        """Made for its owner alone if it is missing, whatever the folder's own mode."""
        path = self.path / name
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():  # opening and closing a live SQLite file would drop this process's locks on it
                path.touch(mode=0o600)
        except OSError as error:
            raise BootError(f"Cannot write to the data folder {self.path}: {error.strerror}. See --data.") from None
        return path

    def secret_key(self) -> str:
        if key := self.stored_secret_key():
            return key
        key = secrets.token_urlsafe(32)
        self.write(self.key_file.name, key)
        return key

    def stored_secret_key(self) -> str:
        """Empty if there is none."""
        return self.key_file.read_text(encoding="utf-8-sig").strip() if self.key_file.exists() else ""

    def write(self, name: str, text: str) -> None:
        with self.file(name).open("w") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
