"""What an import job keeps in its row."""

from collections.abc import Iterable
from typing import Any, Final

import msgspec

from tenon_model import limits
from tenon_records.transfer.imports.options import IgnoredColumn, Outcome
from tenon_store.database import Database
from tenon_store.events.reading import live_objects
from tenon_store.jobs.job import Job

KIND: Final = "import"


class Progress(msgspec.Struct, rename="camel"):
    """A job's `parameters`. They are not encrypted, and hold no cell."""

    object: str
    write_mode: str = "insert"
    dry_run: bool = False
    format: str = ""
    encoding: str = ""
    sheet: str = ""
    ignored: list[IgnoredColumn] = []
    created: int = 0
    updated: int = 0
    skipped: int = 0
    undo_bytes: int = 0
    """Of the values that it has replaced, as far as they were counted."""
    started_at: int | None = None
    reverted_at: int | None = None

    @classmethod
    def of(cls, job: Job) -> "Progress":
        return msgspec.json.decode(job.parameters, type=cls)

    @classmethod
    def current(cls, database: Database, job: Job) -> "Progress":
        """With the name that the job's object has today."""
        progress = cls.of(job)
        with database.read() as tx:
            progress.object = live_objects(tx, [job.table_id or 0]).get(job.table_id or 0, progress.object)
        return progress

    def document(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self))

    def count(self, outcomes: Iterable[Outcome]) -> None:
        for outcome in outcomes:
            self.created += outcome.action == "created"
            self.updated += outcome.action == "updated"
            self.skipped += outcome.action == "skipped"


def keeps_every_outcome(job: Job) -> bool:
    """A larger job keeps only its failures, and so cannot be undone."""
    return job.total <= limits.IMPORT_UNDO_ROWS
