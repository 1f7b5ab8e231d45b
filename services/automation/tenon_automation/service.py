"""Assembles the automation service."""

from functools import partial
from typing import TYPE_CHECKING

import grpc
import sqlalchemy as sa

from tenon.metadata.v1.ledger_pb2 import CheckKeyRequest
from tenon.metadata.v1.ledger_pb2_grpc import LedgerServiceStub
from tenon_automation import tables
from tenon_automation.approvals.wiring import Approvals
from tenon_automation.definitions import DefinitionSource
from tenon_automation.deliveries.requests import scrub_requests
from tenon_automation.deliveries.wiring import Outbound
from tenon_automation.flows.access import ValueAccess
from tenon_automation.flows.engine import Engine, Traced
from tenon_automation.flows.execution import WAIT_TIMER
from tenon_automation.flows.nodes import logic, pauses, regions
from tenon_automation.flows.nodes.http import HttpNode
from tenon_automation.flows.nodes.records import RecordNodes
from tenon_automation.flows.nodes.scripts import ScriptNodes
from tenon_automation.flows.scrubbing import scrub_runs
from tenon_automation.leases import LeaseKeeper
from tenon_automation.notifications.wiring import Notifications
from tenon_automation.purges import PurgeFollower
from tenon_automation.servicers.actions import FlowActionServicer
from tenon_automation.servicers.approvals import ApprovalServicer
from tenon_automation.servicers.deliveries import DeliveryServicer
from tenon_automation.servicers.endpoints import EndpointServicer
from tenon_automation.servicers.erasure import AutomationErasureServicer
from tenon_automation.servicers.inbound_hooks import InboundHookServicer
from tenon_automation.servicers.mentions import MentionServicer
from tenon_automation.servicers.notifications import NotificationServicer
from tenon_automation.servicers.runs import RunServicer
from tenon_automation.servicers.schedules import ScheduleServicer
from tenon_automation.servicers.starting import FlowStarts
from tenon_automation.servicers.webhooks import WebhookServicer
from tenon_automation.stamps import adopt_stamp
from tenon_automation.store import Store
from tenon_automation.suspensions import Suspensions
from tenon_automation.timers import TimerQueue
from tenon_automation.triggers.follower import EventFollower, Untraced
from tenon_automation.triggers.record_flows import RecordFlows
from tenon_automation.triggers.schedules import SCHEDULE_TIMER, TICK_TIMER, Scheduler
from tenon_automation.triggers.sweeps import SWEEP_TIMER, Sweeps
from tenon_automation.worker import Worker
from tenon_model.errors import BootError
from tenon_outbound.policy import OutboundPolicy
from tenon_rpc.acting import ActingSigner
from tenon_rpc.host import Service
from tenon_rpc.workers import Topic, Workers
from tenon_store.cipher import Cipher
from tenon_store.database import Database
from tenon_store.migrations import migrate
from tenon_store.queries import Query

if TYPE_CHECKING:
    from tenon_outbound.mail import Mailer

_SWEEP_SECONDS = 30
_PURGE_SECONDS = 5
_PING = Query(sa.select(sa.literal_column("1")))


def build(
    database: Database,
    channel: grpc.Channel,
    cipher: Cipher,
    signer: ActingSigner,
    policy: OutboundPolicy,
    traced: Traced,
    untraced: Untraced,
    mailer: "Mailer | None",
    public_url: str,
    workers: Workers,
) -> Service:
    if workers.is_first:
        database.require_ordinary_role()
        migrate(database, tables.SERIES, tables.VERSIONS)
    store, definitions = Store(database, cipher, workers.event(Topic.AUTOMATION)), DefinitionSource(channel)
    keeper = LeaseKeeper(store)
    timers = TimerQueue(store, keeper)
    notifications = Notifications(store, definitions, channel, signer, mailer, public_url)
    outbound = Outbound(store, keeper, definitions, channel, signer, policy, notifications.carrier)
    engine = Engine(store, definitions, keeper, channel, signer, traced)
    engine.types |= logic.TYPES | regions.TYPES | pauses.TYPES | RecordNodes(channel).types
    engine.types |= HttpNode(outbound.client, outbound.credentials, cipher).types
    engine.types |= ScriptNodes(channel).types | notifications.types
    timers.register(WAIT_TIMER, engine.wake)
    sweeps = Sweeps(engine, channel, signer)
    scheduler = Scheduler(engine, sweeps, channel)
    timers.register(SCHEDULE_TIMER, scheduler.fan_out)
    timers.register(TICK_TIMER, scheduler.tick)
    timers.register(SWEEP_TIMER, sweeps.take_page)
    approvals = Approvals(engine, timers, notifications.inboxes, channel, signer)
    values = ValueAccess(channel)
    starts = FlowStarts(engine, values)
    worker = Worker(store, keeper, Suspensions(channel), [engine, timers, *outbound.queues] if workers.is_first else [])
    follower = EventFollower(store, definitions, channel, signer, untraced)
    follower.add(RecordFlows(engine, channel, signer))
    follower.add(outbound.webhooks)
    follower.add(approvals.upkeep)
    purges = PurgeFollower(store, channel)
    purges.add(partial(scrub_runs, engine))
    purges.add(partial(scrub_requests, store))
    purges.add(notifications.inboxes.scrub)
    purges.add(approvals.upkeep.scrub)
    for sweep in (engine.retention.sweep, notifications.inboxes.sweep, approvals.upkeep.sweep):
        worker.every(_SWEEP_SECONDS, sweep)  # each looks only where its own process has written
    if workers.is_first:
        worker.every(60, outbound.sweep)
        worker.every(_PURGE_SECONDS, purges.catch_up)
    servicers: dict[str, object] = {
        "RunService": RunServicer(engine, starts, values, approvals.holds.release_for),
        "FlowActionService": FlowActionServicer(starts, channel),
        "ScheduleService": ScheduleServicer(engine, starts, sweeps),
        "InboundHookService": InboundHookServicer(engine, outbound.credentials, channel, workers),
        "EndpointService": EndpointServicer(definitions, starts, channel, workers),
        "WebhookService": WebhookServicer(store, outbound.webhooks, outbound.client),
        "ApprovalService": ApprovalServicer(engine, approvals),
        "MentionService": MentionServicer(store, notifications.inboxes, definitions),
        "NotificationService": NotificationServicer(notifications, definitions),
        "AutomationErasureService": AutomationErasureServicer(store),
        "DeliveryService": DeliveryServicer(store),
    }

    def start() -> None:
        if not LedgerServiceStub(channel).CheckKey(CheckKeyRequest(fingerprint=cipher.key_fingerprint)).matches:
            raise BootError(
                "The automation service has another secret key than this environment was written with, so the runs "
                "that it stored could not be read. Give it the metadata service's OS_SECRET_KEY."
            )
        if workers.is_first:
            adopt_stamp(store, channel)
        for each in (follower, worker, scheduler) if workers.is_first else (worker,):
            each.start()

    def close() -> None:
        scheduler.stop()
        follower.stop()
        worker.stop()
        outbound.dispatcher.stop()

    def check() -> None:
        database.fetch(_PING)
        definitions.current()

    return Service("automation", servicers, start=start, check=check, close=close)
