"""Password hashes, for accounts and for `password` fields."""

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from tenon_model.admission.pools import Pool, without_seat

hasher = PasswordHasher()

# Each hash takes 64 MB while it runs.
_RUNNING = Pool("password checks", 2)


def hash_password(password: str) -> str:
    with without_seat(), _RUNNING.take():
        return hasher.hash(password)


def verify_password(stored_hash: str, password: str) -> bool:
    with without_seat(), _RUNNING.take():
        try:
            return hasher.verify(stored_hash, password)
        except VerifyMismatchError:
            return False
