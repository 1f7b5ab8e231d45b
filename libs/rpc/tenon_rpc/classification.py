"""Finds the requester that a call belongs to."""

import threading

from tenon.identity.v1.resolver_pb2 import RUNG_PLATFORM_ADMIN, Caller
from tenon_model.admission import requesters
from tenon_model.admission.requesters import Requester
from tenon_model.tenancy import Posture
from tenon_rpc import acting
from tenon_rpc.headers import Headers, credential, hops

_REMEMBERED = 20_000
_last_requesters: dict[int, Requester] = {}
"""By a credential's hash, which is salted for each process. It decides where a call waits, never what it may do."""
_lock = threading.Lock()


def requester_of(caller: Caller) -> Requester:
    """Of someone who is signed in."""
    if caller.rung == RUNG_PLATFORM_ADMIN:
        return requesters.OPERATOR
    user = caller.user_id or f"{caller.tenant_id}/automation"
    return requesters.of_member("" if caller.posture == Posture.SINGLE else caller.tenant_id, user)


def presumed_requester(headers: Headers) -> Requester:
    """Before the gate has asked who is calling: what the credential last proved to be, or else the call's source."""
    return _last_requesters.get(_key(credential(headers))) or source_requester(headers)


def _key(secret: str) -> int:
    """Of an acting credential, only the part that stays the same counts."""
    return hash(secret.partition(".")[0] if secret.startswith(acting.PREFIX) else secret)


def source_requester(headers: Headers) -> Requester:
    return requesters.of_source(*hops(headers)[: requesters.SOURCE_HOPS])


def remember(secret: str, requester: Requester) -> None:
    """Of a credential that has just been resolved. One that proved worthless is forgotten."""
    key = _key(secret)
    if secret and _last_requesters.get(key) != requester:
        with _lock:
            _last_requesters.pop(key, None)
            if requester.kind is not requesters.RequesterType.ANONYMOUS:
                _last_requesters[key] = requester
            if len(_last_requesters) > _REMEMBERED:
                del _last_requesters[next(iter(_last_requesters))]
