"""Stores events. Where writers commit in any order, it leaves their positions to the sequencer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Final

from sqlalchemy.engine import Connection

COLUMNS: Final = {
    **dict.fromkeys(("id", "record_id", "organization_id", "actor_id", "action", "cause", "changes"), "text"),
    **dict.fromkeys(("table_id", "at", "size", "revision"), "bigint"),
    "kept": "boolean",
    **dict.fromkeys(("payer_id", "chain"), "text"),
}
"""Those that a writer gives, with their types."""


class EventAppender(ABC):
    """The insert into the event log, which every record write pays for."""

    @abstractmethod
    def append(self, tx: Connection, rows: Sequence[dict[str, Any]]) -> None:
        """In order, and in one statement. Each row has a value for each of `COLUMNS`, with `changes` in UTF-8."""
