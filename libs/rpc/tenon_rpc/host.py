"""The services of one process. Every call reaches a handler through here, from the network or from in process."""

import logging
import re
import threading
import time
import traceback
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
from google.protobuf.message import Message

from tenon.api.v1.options_pb2 import WHO_SIGNED_IN
from tenon.identity.v1.resolver_pb2 import Caller
from tenon_model import limits
from tenon_model.admission import context, interpreter, pools
from tenon_model.errors import BootError, Reason, TenonError
from tenon_rpc import contracts, deadlines, restore_fence
from tenon_rpc.admission import Admission
from tenon_rpc.call import Call
from tenon_rpc.classification import presumed_requester
from tenon_rpc.contracts import Method
from tenon_rpc.gate import Gate, RefusalDetails
from tenon_rpc.headers import PREFLIGHT, Headers, credential
from tenon_rpc.request_ids import request_id_of
from tenon_rpc.requests import check_peer_request, check_request
from tenon_rpc.streams import StreamMonitor, Wait
from tenon_rpc.telemetry import Measurement
from tenon_rpc.uploads import Upload

if TYPE_CHECKING:
    from tenon_rpc.telemetry.calls import Telemetry

log = logging.getLogger(__name__)
T = TypeVar("T")

_READMIT_SECONDS = 1.0
_CHECK_SECONDS = 1.5


def _nothing() -> None:
    pass


class Service(msgspec.Struct, frozen=True):
    """A built service: its servicers, and the hooks of its life cycle."""

    name: str
    servicers: Mapping[str, object]
    """By the name of the gRPC service. `SaveItem` is answered by `save_item(request, call)`.

    A streaming handler yields a `Wait` while it has nothing to send. That of a client-streaming RPC
    gets an `Upload` as its request.
    """
    start: Callable[[], None] = _nothing
    """Runs before the process is ready, and again for as long as it raises SERVICE_UNAVAILABLE."""
    check: Callable[[], object] = _nothing
    """Raises TenonError if the service cannot do its work now."""
    close: Callable[[], None] = _nothing
    refusal_details: RefusalDetails | None = None
    gauges: Mapping[str, Callable[[], Measurement]] = msgspec.field(default_factory=dict)
    """By the name of the metric. Each is read when metrics are exported, and may raise TenonError."""


