"""The deliveries of durable `http` nodes, which hold their whole request."""

import msgspec

from tenon_automation.deliveries.dispatcher import Send
from tenon_automation.deliveries.endpoints import Endpoint, sending
from tenon_automation.deliveries.outbox import Delivery, Ending, Status
from tenon_outbound.http import GuardedClient
from tenon_store.cipher import Cipher


class QueuedRequest(msgspec.Struct, frozen=True):
    """The payload of such a delivery."""

    endpoint: Endpoint
    body: str

    def sealed(self, cipher: Cipher) -> str:
        return cipher.seal(msgspec.json.encode(self).decode())


def carry(client: GuardedClient, cipher: Cipher, delivery: Delivery) -> Send | Ending:
    if delivery.payload is None:
        return Ending(Status.CANCELLED, error="Its body was destroyed by a purge.")
    request = msgspec.json.decode(cipher.unseal(delivery.payload), type=QueuedRequest)
    return sending(client, request.endpoint, delivery, request.body.encode())
