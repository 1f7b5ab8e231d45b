"""Password hashes, for accounts and for `password` fields."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from tenon_model.admission.pools import Pool, without_seat

hasher = PasswordHasher()

# Each hash takes 64 MB while it runs.
_RUNNING = Pool("password checks", 2)
_NICENESS = 8
"""At which four threads together get two thirds of what an ordinary thread does."""


def _lower_priority() -> None:
    """A hash runs on four threads, and all other work on one at a time. So strangers could take most of two cores."""
    if sys.platform == "linux":  # elsewhere, the whole process would lose its priority
        os.nice(_NICENESS)


_threads = ThreadPoolExecutor(_RUNNING.capacity, "passwords", _lower_priority)


def hash_password(password: str) -> str:
    with without_seat(), _RUNNING.take():
        return _threads.submit(hasher.hash, password).result()


def verify_password(stored_hash: str, password: str) -> bool:
    with without_seat(), _RUNNING.take():
        try:
            return _threads.submit(hasher.verify, stored_hash, password).result()
        except VerifyMismatchError:
            return False