class Host:
    """Dispatches calls, through the gate, to the services of one process."""

    def __init__(self, telemetry: "Telemetry | None" = None, admission: Admission | None = None) -> None:
        self.telemetry = telemetry
        self.services: dict[str, Service] = {}
        self.ready = threading.Event()
        self.stopping = threading.Event()
        self._handlers: dict[str, Callable[[Any, Call], Any]] = {}
        self.admission = admission or Admission()
        self._monitor = StreamMonitor(self.stopping)

    def install(self, gate: Gate, services: Sequence[Service]) -> None:
        """Separate from construction, because the gate and the services call this very host."""
        self._gate = gate
        self.services = {service.name: service for service in services}
        for method in contracts.methods().values():
            if service := self.services.get(method.service):
                servicer = service.servicers.get(method.descriptor.containing_service.name)
                handler = getattr(servicer, re.sub("(?<!^)(?=[A-Z])", "_", method.descriptor.name).lower(), None)
                if handler is None:
                    raise BootError(f"{method.descriptor.full_name} has no handler.")
                self._handlers[method.path] = handler
        for service in services:
            for name, measure in service.gauges.items():
                if self.telemetry:
                    self.telemetry.gauge(name, partial(self._poll, name, measure))

    def healthy(self, name: str) -> bool:
        def check() -> bool:
            self.services[name].check()
            return not self.stopping.is_set()

        return name in self.services and bool(self._poll(f"The health check of {name}", check))

    def call(self, method: Method, request: Message, headers: Headers, timeout: float | None) -> Message:
        seconds = method.timeout if timeout is None else min(timeout, method.timeout)
        if self.telemetry is None:
            return _as_a_call(self._call, method, request, headers, deadlines.remaining(seconds))
        with self.telemetry.serving(method, headers):
            return _as_a_call(self._call, method, request, headers, deadlines.remaining(seconds))

    def is_peer(self, method: Method, headers: Headers) -> bool:
        return self._gate.is_peer(method, headers)

    def stream(self, method: Method, request: Message, headers: Headers) -> Iterator[Message]:
        """For a caller in this process, whose own thread does the waiting."""
        with closing(self.steps(method, request, headers)) as steps:
            for step in steps:
                if isinstance(step, Wait):
                    step.signal.wait(step.seconds)
                else:
                    yield step

    def steps(self, method: Method, request: Message, headers: Headers) -> Generator[Message | Wait, None, None]:
        """A stream's responses, and the waits between them. Any thread may take the next."""
        steps = _guarded(method, headers, self._steps(method, request, headers))
        return self.telemetry.streaming(method, headers, steps) if self.telemetry else steps

    def upload(self, method: Method, messages: Iterator[Message], headers: Headers) -> Message:
        """No message is read before the caller is known. Each begins a step with a deadline of its own."""
        with self.telemetry.serving(method, headers) if self.telemetry else nullcontext():
            return _as_a_call(self._upload, method, messages, headers, method.timeout)

    def _upload(self, method: Method, messages: Iterator[Message], headers: Headers) -> Message:
        self._gate.authenticate(method, headers)
        if PREFLIGHT in headers:
            return method.response_type()
        with self.admission.uploads.take():
            return self._receive(method, messages, headers)

    def _receive(self, method: Method, messages: Iterator[Message], headers: Headers) -> Message:
        began = admitted = time.monotonic()

        def vet(last: bool) -> None:
            nonlocal admitted
            deadlines.current.set((now := time.monotonic()) + method.timeout)
            if self.stopping.is_set():
                raise TenonError(Reason.SERVICE_UNAVAILABLE, "The server is stopping, so nothing was done. Call again.")
            if now - began > limits.UPLOAD_SECONDS:
                message = f"The upload took over {limits.UPLOAD_SECONDS} seconds, which is the limit. Split it."
                raise TenonError(Reason.INVALID_REQUEST, message)
            if last or now - admitted >= _READMIT_SECONDS:
                caller, admitted = self._admit(method, upload.request, headers).caller, now
                if method.who == WHO_SIGNED_IN and caller.tenant_id != call.caller.tenant_id:
                    message = "This upload's organization is no longer your active one, so nothing was stored."
                    raise TenonError(Reason.PERMISSION_DENIED, message)

        upload = Upload(messages, vet)
        deadlines.current.set(time.monotonic() + method.timeout)
        call = self._admit(method, upload.request, headers)
        response: Message = self._handlers[method.path](upload, call)
        return response

    def _poll(self, what: str, ask: Callable[[], T]) -> T | None:
        """None if it fails or is slow, and while the process starts or stops."""
        if not self.ready.is_set() or self.stopping.is_set():
            return None
        with deadlines.within(_CHECK_SECONDS), self.telemetry.untraced() if self.telemetry else nullcontext():
            try:
                return ask()
            except Exception as error:  # noqa: BLE001
                for_the_caller(error, what)
                return None

    def _call(self, method: Method, request: Message, headers: Headers) -> Message:
        if method.internal or pools.seat.get():  # work that an admitted call starts does not queue again
            return self._handle(method, request, headers, needs_seat=False)
        interpreter.name_requester(presumed := presumed_requester(headers))
        with self.admission.in_flight.take(requester=presumed), self.admission.time_slice(method, presumed):
            return self._handle(method, request, headers, needs_seat=True)

    def _handle(self, method: Method, request: Message, headers: Headers, *, needs_seat: bool) -> Message:
        if PREFLIGHT in headers:
            self._gate.authenticate(method, headers)
            return method.response_type()
        handler: Callable[[Message, Call], Message] = self._handlers[method.path]
        call = self._admit(method, request, headers)
        if not needs_seat:
            return handler(request, call)
        with self.admission.seat(method, request) as seat:
            previous, client_waits = pools.seat.set(seat), context.wanted.get()
            wanted = context.wanted.set(lambda: not seat.preempted and client_waits())
            try:
                return handler(request, call)
            except TenonError as error:
                if seat.preempted and error.reason is Reason.SERVICE_UNAVAILABLE:
                    raise _preempted() from None
                raise
            finally:
                context.wanted.reset(wanted)
                pools.seat.reset(previous)

    def _steps(self, method: Method, request: Message, headers: Headers) -> Generator[Message | Wait, None, None]:
        call, admitted = self._admit(method, request, headers), time.monotonic()
        call.readmit = readmit = partial(self._admit, method, request, headers)
        if self.is_peer(method, headers):  # its stream ends by itself
            yield from self._handlers[method.path](request, call)
            return

        def check() -> Caller | None:
            untraced = self.telemetry.untraced() if self.telemetry else nullcontext()
            with suppress(Exception), deadlines.within(method.timeout), untraced:  # the stream then meets it itself
                return readmit().caller
            return None

        key = method.path, credential(headers)
        with self.admission.streams.take(), self._monitor.watching(key, call.caller, check) as stream:
            for step in self._handlers[method.path](request, call):
                if isinstance(step, Wait):
                    stream.signal = step.signal
                    if stream.stale or self.stopping.is_set():
                        step.signal.set()
                    yield step
                    if not step.signal.is_set():
                        admitted = time.monotonic()  # nothing is new, and the monitor has found no change
                if self.stopping.is_set():
                    raise TenonError(Reason.SERVICE_UNAVAILABLE, "The server is stopping. Call again to resume.")
                if stream.stale or time.monotonic() - admitted >= _READMIT_SECONDS:  # a removal also ends open streams
                    stream.stale = False
                    call.refresh()
                    stream.caller, admitted = call.caller, time.monotonic()
                if not isinstance(step, Wait):
                    yield step

    def _admit(self, method: Method, request: Message, headers: Headers) -> Call:
        call = self._gate.admit(method, request, headers, self.services[method.service].refusal_details)
        if not method.internal:
            check_request(request, headers)
            call.request_id = request_id_of(method, request, headers, call.caller)
        elif not method.takes_nul:
            check_peer_request(request)
        return call


