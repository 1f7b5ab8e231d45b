"""Which organizations are suspended. Their work stays due, and nobody takes it."""

import threading

import grpc

from tenon.identity.v1.tenants_pb2 import FindSuspendedRequest
from tenon.identity.v1.tenants_pb2_grpc import TenantServiceStub


class Suspensions:
    """Asks identity before each piece of work, and remembers the suspended, so that their backlog costs no turns."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._tenants, self._lock = TenantServiceStub(channel), threading.Lock()
        self._known: set[str] = set()

    def is_suspended(self, organization_id: str) -> bool:
        """As things stand. Call it in no transaction."""
        if not (organization_id and self._ask({organization_id})):
            return False
        with self._lock:
            self._known.add(organization_id)
        return True

    def known_among(self, organization_ids: set[str]) -> set[str]:
        """Those that `is_suspended` has found suspended, and that still are."""
        with self._lock:
            asked = self._known & organization_ids
        still = self._ask(asked) if asked else set()
        with self._lock:
            self._known = still
        return set(still)

    def _ask(self, organization_ids: set[str]) -> set[str]:
        request = FindSuspendedRequest(organization_ids=organization_ids)
        return set(self._tenants.FindSuspended(request).organization_ids)
