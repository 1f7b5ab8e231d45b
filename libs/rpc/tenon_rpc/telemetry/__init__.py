"""Traces, metrics and logs. OpenTelemetry is imported only if there is somewhere to send them.

Spans and metrics name the operation and its outcome. They never hold a value from a request, nor an error's message.
"""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from tenon_rpc.telemetry.calls import Telemetry

Measurement: TypeAlias = int | Sequence[tuple[int, Mapping[str, str]]]
"""What a gauge reads: one value, or several with their attributes."""


def start(service_name: str, worker: int = 0) -> "Telemetry | None":
    """Reads OpenTelemetry's own settings, from the environment as its SDK does."""
    signals = {
        signal
        for signal in ("TRACES", "METRICS", "LOGS")
        if otlp_setting(signal, "ENDPOINT") and _setting(f"OTEL_{signal}_EXPORTER").lower() != "none"
    }
    if not signals or _setting("OTEL_SDK_DISABLED").lower() == "true":
        return None
    from tenon_rpc.telemetry.exporting import export

    return export(service_name, signals, worker)


def otlp_setting(signal: str, name: str) -> str:
    return _setting(f"OTEL_EXPORTER_OTLP_{signal}_{name}") or _setting(f"OTEL_EXPORTER_OTLP_{name}")


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()
