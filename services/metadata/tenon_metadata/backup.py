"""The environment in a backup: the ledger, the record tables, their catalog, jobs and files."""

from sqlalchemy.engine import Connection

from tenon_metadata.ledger import head, sealing, tables
from tenon_metadata.schema_changes.resealing import reseal_records
from tenon_model.errors import BootError
from tenon_model.jsontext import Document
from tenon_store.backup import records
from tenon_store.backup.parts import MigratedTables, Part
from tenon_store.cipher import Cipher
from tenon_store.database import Database
from tenon_store.events import sequencer
from tenon_store.files import tables as files
from tenon_store.jobs import tables as jobs
from tenon_store.locks import lock
from tenon_store.resealing import declared_columns
from tenon_store.tables.rekeying import rekey_all
from tenon_store.usage.measuring import recount_all


class EnvironmentPart(Part):
    """The ledger and the record tables in a backup."""

    name = "environment"
    schemas = (
        MigratedTables("ledger", head.VERSIONS, tables.schema),
        records.CATALOG,
        MigratedTables(jobs.SERIES, jobs.VERSIONS, jobs.metadata),
        MigratedTables(files.SERIES, files.VERSIONS, files.metadata),
    )
    has_record_tables = True

    def pause(self, tx: Connection) -> None:
        """No table change is then under way, and every grant in the backup names a definition that is in it too."""
        lock(tx, "ledger")

    def facts(self, tx: Connection, cipher: Cipher) -> Document:
        head.require_key(tx, cipher)
        if not head.has_key(tx, cipher):
            raise BootError("The secret key is being rotated. Let `tenon admin rotate-key` finish, or run it again.")
        return {"revision": head.position_in(tx).revision}

    def obstacle(self, tx: Connection, facts: Document, cipher: Cipher) -> str | None:
        return None if head.has_key(tx, cipher) else "holds another secret key than the backup's"

    def reseal(self, database: Database, cipher: Cipher) -> int:
        met = 0
        with database.write() as tx:  # as one, since a write to the ledger moves secrets between its tables
            lock(tx, "ledger")
            for column in declared_columns(tables.schema, cipher.resealed):
                met += column.reseal_within(tx)
            tx.commit()
        return met + super().reseal(database, cipher) + reseal_records(database, cipher)

    def renew(self, tx: Connection, cipher: Cipher) -> None:
        sealing.seal_all(tx, cipher)
        head.renew_epoch(tx)
        sequencer.number_all(tx)
        rekey_all(tx)
        recount_all(tx)
