"""The id with which a caller makes a write safe to repeat."""

import hashlib
import re

import msgspec
from google.protobuf.message import Message

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_model import limits
from tenon_model.errors import Reason, TenonError
from tenon_rpc.contracts import Method
from tenon_rpc.headers import REQUEST_DIGEST, REQUEST_ID, Headers

_VALID = re.compile(f"[!-~]{{1,{limits.REQUEST_ID_LENGTH}}}")


class RequestId(msgspec.Struct, frozen=True):
    """A caller's id for one write, with a digest of the request that it came with."""

    value: str
    owner: str
    """The user and their organization. Each pair has ids of its own."""
    digest: str
    response_type: type[Message]
    hours: int = limits.REQUEST_ID_HOURS
    """How long it stays in force."""

    @property
    def key(self) -> str:
        return f"{self.owner} {self.value}"

    @property
    def forwarded(self) -> tuple[tuple[str, str], ...]:
        """The metadata with which another service makes this write, whatever request that service is sent."""
        return (REQUEST_ID, self.value), (REQUEST_DIGEST, self.digest)


def check_request_id(value: str) -> str:
    if not _VALID.fullmatch(value):
        message = (
            f"A request id (`Idempotency-Key`) is 1 to {limits.REQUEST_ID_LENGTH} ASCII characters without spaces, "
            "which is the limit. Use a UUID."
        )
        raise TenonError(Reason.INVALID_REQUEST, message)
    return value


def request_id_of(method: Method, request: Message, headers: Headers, caller: Caller) -> RequestId | None:
    """A write that cannot keep an id refuses it, or its caller would repeat it in the belief that this is safe."""
    if REQUEST_ID not in headers:
        return None
    if not method.takes_request_id:
        if method.safe_to_repeat:
            return None
        message = f"{method.descriptor.name} keeps no request id, so a repeat would act again. Omit `Idempotency-Key`."
        raise TenonError(Reason.INVALID_REQUEST, message)
    if caller.HasField("acting"):
        return _of_step(method, check_request_id(headers[REQUEST_ID]), request, caller)
    content = headers.get(REQUEST_DIGEST, "").encode() or request.SerializeToString(deterministic=True)
    digest = hashlib.sha256(f"{method.path} ".encode() + content).hexdigest()
    owner = f"{caller.user_id} {caller.tenant_id}"
    return RequestId(check_request_id(headers[REQUEST_ID]), owner, digest, method.response_type)


def _of_step(method: Method, value: str, request: Message, caller: Caller) -> RequestId:
    """A run's step may be repeated after a long outage, and then work out other values, as from `{NOW()}`."""
    kept = type(request)()
    kept.CopyFrom(request)
    if "data" in kept.DESCRIPTOR.fields_by_name:
        kept.ClearField("data")
    digest = hashlib.sha256(f"{method.path} ".encode() + kept.SerializeToString(deterministic=True)).hexdigest()
    return RequestId(value, f"automation {caller.tenant_id}", digest, method.response_type, 24 * limits.EVENT_DAYS)
