"""One function for each service, under its name. Each imports its own, so that a process loads only what it runs."""

import importlib
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from tenon_rpc.acting import ActingSigner
from tenon_rpc.host import Service
from tenon_rpc.services import SERVICES

if TYPE_CHECKING:
    from tenon_server.settings import Settings
    from tenon_server.wiring import Node


def load_all(settings: "Settings") -> None:
    """The code of a process with all services. It opens no database, and starts no thread."""
    from tenon_store.backends import backend_at

    backend_at(settings.database_url or Path())
    for module in ("tenon_gateway.app", "tenon_gateway.server"):
        importlib.import_module(module)
    for name in SERVICES:
        importlib.import_module(f"tenon_{name}.service")


def identity(node: "Node") -> Service:
    from tenon_identity import deployment, service

    database, settings = node.database_of("identity"), node.settings
    signer = ActingSigner(settings.acting_secret)
    mailer = None if node.inspecting else node.mailer()
    sign_in = service.SignInSettings(node.cipher(), node.public_url, mailer, settings.oidc_providers, settings.outbound)
    posture, operators = settings.tenancy_posture, () if node.inspecting else settings.operators
    first_password = settings.platform_owner_password
    if node.workers.is_first and not node.inspecting:
        for email, password in deployment.prepare(database, posture, operators, first_password).items():
            node.show_password(email, password)
        if settings.platform_owner_must_change_password and first_password:
            deployment.expire_first_password(database, operators, first_password)
    channel = node.peers.for_stubs()
    return service.build(database, channel, posture, operators, settings.org_limit, signer, sign_in, node.workers)


def metadata(node: "Node") -> Service:
    from tenon_metadata import service

    return service.build(
        node.database_of("metadata"),
        node.peers.for_stubs(),
        node.cipher(),
        node.workers,
        node.artifacts,
        node.settings.confirm_global_uniques,
        node.settings.disable_hooks,
    )


def registry(node: "Node") -> Service:
    from tenon_registry import service

    return service.build(node.peers.for_stubs())


def marketplace(node: "Node") -> Service:
    from tenon_marketplace import service

    return service.build(node.database_of("marketplace"), node.peers.for_stubs(), node.workers)


def automation(node: "Node") -> Service:
    from tenon_automation import service

    signer = ActingSigner(node.settings.acting_secret)
    untraced = node.host.telemetry.untraced if node.host.telemetry else nullcontext
    traced = node.host.telemetry.traced if node.host.telemetry else nullcontext
    return service.build(
        node.database_of("automation"),
        node.peers.for_stubs(),
        node.cipher(),
        signer,
        node.settings.outbound,
        traced,
        untraced,
        node.mailer(),
        node.public_url,
        node.workers,
    )


def records(node: "Node") -> Service:
    from tenon_records import service

    return service.build(
        node.database_of("records"), node.peers.for_stubs(), node.cipher(), node.workers, node.settings.storage_url
    )
