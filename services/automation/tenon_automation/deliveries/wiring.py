"""Assembles the outbox, with a carrier for each kind of delivery."""

from functools import partial

import grpc

from tenon_automation.definitions import DefinitionSource
from tenon_automation.deliveries import requests, retention
from tenon_automation.deliveries.credentials import Credentials
from tenon_automation.deliveries.dispatcher import Carrier, Dispatcher
from tenon_automation.deliveries.outbox import Kind
from tenon_automation.deliveries.webhooks import Webhooks
from tenon_automation.leases import LeaseKeeper
from tenon_automation.store import Store
from tenon_automation.suspensions import Suspensions
from tenon_outbound.http import GuardedClient
from tenon_outbound.policy import OutboundPolicy
from tenon_rpc.acting import ActingSigner


class Outbound:
    """All of the service that calls the outside."""

    def __init__(
        self,
        store: Store,
        keeper: LeaseKeeper,
        definitions: DefinitionSource,
        channel: grpc.Channel,
        signer: ActingSigner,
        policy: OutboundPolicy,
        carry_mail: Carrier,
    ) -> None:
        self.client, self.credentials = GuardedClient(policy), Credentials(channel, store.cipher)
        self.webhooks = Webhooks(store, definitions, self.credentials, self.client, channel, signer)
        carriers: dict[Kind, Carrier] = {
            Kind.HTTP: partial(requests.carry, self.client, store.cipher),
            Kind.MAIL: carry_mail,
            Kind.WEBHOOK: self.webhooks.carry_subscribed,
            Kind.DECLARED_WEBHOOK: self.webhooks.carry_declared,
        }
        self.dispatcher = Dispatcher(store, keeper, Suspensions(channel), carriers)
        self.queues = [] if policy.is_off else [self.dispatcher]
        """For the worker. While outgoing calls are off, nothing claims a delivery, so they wait."""
        self.sweep = partial(retention.sweep, store)
