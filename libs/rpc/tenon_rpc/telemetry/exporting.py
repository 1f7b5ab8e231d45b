"""OpenTelemetry's SDK, set up to send over OTLP from threads of its own."""

import importlib
import logging
import threading
import time
import uuid
from collections.abc import Callable, Collection, Sequence
from importlib.metadata import version
from typing import Any

from opentelemetry import trace
from opentelemetry.logs import Logger, SeverityNumber
from opentelemetry.metrics import Meter, NoOpMeter
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from tenon_model.errors import BootError
from tenon_rpc.telemetry import otlp_setting
from tenon_rpc.telemetry.calls import Telemetry
from tenon_rpc.telemetry.logs import stack_of

_SCOPE = "tenon"
_FLUSH_SECONDS = 3.0
_PROTOCOLS = {"http/protobuf": "http", "grpc": "grpc"}
_EXPORTERS = {
    "TRACES": ("trace_exporter", "OTLPSpanExporter"),
    "METRICS": ("metric_exporter", "OTLPMetricExporter"),
    "LOGS": ("log_exporter", "OTLPLogExporter"),
}
_SEVERITIES = {
    logging.WARNING: SeverityNumber.WARN,
    logging.ERROR: SeverityNumber.ERROR,
    logging.CRITICAL: SeverityNumber.FATAL,
}


def export(service_name: str, signals: Collection[str], worker: int = 0) -> Telemetry:
    own = {"service.name": service_name, "service.version": version("tenon"), "service.instance.id": str(uuid.uuid4())}
    resource = Resource.create(own).merge(OTELResourceDetector().detect())
    if worker:  # the settings may give the command an id, and the workers' counters would then overwrite each other
        instance = f"{resource.attributes['service.instance.id']!s}/{worker}"
        resource = resource.merge(Resource({"service.instance.id": instance}))
    exporters = {signal: _exporter(signal) for signal in signals}
    shutdowns: list[Callable[[], object]] = []

    # Made even if no span is sent, since it gives the logs their trace ids.
    traces = TracerProvider(resource=resource, shutdown_on_exit=False)
    if "TRACES" in exporters:
        traces.add_span_processor(BatchSpanProcessor(exporters["TRACES"]))
        shutdowns.append(traces.shutdown)

    meter: Meter = NoOpMeter(_SCOPE)
    if "METRICS" in exporters:
        metrics = MeterProvider([PeriodicExportingMetricReader(exporters["METRICS"])], resource, shutdown_on_exit=False)
        meter = metrics.get_meter(_SCOPE)
        shutdowns.append(metrics.shutdown)

    for handler in logging.root.handlers:
        handler.addFilter(_add_trace_ids)
    if "LOGS" in exporters:
        logs = LoggerProvider(resource, shutdown_on_exit=False)
        logs.add_log_record_processor(BatchLogRecordProcessor(exporters["LOGS"]))
        logging.root.addHandler(_LogHandler(logs.get_logger(_SCOPE)))
        shutdowns.append(logs.shutdown)

    return Telemetry(traces.get_tracer(_SCOPE), meter, lambda: _flush(shutdowns))


def _exporter(signal: str) -> Any:
    protocol = otlp_setting(signal, "PROTOCOL").lower() or "http/protobuf"
    if protocol not in _PROTOCOLS:
        raise BootError(f"OTEL_EXPORTER_OTLP_PROTOCOL: Tenon speaks {' and '.join(_PROTOCOLS)}, not {protocol!r}.")
    module, name = _EXPORTERS[signal]
    return getattr(
        importlib.import_module(f"opentelemetry.exporter.otlp.proto.{_PROTOCOLS[protocol]}.{module}"), name
    )()


def _flush(shutdowns: Sequence[Callable[[], object]]) -> None:
    """A collector that does not answer must not hold up the exit."""
    threads = [threading.Thread(target=shutdown, daemon=True) for shutdown in shutdowns]
    until = time.monotonic() + _FLUSH_SECONDS
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(until - time.monotonic())


def _add_trace_ids(record: logging.LogRecord) -> bool:
    if (span := trace.get_current_span().get_span_context()).is_valid:
        record.trace_id, record.span_id = trace.format_trace_id(span.trace_id), trace.format_span_id(span.span_id)
    return True


class _LogHandler(logging.Handler):
    def __init__(self, logger: Logger) -> None:
        super().__init__()
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        if record.name.startswith(("opentelemetry", "urllib3")):  # a failure to export would export itself
            return
        stack = stack_of(record)
        self._logger.emit(
            timestamp=int(record.created * 1e9),
            severity_number=_SEVERITIES.get(record.levelno, SeverityNumber.INFO),
            severity_text=record.levelname,
            body=record.getMessage(),
            attributes={"logger": record.name} | ({"exception.stacktrace": stack} if stack else {}),
        )
