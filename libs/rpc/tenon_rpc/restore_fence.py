"""Keeps a call on one side of a restore.

A restore gives all the databases one new stamp. A call is held to the first stamp that it meets, which is identity's
unless the caller is anonymous, and so are the calls that it makes in turn.
"""

from contextvars import ContextVar

from tenon_model.errors import Reason, TenonError
from tenon_rpc.headers import STAMP, Headers

current: ContextVar[dict[str, str] | None] = ContextVar("stamp", default=None)
"""What the call that this thread is serving has met, as the metadata that passes it on. None outside a call."""


def inherited(headers: Headers) -> dict[str, str]:
    """For a call that begins. A stamp that a stranger sends can only have their own call refused."""
    if (seen := current.get()) is not None:
        return seen
    return {STAMP: headers[STAMP]} if STAMP in headers else {}


def check(stamp: str) -> None:
    if (seen := current.get()) is not None and seen.setdefault(STAMP, stamp) != stamp:
        raise TenonError(
            Reason.SERVICE_UNAVAILABLE,
            "A backup was restored during this call. Call again. If this lasts, the databases are not from one "
            "restore. The operator must run it again or, to keep the data as it is, make a backup and restore that.",
        )


def seen() -> dict[str, str]:
    return current.get() or {}
