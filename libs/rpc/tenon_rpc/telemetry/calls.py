"""The spans and the metrics of calls."""

import random
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from typing import TypeVar

from opentelemetry import context, trace
from opentelemetry.context import Context
from opentelemetry.metrics import Histogram, Meter, Observation
from opentelemetry.trace import NonRecordingSpan, Span, SpanContext, SpanKind, StatusCode, Tracer
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from tenon_model.admission import usage
from tenon_model.errors import TenonError
from tenon_rpc.contracts import Method
from tenon_rpc.headers import Headers
from tenon_rpc.telemetry import Measurement

T = TypeVar("T")

_W3C = TraceContextTextMapPropagator()
_BUCKETS = (0.0002, 0.0005, 0.001, 0.002, 0.003, 0.005, 0.01, 0.015, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30, 300)


class Telemetry:
    """A process's tracer and meters."""

    def __init__(self, tracer: Tracer, meter: Meter, close: Callable[[], None]) -> None:
        self.tracer, self._meter, self.close = tracer, meter, close
        self._served = self.durations("rpc.server.call.duration")
        self._made = self.durations("rpc.client.call.duration")
        for total, unit in (("used", "s"), ("waited", "s"), ("refused", "{call}")):
            meter.create_observable_counter(f"tenon.admission.{total}", [partial(_admission, total)], unit)

    def durations(self, name: str) -> Histogram:
        """Its count is the rate, and its count with `error.type` the rate of errors."""
        return self._meter.create_histogram(name, "s", explicit_bucket_boundaries_advisory=_BUCKETS)

    def gauge(self, name: str, measure: Callable[[], Measurement | None]) -> None:
        def observe(_options: object) -> list[Observation]:
            value = measure()
            return [Observation(value)] if isinstance(value, int) else [Observation(*point) for point in value or ()]

        self._meter.create_observable_gauge(name, [observe])

    @contextmanager
    def serving(self, method: Method, headers: Headers) -> Iterator[None]:
        with self._call(method, SpanKind.SERVER, parent_in(headers), self._served) as span, current(span):
            yield

    def streaming(self, method: Method, headers: Headers, steps: Generator[T, None, None]) -> Generator[T, None, None]:
        """Only a watch's first step is traced, since it may poll for days."""
        with self._call(method, SpanKind.SERVER, parent_in(headers), self._served) as span, closing(steps):
            scope: AbstractContextManager[None] = current(span)
            while True:
                with scope:
                    try:
                        step = next(steps)
                    except StopIteration:
                        return
                yield step
                scope = current(span) if method.internal else self.untraced()

    @contextmanager
    def calling(self, method: Method) -> Iterator[Mapping[str, str]]:
        """Gives the headers that carry the trace to another process."""
        with self._call(method, SpanKind.CLIENT, None, self._made) as span:
            headers: dict[str, str] = {}
            _W3C.inject(headers, trace.set_span_in_context(span))
            yield headers

    @contextmanager
    def traced(self, name: str) -> Iterator[None]:
        """For work that no call waits for, so that its calls and statements are one trace."""
        span = self.tracer.start_span(name)
        try:
            with current(span):
                yield
        finally:
            span.end()

    def untraced(self) -> AbstractContextManager[None]:
        """For polling. The parent is not sampled, so nothing under it is, in this process or another."""
        return current(NonRecordingSpan(SpanContext(random.getrandbits(128), random.getrandbits(64), is_remote=False)))

    @contextmanager
    def _call(self, method: Method, kind: SpanKind, parent: Context | None, durations: Histogram) -> Iterator[Span]:
        name, started = method.path[1:], time.perf_counter()
        attributes = {"rpc.system.name": "grpc", "rpc.method": name, "rpc.response.status_code": "OK"}
        span = self.tracer.start_span(name, parent, kind)
        try:
            yield span
        except TenonError as error:
            attributes |= {"rpc.response.status_code": error.reason.grpc_code, "tenon.reason": error.reason.name}
            if error.reason.http_status >= 500:  # any other refusal is Tenon working as it should
                attributes["error.type"] = error.reason.name
                span.set_status(StatusCode.ERROR)
            raise
        finally:
            span.set_attributes(attributes)
            span.end()
            durations.record(time.perf_counter() - started, attributes)


def _admission(total: str, _options: object) -> list[Observation]:
    return [
        Observation(getattr(totals, total), {"tenon.pool": pool, "tenon.requester": requester})
        for (pool, requester), totals in usage.totals().items()
    ]


def parent_in(headers: Headers) -> Context | None:
    """None stands for the span that is current in this thread."""
    return _W3C.extract(headers) if "traceparent" in headers else None


@contextmanager
def current(span: Span) -> Iterator[None]:
    """OpenTelemetry's own `use_span` would record an exception's message."""
    token = context.attach(trace.set_span_in_context(span))
    try:
        yield
    finally:
        context.detach(token)
