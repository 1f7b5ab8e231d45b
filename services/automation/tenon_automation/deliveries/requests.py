"""The deliveries of durable `http` nodes, which hold their whole request."""

import msgspec

from tenon.metadata.v1.ledger_pb2 import PurgedValues
from tenon_automation.deliveries import outbox
from tenon_automation.deliveries.dispatcher import Send
from tenon_automation.deliveries.endpoints import Endpoint, sending
from tenon_automation.deliveries.outbox import Delivery, Ending, Status
from tenon_automation.purge_tags import ANY, table_tag
from tenon_automation.store import Store
from tenon_automation.tables import deliveries
from tenon_outbound.http import GuardedClient
from tenon_store.cipher import Cipher

_PURGED = "Its body was destroyed, since values that its run had read were purged or made secret."


class QueuedRequest(msgspec.Struct, frozen=True):
    """The payload of such a delivery."""

    endpoint: Endpoint
    body: str

    def sealed(self, cipher: Cipher) -> str:
        return cipher.seal(msgspec.json.encode(self).decode())


def carry(client: GuardedClient, cipher: Cipher, delivery: Delivery) -> Send | Ending:
    if delivery.payload is None:
        return Ending(Status.CANCELLED, error=_PURGED)
    request = msgspec.json.decode(cipher.unseal(delivery.payload), type=QueuedRequest)
    return sending(client, request.endpoint, delivery, request.body.encode())


def scrub_requests(store: Store, purge: PurgedValues) -> None:
    """A body does not say which fields it was made from. Call it after the runs are scrubbed, so none adds another."""
    listed = deliveries.c.table_ids
    with store.write(None) as tx:
        outbox.cancel(tx, _PURGED, listed.contains(table_tag(purge.table_id)) | listed.contains(table_tag(ANY)))
