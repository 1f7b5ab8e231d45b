"""A job, as its row has it."""

from enum import StrEnum, auto

import msgspec


class State(StrEnum):
    """Where a job is in its life. The last three are final."""

    RECEIVING = auto()
    """Its input is still arriving. Nobody sees it, and nothing runs it."""
    QUEUED = auto()
    RUNNING = auto()
    SUCCEEDED = auto()
    FAILED = auto()
    CANCELLED = auto()


class Job(msgspec.Struct, frozen=True):
    """Work that one user started in one organization, and how far it has come."""

    id: str
    kind: str
    organization_id: str
    user_id: str
    api_key_id: str
    """The key that it was started with, or empty."""
    table_id: int | None
    """The record table whose values its chunks hold, so that a purge finds them."""
    parameters: str
    """JSON, whose form is the kind's own."""
    created_at: int
    field_ids: str | None = None
    """The fields of that table whose values they hold, each id in brackets. None if they may hold any."""
    state: str = State.RECEIVING
    total: int = 0
    succeeded: int = 0
    failed: int = 0
    checkpoint: int = 0
    """Where the next step begins."""
    fencing_token: int = 0
    """Each claim raises it, and only the latest claim's step can commit."""
    attempts: int = 0
    """Claims since a step last committed."""
    due_at: int | None = None
    """When it may be claimed: the end of its lease, or of a pause. None unless it is queued or running."""
    claimed_at: int = 0
    finished_at: int | None = None
    expires_at: int | None = None
    """When it is deleted. None while it is queued or running."""
    error_code: str = ""
    error_message: str = ""
