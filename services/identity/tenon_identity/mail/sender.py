"""Sends what the outbox holds. Any replica may take a mail: it leases the row by moving its due time."""

import logging
import threading
from typing import TYPE_CHECKING

import sqlalchemy as sa

from tenon_identity.mail import letters
from tenon_identity.mail.outbox import Kind
from tenon_identity.organizations import states
from tenon_identity.store import Row, changing
from tenon_identity.tables import outbox
from tenon_model import clock
from tenon_model.background import BackgroundWorker
from tenon_outbound.errors import OutboundError
from tenon_store.database import Database

if TYPE_CHECKING:
    from tenon_outbound.mail import Mailer

log = logging.getLogger(__name__)

_POLL_SECONDS = 2
_ATTEMPT_SECONDS = 15
_LEASE = 60_000
_FIRST_WAIT, _LONGEST_WAIT = 2_000, 15 * 60_000
_GIVE_UP_AFTER = 24 * 60 * 60_000


class MailSender(BackgroundWorker):
    """The thread that empties the outbox. It finds other replicas' mail by polling."""

    def __init__(self, database: Database, mailer: "Mailer", site: str, woken: threading.Event) -> None:
        super().__init__("identity-mail", retry_pause=_POLL_SECONDS, stop_patience=_ATTEMPT_SECONDS, woken=woken)
        self._database, self._mailer, self._site = database, mailer, site

    def run_next(self) -> float:
        return 0 if self._send_next() else _POLL_SECONDS

    def _send_next(self) -> bool:
        from tenon_outbound.mail import Mail

        with self._database.read() as tx:
            if tx.execute(_next_due()).first() is None:
                return False
        with changing(self._database) as tx:
            if (queued := tx.execute(_next_due()).first()) is None:
                return False
            tx.execute(_update(queued, due_at=clock.now() + _LEASE, attempts=queued.attempts + 1))
            if (letter := letters.write(tx, queued, self._site)) is None:
                tx.execute(_update(queued, due_at=None, recipient=None))
                return True
        outcome: dict[str, int | None] = {"due_at": None, "recipient": None}
        try:
            self._mailer.send(Mail(queued.id, queued.recipient, *letter), seconds=_ATTEMPT_SECONDS)
        except OutboundError as error:
            if retries := not error.permanent and clock.now() - queued.created_at < _GIVE_UP_AFTER:
                outcome = {"due_at": clock.now() + min(_FIRST_WAIT << queued.attempts, _LONGEST_WAIT)}
            fate = "will be tried again" if retries else "is given up"
            log.warning("The %s mail %s %s. %s", queued.kind, queued.id, fate, error.message)
        with changing(self._database) as tx:
            tx.execute(_update(queued, **outcome).where(outbox.c.attempts == queued.attempts + 1))
        return True


def _next_due() -> sa.Executable:
    """Nobody's password waits behind an organization's invitations. A time too far ahead is a wrong clock's."""
    c, now = outbox.c, clock.now()
    due = outbox.select().where((c.due_at <= now) | (c.due_at > now + 2 * _LONGEST_WAIT))
    due = due.where(c.organization_id.is_(None) | states.is_active(c.organization_id))
    return due.order_by(c.kind == Kind.INVITATION.value, c.due_at).limit(1)


def _update(queued: Row, **values: object) -> sa.Update:
    return outbox.update().where(outbox.c.id == queued.id).values(**values)
