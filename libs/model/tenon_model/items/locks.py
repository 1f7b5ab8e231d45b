"""The lock that a managed package may put on one of its items."""

from typing import Final

from tenon_model.jsontext import Document

NO_LOCK: Final = "none"
BLOCK_OVERLAY: Final = ("no-overlay", "full")
BLOCK_DELETE: Final = ("no-delete", "full")


def lock_of(shipped: Document) -> str:
    protection = shipped.get("protection")
    return str(protection.get("lock") or NO_LOCK) if isinstance(protection, dict) else NO_LOCK
