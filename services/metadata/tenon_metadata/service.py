"""Assembles the metadata service."""

import logging
from collections.abc import Collection, Sequence

import grpc

from tenon.identity.v1.resolver_pb2 import ResolveRequest
from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon.identity.v1.tenants_pb2_grpc import TenantServiceStub
from tenon.metadata.v1.writes_pb2 import WriteOptions
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_metadata.commands import bundles, global_uniques
from tenon_metadata.environment import Environment
from tenon_metadata.ledger.head import current_position, open_ledger, require_key
from tenon_metadata.ledger.sealing import seal_at_start
from tenon_metadata.servicers.actions import ActionActivationServicer
from tenon_metadata.servicers.automation import AutomationServicer
from tenon_metadata.servicers.history import HistoryServicer
from tenon_metadata.servicers.installs import InstallServicer
from tenon_metadata.servicers.items import ItemServicer
from tenon_metadata.servicers.ledger import LedgerServicer
from tenon_metadata.servicers.packages import PackageServicer
from tenon_metadata.servicers.translations import TranslationServicer
from tenon_metadata.servicers.upkeep import UpkeepServicer
from tenon_metadata.writing.edit import Author, Edit
from tenon_metadata.writing.outcome import Outcome
from tenon_metadata.writing.path import WritePath
from tenon_model.errors import Reason, TenonError
from tenon_model.jsontext import Document
from tenon_model.packages.artifacts import read_artifact
from tenon_model.packages.bundles import Bundle
from tenon_model.structs import replace
from tenon_model.tenancy import Posture
from tenon_rpc.host import Service
from tenon_rpc.workers import Workers
from tenon_store.cipher import Cipher
from tenon_store.database import Database
from tenon_store.tables import migrate_tables
from tenon_store.tables.rekeying import rekey_at_start
from tenon_store.usage.measuring import count_once

log = logging.getLogger(__name__)

# A start has no caller, so it can neither ask the marketplace nor be told to use force.
_REMEDIES = {
    Reason.DEPENDENCY_UNSATISFIED: (
        "A start takes nothing from the catalog: give each dependency a --package too, or start without --package and"
        " use `tenon install`."
    ),
    Reason.DESTRUCTIVE_CHANGE: "A start cannot force it: start without --package, and use `tenon upgrade`.",
    Reason.UNIQUE_SCOPE_CONFIRMATION_REQUIRED: "For a start, list those ids in OS_CONFIRM_GLOBAL_UNIQUES.",
}


def build(
    database: Database,
    channel: grpc.Channel,
    cipher: Cipher,
    workers: Workers,
    artifacts: Sequence[tuple[str, Document]],
    confirmed_uniques: Collection[str] = (),
    disabled_hooks: Collection[str] = (),
) -> Service:
    """`artifacts` are installed at the start, as the system. Each comes with the name of its file."""
    to_install = [_read(name, artifact) for name, artifact in artifacts]
    if workers.is_first:
        open_ledger(database, cipher)
        migrate_tables(database)
        rekey_at_start(database)
        count_once(database)
        seal_at_start(database, cipher)
    else:  # the key's file may have changed since the first worker read it
        with database.read() as tx:
            require_key(tx, cipher)
    registry = RegistryServiceStub(channel)
    path = WritePath(database, registry, cipher, ResolverServiceStub(channel), TenantServiceStub(channel))
    environment = Environment(database, registry, path)

    def install() -> None:
        if to_install:
            posture = Posture(ResolverServiceStub(channel).Resolve(ResolveRequest()).posture)
            _install_as_system(environment.path, posture, to_install, set(confirmed_uniques), disabled_hooks)
            to_install.clear()

    servicers = {
        "LedgerService": LedgerServicer(environment, cipher),
        "ItemService": ItemServicer(environment),
        "HistoryService": HistoryServicer(environment, workers),
        "PackageService": PackageServicer(environment),
        "AutomationService": AutomationServicer(environment),
        "ActionActivationService": ActionActivationServicer(environment),
        "InstallService": InstallServicer(environment, cipher),
        "TranslationService": TranslationServicer(environment),
        "UpkeepService": UpkeepServicer(environment),
    }
    return Service("metadata", servicers, start=install, check=lambda: current_position(database))


def _read(name: str, artifact: Document) -> list[Bundle]:
    try:
        return read_artifact(artifact)
    except TenonError as error:
        raise TenonError(error.reason, f"{name}: {error.message}", **error.details) from None


def _install_as_system(
    path: WritePath,
    posture: Posture,
    artifacts: list[list[Bundle]],
    confirmed: set[str],
    disabled_hooks: Collection[str],
) -> None:
    def install(edit: Edit) -> Outcome[dict[str, str | None]]:
        outcome = bundles.install(edit, artifacts, sample_data=None, leave_newer=True, disabled_hooks=disabled_hooks)
        if posture is Posture.ISOLATED:
            return replace(outcome, refusal=global_uniques.unconfirmed_refusal(edit, confirmed))
        return outcome

    try:
        written = path.write(Author.system(posture), "install", WriteOptions(), install)
    except TenonError as error:
        if (
            remedy := "For a start, list them in OS_DISABLE_HOOKS."
            if "hooks" in error.details
            else _REMEDIES.get(error.reason)
        ):
            raise TenonError(error.reason, f"{error.message} {remedy}", **error.details) from None
        raise
    plan = written.receipt.plan
    changed = {change.package_id for change in plan.changes}
    for manifest in (bundle.manifest for each in artifacts for bundle in each):
        if manifest["id"] not in written.result:
            log.warning(
                "%s is installed in a newer version than %s, and is left alone.", manifest["id"], manifest["version"]
            )
        elif manifest["id"] in changed:
            log.info("Installed %s %s at revision %d.", manifest["id"], manifest["version"], plan.revision)
    for conflict in plan.conflicts:
        log.warning("%s %s, at %r: %s", conflict.type, conflict.name, conflict.path, conflict.message)
    if changed and plan.not_run:
        log.info(
            "Stored, but not run: %s.", ", ".join(dict.fromkeys(f"{each.type} {each.name!r}" for each in plan.not_run))
        )
