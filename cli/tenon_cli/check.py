"""`tenon check`: runs on the server, with its settings, whether or not Tenon is serving."""

import os
from contextlib import closing
from pathlib import Path

from tenon.identity.v1.resolver_pb2 import ListAccountProblemsRequest
from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_cli.databases import PARTS, secret_key_of
from tenon_metadata.integrity import IntegrityReport, check_integrity, has_ledger
from tenon_model.errors import BootError
from tenon_server.folder import DataFolder
from tenon_server.settings import Settings
from tenon_server.wiring import Node
from tenon_store.backup.saving import require_latest


def check(data: Path) -> IntegrityReport:
    """With the settings of a split deployment it asks the running registry and identity. Otherwise it builds them."""
    settings = Settings.read(os.environ)
    apart = settings.address_of("registry") is not None
    with closing(Node(settings, DataFolder(data), "metadata" if apart else None, inspecting=True)) as node:
        if not (settings.database_url or (data / "environment.db").exists()) or not has_ledger(
            node.database("environment")
        ):
            raise BootError(
                f"There is no environment in {'that database' if settings.database_url else data}. See --data."
            )
        for name in ("environment",) if apart else ("identity", "environment"):
            with node.database(name).write() as tx:
                require_latest(tx, PARTS[name])
        if not apart:
            secret_key_of(data)  # or building the services would generate one
            node.open(["identity", "metadata", "registry"])
        registry, identity = RegistryServiceStub(node.peers.for_stubs()), ResolverServiceStub(node.peers.for_stubs())
        findings = check_integrity(node.database("environment"), registry, identity)
        findings.problems.extend(identity.ListAccountProblems(ListAccountProblemsRequest()).problems)
        return findings
