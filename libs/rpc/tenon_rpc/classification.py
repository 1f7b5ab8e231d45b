"""Finds the flow that a call belongs to."""

import threading

from tenon.identity.v1.resolver_pb2 import RUNG_PLATFORM_ADMIN, Caller
from tenon_model.admission import flows
from tenon_model.admission.flows import Flow
from tenon_model.tenancy import Posture
from tenon_rpc.headers import Headers, credential, hops

_REMEMBERED = 20_000
_last_flows: dict[int, Flow] = {}
"""By a credential's hash, which is salted for each process. It decides where a call waits, never what it may do."""
_lock = threading.Lock()


def flow_of(caller: Caller) -> Flow:
    """Of someone who is signed in."""
    if caller.rung == RUNG_PLATFORM_ADMIN:
        return flows.OPERATOR
    return flows.of_member("" if caller.posture == Posture.SINGLE else caller.tenant_id, caller.user_id)


def presumed_flow(headers: Headers) -> Flow:
    """Before the gate has asked who is calling: what the credential last proved to be, or else the call's source."""
    return _last_flows.get(hash(credential(headers))) or source_flow(headers)


def source_flow(headers: Headers) -> Flow:
    return flows.of_source(*hops(headers)[: flows.SOURCE_HOPS])


def remember(secret: str, flow: Flow) -> None:
    """Of a credential that has just been resolved. One that proved worthless is forgotten."""
    key = hash(secret)
    if secret and _last_flows.get(key) != flow:
        with _lock:
            _last_flows.pop(key, None)
            if flow.kind is not flows.Kind.ANONYMOUS:
                _last_flows[key] = flow
            if len(_last_flows) > _REMEMBERED:
                del _last_flows[next(iter(_last_flows))]
