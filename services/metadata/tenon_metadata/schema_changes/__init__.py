"""The shape of the record tables. Everything here runs inside the caller's transaction."""

from tenon_metadata.schema_changes.changes import change_tables
from tenon_metadata.schema_changes.retirement import Retired, purge, retired
from tenon_metadata.schema_changes.verification import verify
from tenon_metadata.schema_changes.work import ObjectChange, Step, TableOutcome, VersionChange

__all__ = [
    "ObjectChange",
    "Retired",
    "Step",
    "TableOutcome",
    "VersionChange",
    "change_tables",
    "purge",
    "retired",
    "verify",
]
