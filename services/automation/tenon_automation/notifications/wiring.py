"""Assembles notifications."""

from typing import TYPE_CHECKING

import grpc

from tenon_automation.definitions import DefinitionSource
from tenon_automation.members import Directory
from tenon_automation.notifications.inbox import Inboxes
from tenon_automation.notifications.mail import MailCarrier
from tenon_automation.notifications.node import NotifyNode
from tenon_automation.record_reads import RecordReader
from tenon_automation.store import Store
from tenon_rpc.acting import ActingSigner

if TYPE_CHECKING:
    from tenon_outbound.mail import Mailer


class Notifications:
    """All of the service that tells people something."""

    def __init__(
        self,
        store: Store,
        definitions: DefinitionSource,
        channel: grpc.Channel,
        signer: ActingSigner,
        mailer: "Mailer | None",
        public_url: str,
    ) -> None:
        self.inboxes, self.reader, self.directory = Inboxes(store), RecordReader(channel), Directory(channel)
        self.carrier = MailCarrier(mailer, store.cipher, definitions, self.directory, self.reader, signer)
        site = public_url.rstrip("/") if mailer else None
        self.types = NotifyNode(self.inboxes, self.directory, self.reader, store.cipher, site).types
