"""The span and the metric of each HTTP request. They name its route, and never its path, which holds values."""

import time
from contextlib import ExitStack
from typing import cast
from wsgiref.types import WSGIApplication

import falcon
from opentelemetry.trace import SpanKind, StatusCode

from tenon_gateway.routes import declared_routes, numbered
from tenon_rpc.channel import Channel
from tenon_rpc.telemetry.calls import Telemetry, current, parent_in

_POLLED = ("/api/v1/health", "/api/v1/ready")
_VERBS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


def trace_requests(app: WSGIApplication, channel: Channel, telemetry: Telemetry) -> None:
    cast("falcon.App[falcon.Request, falcon.Response]", app).add_middleware(_Middleware(channel, telemetry))


class _Middleware:
    def __init__(self, channel: Channel, telemetry: Telemetry) -> None:
        self._telemetry, self._durations = telemetry, telemetry.durations("http.server.request.duration")
        self._routes = {(route.verb, numbered(route.template)): route.template for route in declared_routes(channel)}

    def process_request(self, request: falcon.Request, response: falcon.Response) -> None:
        request.context.scope = scope = ExitStack()
        if request.path in _POLLED:
            scope.enter_context(self._telemetry.untraced())
            return
        headers = {name: value for name in ("traceparent", "tracestate") if (value := request.get_header(name))}
        span, started = self._telemetry.tracer.start_span("", parent_in(headers), SpanKind.SERVER), time.perf_counter()
        scope.enter_context(current(span))

        @scope.callback
        def finish() -> None:
            verb, status = request.method if request.method in _VERBS else "_OTHER", response.status_code
            if status == 100:  # the request comes again, with its body
                return
            attributes: dict[str, str | int] = {"http.request.method": verb, "http.response.status_code": status}
            if template := request.uri_template:
                attributes["http.route"] = self._routes.get(("GET" if verb == "HEAD" else verb, template), template)
            if status >= 500:
                attributes["error.type"] = str(status)
                span.set_status(StatusCode.ERROR)
            span.update_name(f"{verb} {attributes.get('http.route', '')}".rstrip())
            span.set_attributes(attributes)
            span.end()
            self._durations.record(time.perf_counter() - started, attributes)

    def process_response(self, request: falcon.Request, *_: object) -> None:
        if scope := request.context.get("scope"):  # falcon refuses some requests before any middleware
            scope.close()
