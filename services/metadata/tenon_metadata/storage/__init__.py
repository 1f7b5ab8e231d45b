"""The shape of the record tables, and their seed rows. Everything here runs inside the caller's transaction."""

from tenon_metadata.storage.changes import change_tables
from tenon_metadata.storage.retirement import Retired, purge, retired
from tenon_metadata.storage.seed_rows import Seed, SeedReport
from tenon_metadata.storage.seeding import load_seeds
from tenon_metadata.storage.verification import verify
from tenon_metadata.storage.work import ObjectChange, Step, TableOutcome, VersionChange

__all__ = [
    "ObjectChange",
    "Retired",
    "Seed",
    "SeedReport",
    "Step",
    "TableOutcome",
    "VersionChange",
    "change_tables",
    "load_seeds",
    "purge",
    "retired",
    "verify",
]
