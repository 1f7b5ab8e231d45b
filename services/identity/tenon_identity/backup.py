"""Identity in a backup."""

from collections.abc import Callable

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_identity import tables
from tenon_identity.audit import log as audit
from tenon_identity.authentication import removal
from tenon_identity.deployment import VERSIONS
from tenon_identity.organizations import handovers
from tenon_identity.revocations import Revocations
from tenon_model.jsontext import Document
from tenon_store.backup.parts import MigratedTables, Part
from tenon_store.cipher import Cipher
from tenon_store.locks import lock


class IdentityPart(Part):
    """Identity's tables in a backup."""

    name = "accounts"
    # A restore must not revive a session that has been ended since.
    schemas = (
        MigratedTables("identity", VERSIONS, tables.schema, transient=(tables.sessions.name, tables.failures.name)),
    )

    def pause(self, tx: Connection) -> None:
        """An organization that is half imported or half erased in another snapshot is then known as such in this."""
        lock(tx, "identity")

    def facts(self, tx: Connection, cipher: Cipher) -> Document:
        return {"posture": tx.scalar(sa.select(tables.environment.c.posture))}

    def obstacle(self, tx: Connection, facts: Document, cipher: Cipher) -> str | None:
        running, saved = self.facts(tx, cipher)["posture"], facts["posture"]
        return None if running == saved else f"has the tenancy posture `{running}`, while the backup has `{saved}`"

    def revocations(self, tx: Connection) -> Callable[[Connection], int]:
        return Revocations(tx).repeat

    def renew(self, tx: Connection, cipher: Cipher) -> None:
        handovers.queue_latest(tx)
        removal.queue_all(tx)
        audit.record(tx, audit.AuditAction.BACKUP_RESTORED, None)
