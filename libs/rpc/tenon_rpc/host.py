"""The services of one process. Every call reaches a handler through here, from the network or from in process."""

import logging
import re
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import Message

from tenon_model import limits
from tenon_model.errors import BootError, Reason, TenonError
from tenon_rpc import contracts, deadlines
from tenon_rpc.call import Call
from tenon_rpc.contracts import Method
from tenon_rpc.gate import Gate, RefusalDetails
from tenon_rpc.headers import PREFLIGHT, Headers
from tenon_rpc.places import Places
from tenon_rpc.requests import check_request

log = logging.getLogger(__name__)

_READMIT_SECONDS = 1.0
_CHECK_SECONDS = 1.5


def _nothing() -> None:
    pass


@dataclass(frozen=True, slots=True)
class Service:
    name: str
    servicers: Mapping[str, object]
    """By the name of the gRPC service. `SaveItem` is answered by `save_item(request, call)`.

    A streaming handler yields None at least once a second while it has nothing to send.
    """
    start: Callable[[], None] = _nothing
    """Runs before the process is ready, and again for as long as it raises SERVICE_UNAVAILABLE."""
    check: Callable[[], object] = _nothing
    """Raises TenonError if the service cannot do its work now."""
    close: Callable[[], None] = _nothing
    refusal_details: RefusalDetails | None = None


class Host:
    def __init__(self) -> None:
        self.services: dict[str, Service] = {}
        self.ready = threading.Event()
        self.stopping = threading.Event()
        self._handlers: dict[str, Callable[[Message, Call], Any]] = {}
        self._streams = Places(limits.OPEN_STREAMS, "open streams")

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

    def healthy(self, name: str) -> bool:
        if name not in self.services or not self.ready.is_set() or self.stopping.is_set():
            return False
        try:
            with deadlines.within(_CHECK_SECONDS):
                self.services[name].check()
        except Exception as error:  # noqa: BLE001
            _for_the_caller(error, f"The health check of {name}")
            return False
        return not self.stopping.is_set()

    def call(self, method: Method, request: Message, headers: Headers, timeout: float | None) -> Message:
        seconds = deadlines.remaining(method.timeout if timeout is None else min(timeout, method.timeout))
        previous = deadlines.current.set(time.monotonic() + seconds)
        try:
            if PREFLIGHT in headers:
                self._gate.authenticate(method, headers)
                return method.response_type()
            response: Message = self._handlers[method.path](request, self._admit(method, request, headers))
        except Exception as error:  # noqa: BLE001
            raise _for_the_caller(error, method.descriptor.full_name) from None
        finally:
            deadlines.current.reset(previous)
        return response

    def stream(
        self, method: Method, request: Message, headers: Headers, wanted: Callable[[], bool] = lambda: True
    ) -> Iterator[Message]:
        with closing(self._steps(method, request, headers)) as steps:
            while wanted():
                try:
                    with deadlines.within(method.timeout):  # a stream has no deadline, but each step of it does
                        response = next(steps)
                except StopIteration:
                    return
                except Exception as error:  # noqa: BLE001
                    raise _for_the_caller(error, method.descriptor.full_name) from None
                if response is not None:
                    yield response

    def _steps(self, method: Method, request: Message, headers: Headers) -> Generator[Message | None, None, None]:
        call, admitted = self._admit(method, request, headers), time.monotonic()
        with nullcontext() if method.internal else self._streams:
            for response in self._handlers[method.path](request, call):
                if self.stopping.is_set() and not method.internal:  # a peer's stream ends by itself
                    raise TenonError(Reason.SERVICE_UNAVAILABLE, "The server is stopping. Call again to resume.")
                if time.monotonic() - admitted >= _READMIT_SECONDS:  # a removal also ends open streams
                    call, admitted = self._admit(method, request, headers), time.monotonic()
                yield response

    def _admit(self, method: Method, request: Message, headers: Headers) -> Call:
        call = self._gate.admit(method, request, headers, self.services[method.service].refusal_details)
        if not method.internal:
            check_request(request, headers)
        return call


def _for_the_caller(error: Exception, what: str) -> TenonError:
    """Only a TenonError says anything to a caller, so no SQL and no stack trace can reach one."""
    if isinstance(error, TenonError):
        return error
    log.error("%s failed", what, exc_info=error)
    return TenonError(Reason.INTERNAL_ERROR, "Tenon failed unexpectedly. The server's log has the cause.")
