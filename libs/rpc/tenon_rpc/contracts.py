"""What the protos declare: every RPC, with its access rule and the service that answers it."""

import importlib
import pkgutil
from collections.abc import Mapping, Sequence
from functools import cache

import msgspec
from google.api.annotations_pb2 import http
from google.api.http_pb2 import HttpRule
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from tenon.api.v1 import options_pb2 as options
from tenon_model import limits
from tenon_model.errors import BootError, Reason
from tenon_rpc.services import SERVICES

_SECONDS = 30.0
_WRITE_SECONDS = 300.0  # a write may convert a table of millions of rows


class Method(msgspec.Struct, frozen=True):
    """One RPC, with what its options declare."""

    descriptor: MethodDescriptor
    path: str
    service: str
    request_type: type[Message]
    response_type: type[Message]
    who: options.Who.ValueType
    capabilities: tuple[str, ...]
    writes_environment: str
    may_write: bool
    """False only where that is sure: an internal RPC, a stream, a GET, or one that declares no side effects."""
    safe_to_repeat: bool
    """It writes nothing, or declares itself idempotent."""
    takes_request_id: bool
    refusal: Reason
    internal: bool
    checks_password: bool
    before_password_change: bool
    takes_acting: bool
    takes_nul: bool
    """Of an internal RPC: it declares so, or its service has no database to refuse one."""
    size_limit: int
    timeout: float
    """The deadline of a call that brings none, and the longest that one may ask for. In a stream, of each step."""


def describe(descriptor: MethodDescriptor) -> Method:
    """Closed unless declared: an RPC whose access option is missing or incomplete stops the boot."""
    access = descriptor.GetOptions().Extensions[options.access]
    if access.who == options.WHO_UNSPECIFIED:
        raise BootError(f"{descriptor.full_name} does not declare its access.")
    guarded = bool(access.capability or access.writes_environment)
    if guarded and access.who not in (options.WHO_SIGNED_IN, options.WHO_OPERATOR):
        raise BootError(f"{descriptor.full_name} needs a capability or writes the environment, so it needs a caller.")
    can_refuse = guarded or access.who in (options.WHO_OPERATOR, options.WHO_PEER_OR_OPERATOR)
    if can_refuse and access.refusal not in ("FORBIDDEN", "PERMISSION_DENIED"):
        raise BootError(f"{descriptor.full_name} does not declare the reason of its refusals.")
    size_limit = limits.ANONYMOUS_BODY_BYTES if access.who == options.WHO_ANYONE else limits.BODY_BYTES
    if descriptor.client_streaming:
        size_limit = limits.UPLOAD_MESSAGE_BYTES
        has_chunks = {"chunk", "last"} <= set(descriptor.input_type.fields_by_name)
        is_open = access.who == options.WHO_ANYONE and not access.signed_link
        if descriptor.server_streaming or not has_chunks or is_open:
            raise BootError(
                f"{descriptor.full_name} streams requests, so it needs a caller, the fields `chunk` and `last`, "
                "and a single response."
            )
    internal = access.who in (options.WHO_PEER, options.WHO_PEER_OR_OPERATOR)
    rest: HttpRule = descriptor.GetOptions().Extensions[http]  # type: ignore[index]
    level = descriptor.GetOptions().idempotency_level
    may_write = level != MethodOptions.NO_SIDE_EFFECTS and not (internal or descriptor.server_streaming or rest.get)
    may_write = may_write or descriptor.GetOptions().Extensions[options.rest].writes
    service = descriptor.full_name.split(".")[1]
    return Method(
        descriptor=descriptor,
        path=f"/{descriptor.containing_service.full_name}/{descriptor.name}",
        service=service,
        request_type=GetMessageClass(descriptor.input_type),
        response_type=GetMessageClass(descriptor.output_type),
        who=access.who,
        capabilities=tuple(access.capability),
        writes_environment=access.writes_environment,
        may_write=may_write,
        safe_to_repeat=not may_write or level == MethodOptions.IDEMPOTENT,
        takes_request_id=descriptor.GetOptions().Extensions[options.takes_request_id],
        refusal=Reason[access.refusal or "FORBIDDEN"],
        internal=internal,
        checks_password=access.checks_password,
        before_password_change=access.before_password_change or access.who == options.WHO_ANYONE,
        takes_acting=access.takes_acting or access.who == options.WHO_ACTING,
        takes_nul=access.takes_nul or (service in SERVICES and SERVICES[service].database is None),
        size_limit=size_limit,
        timeout=_WRITE_SECONDS if access.writes_environment else _SECONDS,
    )


@cache
def methods() -> Mapping[str, Method]:
    """Every RPC of every service, by its gRPC path."""
    declared = (describe(method) for name in SERVICES for service in descriptors(name) for method in service.methods)
    return {method.path: method for method in declared}


@cache
def descriptors(service: str) -> Sequence[ServiceDescriptor]:
    """The gRPC services that one of Tenon's services answers."""
    package = importlib.import_module(f"tenon.{service}.v1")
    names = [module.name for module in pkgutil.iter_modules(package.__path__) if module.name.endswith("_pb2")]
    files = [importlib.import_module(f"{package.__name__}.{name}").DESCRIPTOR for name in names]
    return [descriptor for file in files for descriptor in file.services_by_name.values()]
