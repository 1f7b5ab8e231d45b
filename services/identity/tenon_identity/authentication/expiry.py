"""Lifetimes. What has expired is deleted, and a clock that once ran ahead lengthens none."""

from typing import Final

from sqlalchemy.engine import Connection

from tenon_identity.mail import outbox
from tenon_identity.tables import invitations, sessions, sources, tokens
from tenon_model import clock

SESSION_LIFETIME: Final = 7 * 24 * 60 * 60_000
INVITATION_LIFETIME: Final = 48 * 60 * 60_000


def cap(tx: Connection) -> None:
    """Nothing lasts longer than it would if it were made at this instant."""
    now = clock.now()
    tx.execute(tokens.delete().where(tokens.c.expires_at <= now))
    outbox.sweep(tx)
    for table, column, latest in (
        (sessions, "expires_at", now + SESSION_LIFETIME),
        (invitations, "expires_at", now + INVITATION_LIFETIME),
        (sources, "signed_in_at", now),
    ):
        tx.execute(table.update().where(table.c[column] > latest).values({column: latest}))
