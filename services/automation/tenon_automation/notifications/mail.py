"""The `email` channel: one delivery for each recipient."""

from typing import TYPE_CHECKING

import msgspec

from tenon_automation.definitions import DefinitionSource
from tenon_automation.deliveries.dispatcher import Send
from tenon_automation.deliveries.outbox import Delivery, Ending, Status
from tenon_automation.members import Directory
from tenon_automation.notifications.subjects import Subject, are_readable
from tenon_automation.record_reads import RecordReader
from tenon_rpc.acting import ActingSigner
from tenon_store.cipher import Cipher

if TYPE_CHECKING:
    from tenon_outbound.mail import Mailer

NO_MAIL = "No mail is sent, since OS_SMTP_URL is not set."


class QueuedMail(msgspec.Struct, frozen=True):
    """The payload of such a delivery."""

    user_id: str
    subject: str
    text: str
    html: str | None
    reply_to: str | None
    subjects: list[Subject]


class MailCarrier:
    """Before each attempt, it finds the recipient's address, and judges whether they may read what the mail quotes."""

    def __init__(
        self,
        mailer: "Mailer | None",
        cipher: Cipher,
        definitions: DefinitionSource,
        directory: Directory,
        reader: RecordReader,
        signer: ActingSigner,
    ) -> None:
        self._mailer, self._cipher, self._definitions = mailer, cipher, definitions
        self._directory, self._reader, self._signer = directory, reader, signer

    def __call__(self, delivery: Delivery) -> Send | Ending:
        if (mailer := self._mailer) is None or delivery.payload is None:
            return Ending(Status.PENDING, error=NO_MAIL)
        from tenon_outbound.mail import Mail

        queued = msgspec.json.decode(self._cipher.unseal(delivery.payload), type=QueuedMail)
        if (member := self._directory.member(delivery.organization_id, queued.user_id)) is None:
            return Ending(Status.DEAD, error="Its recipient has left the organization.")
        credential = self._signer.metadata(delivery.organization_id, user_id=member.user_id)
        if not are_readable(self._reader, self._definitions.current(), credential, [queued.subjects])[0]:
            return Ending(Status.DEAD, error="Its recipient may not read a record or a field that it is about.")

        def send() -> Ending:
            mailer.send(Mail(delivery.id, member.email, queued.subject, queued.text, queued.html, queued.reply_to))
            return Ending(Status.DELIVERED)

        return send