def _as_a_call(
    serve: Callable[[Method, T, Headers], Message], method: Method, given: T, headers: Headers, seconds: float
) -> Message:
    """With its deadline, its restore stamp and its requester, which are put back afterwards."""
    previous = deadlines.current.set(time.monotonic() + seconds)
    outer = restore_fence.current.set(restore_fence.inherited(headers))
    requester = context.requester.set(context.requester.get())
    try:
        return serve(method, given, headers)
    except Exception as error:  # noqa: BLE001
        raise _ending(method, error) from None
    finally:
        context.requester.reset(requester)
        restore_fence.current.reset(outer)
        deadlines.current.reset(previous)


def _guarded(method: Method, headers: Headers, steps: Generator[T, None, None]) -> Generator[T, None, None]:
    """A stream has no deadline, but each of its steps does."""
    met, requester = restore_fence.inherited(headers), context.requester.get()
    with closing(steps):
        while True:
            outer = restore_fence.current.set(met)
            try:
                with deadlines.within(method.timeout), context.setting(context.requester, requester):
                    step = next(steps)
                    requester = context.requester.get()  # as the gate has found it
            except StopIteration:
                return
            except Exception as error:  # noqa: BLE001
                raise _ending(method, error) from None
            finally:
                restore_fence.current.reset(outer)
            yield step


def _ending(method: Method, error: Exception) -> TenonError:
    """A frame that holds the error would keep all of the call's data until a full collection."""
    told = for_the_caller(error, method.descriptor.full_name)
    traceback.clear_frames(error.__traceback__)
    return told


def _preempted() -> TenonError:
    message = "This slow read was stopped, as others were waiting and the server had no room. Narrow it, or try again."
    return TenonError(Reason.TOO_MANY_REQUESTS, message, retryAfterSeconds=2)


def for_the_caller(error: Exception, what: str) -> TenonError:
    """Only a TenonError says anything to a caller, so no SQL and no stack trace can reach one."""
    if isinstance(error, TenonError):
        return error
    log.error("%s failed", what, exc_info=error)
    return TenonError(Reason.INTERNAL_ERROR, "Tenon failed unexpectedly. The server's log has the cause.")
