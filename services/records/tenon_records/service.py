"""Assembles the records service."""

from functools import partial

import grpc
import sqlalchemy as sa

from tenon.metadata.v1.ledger_pb2 import CheckKeyRequest
from tenon.metadata.v1.ledger_pb2_grpc import LedgerServiceStub
from tenon.registry.v1.registry_pb2 import GetRightsRequest
from tenon_model.errors import BootError
from tenon_records.access.transactions import Transactions
from tenon_records.actions.catalog import ActionCatalog
from tenon_records.events.monitor import LogMonitor
from tenon_records.events.wakeups import Wakeups
from tenon_records.files.collector import FileCollector
from tenon_records.files.links import SignedLinks
from tenon_records.files.uploads import Uploads
from tenon_records.logic.finds import hooked_read
from tenon_records.logic.hooks import UnitHooks
from tenon_records.logic.worker import HookWorker
from tenon_records.schema.listings import Listings
from tenon_records.schema.snapshots import SchemaSource
from tenon_records.servicers.actions import ActionServicer
from tenon_records.servicers.analytics import AnalyticsServicer
from tenon_records.servicers.batches import BatchServicer
from tenon_records.servicers.erasure import RecordErasureServicer
from tenon_records.servicers.events import EventServicer
from tenon_records.servicers.explain import ExplainServicer
from tenon_records.servicers.exports import ExportServicer
from tenon_records.servicers.files import FileServicer
from tenon_records.servicers.handovers import HandoverServicer
from tenon_records.servicers.imports import ImportServicer
from tenon_records.servicers.jobs import JobServicer
from tenon_records.servicers.locks import LockServicer
from tenon_records.servicers.objects import ObjectServicer
from tenon_records.servicers.organizations import OrganizationTransferServicer
from tenon_records.servicers.platform_views import PlatformViews
from tenon_records.servicers.queries import QueryServicer
from tenon_records.servicers.records import RecordServicer
from tenon_records.servicers.scripts import ScriptServicer
from tenon_records.servicers.shares import ShareServicer
from tenon_records.servicers.triggers import TriggerServicer
from tenon_records.servicers.usage import UsageServicer
from tenon_records.servicers.writing import WriteCalls
from tenon_records.transfer.handovers import KIND as HANDOVER
from tenon_records.transfer.handovers import Handovers
from tenon_records.transfer.imports.progress import KIND
from tenon_records.transfer.imports.results import ImportResults
from tenon_records.transfer.imports.starting import Imports
from tenon_records.transfer.imports.steps import ImportSteps
from tenon_records.transfer.running import as_a_call
from tenon_records.write.mentions import MentionSender
from tenon_records.write.unit import UnitRunner
from tenon_rpc.host import Service
from tenon_rpc.workers import Topic, Workers
from tenon_store.cipher import Cipher
from tenon_store.database import Database
from tenon_store.files.contents import FileContents
from tenon_store.jobs.worker import JobWorker
from tenon_store.queries import Query
from tenon_store.request_log import RequestLog

_PING = Query(sa.select(sa.literal_column("1")))


def build(
    database: Database, channel: grpc.Channel, cipher: Cipher, workers: Workers, storage_url: str | None = None
) -> Service:
    """The metadata service makes and migrates every table in `database`."""
    schemas = SchemaSource(database, channel, cipher)
    transactions, monitor = Transactions(database, schemas, workers), LogMonitor(database, workers)

    wakeups = Wakeups(workers)

    def check_key() -> None:
        if not LedgerServiceStub(channel).CheckKey(CheckKeyRequest(fingerprint=cipher.key_fingerprint)).matches:
            raise BootError(
                "The records service has another secret key than this environment was written with, so the secrets "
                "that it stored could not be read. Give it the metadata service's OS_SECRET_KEY."
            )

    def check() -> None:
        database.fetch(_PING)
        schemas.registry.GetRights(GetRightsRequest())  # the registry first asks the ledger for its head

    hooks_wait = workers.event(Topic.HOOKS)
    units = UnitRunner(transactions, partial(UnitHooks, hooks_wait.set))
    transactions.hooked_read = partial(hooked_read, units)
    hook_worker = HookWorker(database, units, schemas.resolver, as_a_call, hooks_wait)
    handovers = Handovers(database, schemas, units)
    steps = ImportSteps(database, units, channel, cipher)
    imports = Imports(transactions, units, steps, channel, cipher)
    worker = JobWorker(database, {HANDOVER: handovers.step, KIND: steps.step}, as_a_call, workers.event(Topic.JOBS))

    contents = FileContents(database, storage_url)
    collector = FileCollector(contents, workers.event(Topic.FILES))
    mentions = MentionSender(database, schemas, as_a_call)

    def start() -> None:
        check_key()
        database.after_each_write(wakeups.after_write)
        monitor.start()
        if workers.is_first:
            worker.start()
            hook_worker.start()
            collector.start()
            mentions.start()

    def close() -> None:
        worker.stop()
        hook_worker.stop()
        collector.stop()
        mentions.stop()
        wakeups.close()
        monitor.stop()

    requests = RequestLog(cipher)
    writes = WriteCalls(units, requests)
    usage = UsageServicer(database, schemas.resolver)
    listings = Listings(schemas.registry)
    servicers = {
        "QueryService": QueryServicer(transactions, PlatformViews(transactions, channel, cipher)),
        "AnalyticsService": AnalyticsServicer(transactions, listings),
        "ObjectService": ObjectServicer(transactions, listings),
        "ExportService": ExportServicer(transactions),
        "RecordService": RecordServicer(writes),
        "EventService": EventServicer(transactions, monitor, cipher),
        "TriggerService": TriggerServicer(transactions, schemas, monitor, wakeups),
        "LockService": LockServicer(transactions, units),
        "ShareService": ShareServicer(transactions, units, schemas.identity),
        "ExplainService": ExplainServicer(transactions, schemas),
        "BatchService": BatchServicer(writes),
        "ActionService": ActionServicer(transactions, units, requests, ActionCatalog(schemas.registry), channel),
        "ScriptService": ScriptServicer(units, requests),
        "HandoverService": HandoverServicer(handovers, worker),
        "JobService": JobServicer(database),
        "ImportService": ImportServicer(database, imports, ImportResults(transactions, units, cipher), worker),
        "FileService": FileServicer(
            transactions, contents, Uploads(contents, collector), SignedLinks(cipher, schemas.resolver)
        ),
        "RecordErasureService": RecordErasureServicer(contents),
        "OrganizationTransferService": OrganizationTransferServicer(schemas, contents, cipher, channel),
        "UsageService": usage,
    }
    gauges = {
        "tenon.storage.used": usage.used_bytes,
        "tenon.storage.history": usage.history_bytes,
        "tenon.storage.quota": usage.quota_bytes,
    }
    return Service(
        "records", servicers, start=start, check=check, close=close, gauges=gauges if workers.is_first else {}
    )
