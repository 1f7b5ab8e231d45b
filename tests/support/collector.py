"""An OTLP receiver on loopback, over HTTP and over gRPC."""

import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import grpc
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

_SIGNALS = {
    "traces": ("trace.v1.TraceService", ExportTraceServiceRequest),
    "metrics": ("metrics.v1.MetricsService", ExportMetricsServiceRequest),
    "logs": ("logs.v1.LogsService", ExportLogsServiceRequest),
}


class Collector:
    def __init__(self):
        self.received = received = {signal: [] for signal in _SIGNALS}

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                received[self.path.removeprefix("/v1/")].append(self.rfile.read(int(self.headers["Content-Length"])))
                self.send_response(200)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._http.serve_forever, args=[0.05]).start()
        self._grpc = grpc.server(ThreadPoolExecutor(2))
        for signal, (service, _) in _SIGNALS.items():
            export = grpc.unary_unary_rpc_method_handler(lambda data, _, to=received[signal]: to.append(data) or b"")
            handler = grpc.method_handlers_generic_handler(
                f"opentelemetry.proto.collector.{service}", {"Export": export}
            )
            self._grpc.add_generic_rpc_handlers([handler])
        self._ports = {"http/protobuf": self._http.server_port, "grpc": self._grpc.add_insecure_port("127.0.0.1:0")}
        self._grpc.start()

    def settings(self, protocol="http/protobuf"):
        endpoint = f"http://127.0.0.1:{self._ports[protocol]}"
        return {"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint, "OTEL_EXPORTER_OTLP_PROTOCOL": protocol}

    def close(self):
        self._http.shutdown()
        self._http.server_close()
        self._grpc.stop(None)

    def spans(self):
        return [
            SimpleNamespace(
                service=service,
                name=span.name,
                trace=span.trace_id.hex(),
                id=span.span_id.hex(),
                parent=span.parent_span_id.hex(),
                attributes=_plain(span.attributes),
                failed=span.status.code == span.status.STATUS_CODE_ERROR,
            )
            for service, scope in self._scopes("traces", "spans")
            for span in scope.spans
        ]

    def points(self, name):
        """Each has a histogram's count or a gauge's value, in the order of their arrival."""
        return [
            SimpleNamespace(
                service=service,
                attributes=_plain(point.attributes),
                value=point.count if metric.HasField("histogram") else point.as_int,
            )
            for service, scope in self._scopes("metrics", "metrics")
            for metric in scope.metrics
            if metric.name == name
            for point in (*metric.histogram.data_points, *metric.gauge.data_points)
        ]

    def logs(self):
        return [
            SimpleNamespace(service=service, message=record.body.string_value, trace=record.trace_id.hex())
            for service, scope in self._scopes("logs", "logs")
            for record in scope.log_records
        ]

    def instances(self, signal, noun):
        groups = (getattr(_SIGNALS[signal][1].FromString(data), f"resource_{noun}") for data in self.received[signal])
        return {_plain(each.resource.attributes)["service.instance.id"] for group in groups for each in group}

    def _scopes(self, signal, noun):
        for data in list(self.received[signal]):
            for group in getattr(_SIGNALS[signal][1].FromString(data), f"resource_{noun}"):
                for scope in getattr(group, f"scope_{noun}"):
                    yield _plain(group.resource.attributes)["service.name"], scope


def _plain(attributes):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in attributes}
