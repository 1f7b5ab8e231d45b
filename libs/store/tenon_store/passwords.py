"""Password hashes, for accounts and for `password` fields."""

import threading

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

hasher = PasswordHasher()

# Each hash takes 64 MB while it runs.
_RUNNING = threading.BoundedSemaphore(2)


def hash_password(password: str) -> str:
    with _RUNNING:
        return hasher.hash(password)


def verify_password(stored_hash: str, password: str) -> bool:
    with _RUNNING:
        try:
            return hasher.verify(stored_hash, password)
        except VerifyMismatchError:
            return False
