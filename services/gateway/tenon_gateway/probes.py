"""The routes that are about the gateway itself, and so are no RPC."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import falcon

from tenon.api.v1.options_pb2 import ENVELOPE_WRAPPED, Envelope
from tenon_gateway import envelopes
from tenon_model import clock
from tenon_model.errors import Reason, TenonError
from tenon_rpc.channel import Channel
from tenon_rpc.contracts import SERVICES


@dataclass
class Probe:
    template: str
    report: Callable[[], Any]
    verb: str = "GET"
    envelope: Envelope.ValueType = ENVELOPE_WRAPPED
    status: int = 200

    def answer(self, http: falcon.Request, segments: list[str]) -> tuple[Any, dict[str, str]]:
        return envelopes.success(self.envelope, self.report()), {}


def probes(channel: Channel) -> list[Probe]:
    started, release = time.monotonic(), version("tenon")

    def health() -> dict[str, Any]:
        uptime = round(time.monotonic() - started, 3)
        return {"status": "ok", "timestamp": clock.iso(clock.now()), "version": release, "uptime": uptime}

    def ready() -> dict[str, Any]:
        if waiting := [service for service in SERVICES if not channel.healthy(service)]:
            raise TenonError(Reason.SERVICE_UNAVAILABLE, f"Not ready: {', '.join(waiting)}.", services=waiting)
        return {"status": "ready", "state": "running"}

    return [Probe("/api/v1/health", health), Probe("/api/v1/ready", ready)]
