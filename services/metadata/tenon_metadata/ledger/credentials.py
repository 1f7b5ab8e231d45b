"""The entries with which automation calls the outside. Their secrets stay encrypted."""

from collections.abc import Iterator

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.api.v1.json_pb2 import Json
from tenon.metadata.v1 import ledger_pb2 as pb
from tenon_metadata.ledger import tables
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.keys import PACKAGE
from tenon_model.packages import webhooks
from tenon_model.packages.records import PackageRecord

_entries, _history = tables.entries.c, tables.history.c
_VERSIONS_LOOKED_AT = 20
_DECLARING = sa.select(_entries.package_id, _entries.name, _entries.body, _entries.secrets, _entries.revision).where(
    _entries.type == PACKAGE, ~_entries.disabled, _entries.body.contains(f'"{webhooks.KEY}"')
)


def webhook_packages(tx: Connection) -> Iterator[pb.WebhookPackage]:
    for package_id, name, body, secrets, revision in tx.execute(_DECLARING).all():
        if since := _active_since(tx, name, dict.fromkeys(_active_names(body), revision)):
            record = pb.SealedDocument(body=Json(text=body), secrets=secrets, revision=revision)
            yield pb.WebhookPackage(package_id=package_id, record=record, active_since=since)


def flow_credentials(tx: Connection, request: pb.GetFlowCredentialsRequest) -> pb.SealedDocument:
    name, before_revision = request.name, request.before_revision
    versions = sa.select(_history.body, _history.secrets, _history.revision).where(
        _history.name == name, _history.type == "flow", _history.secrets.is_not(None)
    )
    if request.HasField("package_id"):
        versions = versions.where(_history.package_id == request.package_id)
    if before_revision:
        versions = versions.where(_history.revision < before_revision)
    if (row := tx.execute(versions.order_by(_history.revision.desc()).limit(1)).first()) is None:
        raise TenonError(Reason.RESOURCE_NOT_FOUND, f"The flow {quoted(name)} has no stored credentials.")
    return pb.SealedDocument(body=Json(text=row.body), secrets=row.secrets, revision=row.revision)


def _active_names(record: str) -> set[str]:
    return set(webhooks.active_webhooks(PackageRecord.load(record).extras))


def _active_since(tx: Connection, name: str, since: dict[str, int]) -> dict[str, int]:
    """So that an upgrade loses no event from just before it, and an install gets none."""
    versions = sa.select(_history.body, _history.disabled, _history.revision).where(
        _history.name == name, _history.type == PACKAGE
    )
    unbroken = set(since)
    for body, disabled, revision in tx.execute(
        versions.order_by(_history.revision.desc()).limit(_VERSIONS_LOOKED_AT)
    ).all():
        unbroken &= _active_names(body) if body and not disabled and unbroken else set()
        since |= dict.fromkeys(unbroken, revision)
    return since
