"""Runs and timers in a backup."""

from sqlalchemy.engine import Connection

from tenon_automation import tables
from tenon_automation.store import WRITES
from tenon_store.backup.parts import MigratedTables, Part
from tenon_store.locks import lock


class AutomationPart(Part):
    """The automation tables in a backup."""

    name = "automation"
    schemas = (MigratedTables(tables.SERIES, tables.VERSIONS, tables.metadata),)

    def pause(self, tx: Connection) -> None:
        """No run moves between the snapshots, so together they show what a crash could have left."""
        lock(tx, WRITES)
