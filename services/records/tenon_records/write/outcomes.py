"""What became of each operation of a write."""

from typing import NamedTuple, TypeAlias

import msgspec

from tenon_model.errors import Reason, TenonError
from tenon_model.jsontext import Document


class Written(NamedTuple):
    """The result of an operation that was applied."""

    object: str
    record: Document
    """As the caller may now read it."""
    dropped: dict[str, str]
    """The fields whose given values were not stored, each with the reason."""
    abridged: bool = False
    """Whether `record` is only the id, because the answer has no room for more."""


class Unwritten(msgspec.Struct, frozen=True):
    """The reason why an operation of a batch was not applied."""

    code: str
    message: str
    details: Document | None = None


Outcome: TypeAlias = Written | Unwritten


def as_refusal(error: TenonError) -> TenonError:
    """The error, if it refuses an operation. An outage or a used-up quota is raised, and ends the whole request."""
    if error.reason.http_status >= 500 or error.reason is Reason.QUOTA_EXCEEDED:
        raise error
    error.__context__ = None  # a batch keeps its refusals, and their frames would keep the rows that they read
    return error.with_traceback(None)
