"""What every write to the environment takes and gives."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from google.protobuf.message import Message

from tenon.metadata.v1.writes_pb2 import WriteOptions
from tenon_client.answers import Answer, read
from tenon_client.connection import with_request_id
from tenon_model.jsontext import Document


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """How to carry out a write to the environment."""

    dry_run: bool = False
    """Give the verdict and the plan of the real write, and keep nothing."""
    if_revision: int | None = None
    """MetadataConflictError unless the environment is still at this revision."""
    force: bool = False
    """Retire values that the change would orphan, revert over later edits, or downgrade."""
    message: str = ""
    with_documents: bool = False
    """Have each change of the plan carry its `before` and `after`."""
    request_id: str | None = None
    """A later call with the same one gives the first answer, and writes nothing. By default a new one."""


def write_options(options: Options | None) -> WriteOptions:
    fields = asdict(options or Options())
    del fields["request_id"]
    return WriteOptions(**fields)


def write(rpc: Callable[..., Any], request: Message, options: Options | None) -> "Receipt":
    return read(Receipt, rpc(request, metadata=with_request_id(options.request_id if options else None)).receipt)


class Change(Answer, frozen=True):
    """What a write does to one item."""

    type: str
    name: str
    package_id: str | None
    action: str
    before: Document | None
    after: Document | None


class StorageStep(Answer, frozen=True):
    """What a write does to a table or a column."""

    object: str
    field: str | None
    action: str
    rows: int


class Remark(Answer, frozen=True):
    """An advisory, or a conflict between an upgrade and a customisation."""

    type: str
    name: str
    path: str
    message: str


class NotRun(Answer, frozen=True):
    """Something that Tenon stores, but does not run."""

    type: str
    name: str
    reason: str


class Plan(Answer, frozen=True):
    """All that a write does, or would do."""

    revision: int
    """The environment's after the call. Pass a dry run's as `if_revision` to land exactly that plan."""
    changes: list[Change]
    storage: list[StorageStep]
    conflicts: list[Remark]
    not_run: list[NotRun]
    rewritten_rows: int = 0
    """The stored rows that it writes anew. Writes to their objects wait meanwhile."""


class Receipt(Answer, frozen=True):
    """The answer to a write: its plan, its advisories and its commit."""

    plan: Plan
    advisories: list[Remark]
    commit_id: str
    """Empty if no commit was made."""
    dry_run: bool
