"""What the ledger holds for calls to the outside, with its secrets: declared webhooks, and flows' nodes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import grpc

from tenon.metadata.v1 import ledger_pb2 as pb
from tenon.metadata.v1.ledger_pb2_grpc import LedgerServiceStub
from tenon_automation.definitions import Definitions
from tenon_automation.deliveries.endpoints import Endpoint
from tenon_automation.flows.graph import Flow
from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError
from tenon_model.items.flows import start_config
from tenon_model.items.secrets import with_secrets
from tenon_model.jsontext import Document
from tenon_model.keys import PACKAGE
from tenon_model.objects.values import MASK
from tenon_model.packages.webhooks import active_webhooks
from tenon_store.cipher import Cipher


class DeclaredWebhook(NamedTuple):
    """An active webhook of an enabled package."""

    package_id: str
    name: str
    object: str
    """`*` for all."""
    triggers: frozenset[str]
    since: int
    """The revision from which it is told of changes."""
    endpoint: Endpoint


class Credentials:
    """Reads them from the metadata service, so call it in no transaction."""

    def __init__(self, channel: grpc.Channel, cipher: Cipher) -> None:
        self._stub, self._cipher = LedgerServiceStub(channel), cipher

    def declared_webhooks(self, definitions: Definitions) -> dict[tuple[str, str], DeclaredWebhook]:
        """By package and name."""
        return definitions.derived(self._read_webhooks)

    def node_config(self, flow_name: str, masked: Document) -> tuple[Document, list[str]]:
        """A node's config with its secrets, and those secrets.

        They are those of the newest version that has the very same config. So a run that waited uses a secret that
        was rotated meanwhile, and never sends a new address's secret to the old one.
        """
        if MASK not in jsontext.dump(masked["config"]):
            return masked["config"], []
        request = pb.GetFlowCredentialsRequest(name=flow_name)
        while True:
            try:
                version = self._stub.GetFlowCredentials(request)
            except TenonError as error:
                if error.reason is not Reason.RESOURCE_NOT_FOUND:
                    raise
                return masked["config"], []  # the mask is the author's own text
            secrets = jsontext.load(self._cipher.unseal(version.secrets))
            flow = jsontext.load(version.body.text)
            for stored, whole in zip(_nodes(flow), _nodes(with_secrets("flow", flow, secrets)), strict=True):
                if (stored.get("id"), stored.get("config")) == (masked["id"], masked["config"]):
                    return whole["config"], [each for each in secrets.values() if isinstance(each, str)]
            request.before_revision = version.revision

    def hook_secret(self, flow: Flow) -> str | None:
        """The `secret` of a live flow's start node. None if the ledger does not hold it."""
        if flow.start["secret"] != MASK:
            return str(flow.start["secret"])
        request = pb.GetFlowCredentialsRequest(name=flow.name, package_id=flow.package_id)
        try:
            version = self._stub.GetFlowCredentials(request)
        except TenonError as error:
            if error.reason is not Reason.RESOURCE_NOT_FOUND:
                raise
            return None
        secrets = jsontext.load(self._cipher.unseal(version.secrets))
        secret = start_config(with_secrets("flow", jsontext.load(version.body.text), secrets)).get("secret")
        return secret if isinstance(secret, str) and secret not in ("", MASK) else None

    def _read_webhooks(self, _definitions: Definitions) -> dict[tuple[str, str], DeclaredWebhook]:
        found = {}
        for package in self._stub.ListWebhookPackages(pb.ListWebhookPackagesRequest()).packages:
            record = jsontext.load(package.record.body.text)
            if package.record.secrets:
                record = with_secrets(PACKAGE, record, jsontext.load(self._cipher.unseal(package.record.secrets)))
            for name, each in active_webhooks(record["extras"]).items():
                endpoint = Endpoint(each.url, each.method, each.headers, each.secret, each.timeout_ms)
                found[package.package_id, name] = DeclaredWebhook(
                    package.package_id,
                    name,
                    each.object,
                    frozenset(each.triggers),
                    package.active_since[name],
                    endpoint,
                )
        return found


def _nodes(value: Any) -> Iterator[Document]:
    """The `http` nodes, in regions too."""
    if isinstance(value, dict) and value.get("type") == "http" and "config" in value:
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _nodes(inner)
