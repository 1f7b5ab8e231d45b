"""The routes that are about the gateway itself, and so are no RPC. Anyone may call them."""

import time
from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

import falcon
import msgspec

from tenon.api.v1.options_pb2 import ENVELOPE_FLAT, ENVELOPE_WRAPPED, Envelope
from tenon_gateway import envelopes
from tenon_gateway.routes import Route
from tenon_model import clock, jsontext
from tenon_model.errors import Reason, TenonError
from tenon_rpc.channel import Channel
from tenon_rpc.services import SERVICES

_COMPATIBLE_WITH = "17.4.0"
_ROUTES = {
    "storage": "storage",
    "data": "data",
    "analytics": "analytics",
    "metadata": "meta",
    "auth": "auth",
    "packages": "packages",
    "automation": "automation",
    "i18n": "i18n",
    "approvals": "approvals",
    "notifications": "notifications",
}
_CAPABILITIES = {
    "comments": True,
    "i18n": True,
    "files": True,
    "chunkedUpload": True,
    "transactionalBatch": True,
    "automation": True,
    "cron": True,
    "export": True,
    "search": True,
    "analytics": True,
}
_CONSOLE_CONFIG = {
    "cloudUrl": "",
    "singleEnvironment": True,
    "features": dict.fromkeys(("installLocal", "marketplace", "aiStudio", "autoPublishAiBuilds"), False),
    "branding": {"productName": "Tenon", "productShortName": "Tenon", "stage": "ga"},
    "telemetry": {},
}


class Probe(msgspec.Struct):
    """A route that the gateway answers itself."""

    template: str
    report: Callable[[], Any]
    envelope: Envelope.ValueType = ENVELOPE_WRAPPED
    verb: str = "GET"
    status: int = 200

    def answer(self, http: falcon.Request, segments: list[str]) -> tuple[Any, dict[str, str]]:
        return envelopes.success(self.envelope, self.report()), {}


class _OpenApi(Probe):
    """The OpenAPI document. With `objects`, it asks the records service for those that the caller may use."""

    objects: Route | None = None

    def answer(self, http: falcon.Request, segments: list[str]) -> tuple[Any, dict[str, str]]:
        from tenon_gateway.openapi_objects import with_objects

        if not (self.objects and "objects" in http.params):
            return super().answer(http, segments)
        described = jsontext.load(jsontext.dump(self.objects.answer(http, [])[0]))
        return with_objects(self.report(), described["objects"]), {}


def probes(channel: Channel, routes: Sequence[Route], command_hangs: Callable[[], bool]) -> list[Probe]:
    started, release = time.monotonic(), cache(lambda: version("tenon"))

    def require_the_command() -> None:
        if command_hangs():
            message = "The first worker hangs, so gRPC and background work have stopped. Restart `tenon serve`."
            raise TenonError(Reason.SERVICE_UNAVAILABLE, message)

    def health() -> dict[str, Any]:
        require_the_command()
        uptime = round(time.monotonic() - started, 3)
        return {"status": "ok", "timestamp": clock.iso(clock.now()), "version": release(), "uptime": uptime}

    def ready() -> dict[str, Any]:
        require_the_command()
        if waiting := [service for service in SERVICES if not channel.healthy(service)]:
            raise TenonError(Reason.SERVICE_UNAVAILABLE, f"Not ready: {', '.join(waiting)}.", services=waiting)
        return {"status": "ready", "state": "running"}

    @cache
    def openapi() -> dict[str, Any]:
        from tenon_gateway.openapi import describe

        return describe(routes, release())

    objects = next((route for route in routes if route.method.descriptor.name == "DescribeObjects"), None)
    return [
        Probe("/api/v1/health", health),
        Probe("/api/v1/ready", ready),
        Probe("/api/v1", _discovery, ENVELOPE_FLAT),
        Probe("/api/v1/discovery", _discovery, ENVELOPE_FLAT),
        Probe("/api/v1/runtime/config", lambda: _CONSOLE_CONFIG, ENVELOPE_FLAT),
        Probe("/api/v1/ai/agents", lambda: {"agents": []}),
        Probe("/.well-known/objectstack", _discovery),
        _OpenApi("/api/v1/openapi.json", openapi, ENVELOPE_FLAT, objects=objects),
    ]


def _discovery() -> dict[str, Any]:
    """`version` is that of the API, which is what ObjectStack's clients compare."""
    routes = {name: f"/api/v1/{path}" for name, path in _ROUTES.items()}
    return {
        "version": _COMPATIBLE_WITH,
        "name": "Tenon",
        "apiName": "Tenon",
        "environment": "production",
        "routes": routes,
        "locale": {"default": "en", "supported": ["en"], "timezone": "UTC"},
        "services": {
            name: {"enabled": True, "status": "available", "route": route, "provider": "tenon"}
            for name, route in routes.items()
        },
        "capabilities": {name: {"enabled": enabled} for name, enabled in _CAPABILITIES.items()},
        "scoping": {"enabled": False, "scoped": False},
    }
