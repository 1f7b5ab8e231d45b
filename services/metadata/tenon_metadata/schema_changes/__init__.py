"""The shape of the record tables. A change runs inside the transaction that stores its definition."""

from tenon_metadata.schema_changes.attempts import in_attempts
from tenon_metadata.schema_changes.changes import change_tables
from tenon_metadata.schema_changes.editor import TableEditor
from tenon_metadata.schema_changes.retirement import Retired, purge, retired
from tenon_metadata.schema_changes.verification import verify
from tenon_metadata.schema_changes.work import ObjectChange, Step, TableOutcome, VersionChange

__all__ = [
    "ObjectChange",
    "Retired",
    "Step",
    "TableEditor",
    "TableOutcome",
    "VersionChange",
    "change_tables",
    "in_attempts",
    "purge",
    "retired",
    "verify",
]
