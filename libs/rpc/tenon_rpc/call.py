"""What a handler knows of the call that it serves."""

from collections.abc import Callable, Iterable

from tenon.identity.v1.resolver_pb2 import RUNG_PLATFORM_ADMIN, Caller
from tenon.registry.v1.registry_pb2 import Rights
from tenon_model.errors import Reason, TenonError
from tenon_model.items.permissions import STOCK_SETS
from tenon_model.tenancy import Posture
from tenon_rpc.headers import CREDENTIALS, FROM_COOKIE, FROM_REST, MAX_ANSWER_BYTES, Headers, hops
from tenon_rpc.request_ids import RequestId
from tenon_rpc.transport import DEFAULT_MESSAGE_BYTES, MESSAGE_BYTES


class Call:
    """A call that the gate has admitted. `caller` is empty if the caller is anonymous or a peer."""

    __slots__ = ("_headers", "_rights", "_rights_of", "caller", "readmit", "request_id")

    def __init__(self, caller: Caller, headers: Headers, rights_of: Callable[[Caller], Rights]) -> None:
        self.caller = caller
        self.request_id: RequestId | None = None
        self.readmit: Callable[[], Call] | None = None
        """Passes a stream's call through the gate again."""
        self._headers = headers
        self._rights_of = rights_of
        self._rights: Rights | None = None

    def refresh(self) -> None:
        """In a stream, makes `caller` the caller as they stand now. Raises if the gate would not admit them."""
        if self.readmit:
            self.caller, self._rights = self.readmit().caller, None

    @property
    def is_operator(self) -> bool:
        return self.caller.rung == RUNG_PLATFORM_ADMIN

    @property
    def posture(self) -> Posture:
        return Posture(self.caller.posture)

    @property
    def may_write_environment(self) -> bool:
        return (self.is_operator or not self.posture.walled) and self.holds_any(["manage_metadata"])

    @property
    def forwarded(self) -> tuple[tuple[str, str], ...]:
        """The metadata with which to call another service as this same caller."""
        return tuple((name, self._headers[name]) for name in CREDENTIALS if name in self._headers)

    @property
    def delegated(self) -> tuple[tuple[str, str], ...]:
        """As `forwarded`, for the one call in which another service makes this call's write."""
        return self.forwarded + (self.request_id.forwarded if self.request_id else ())

    @property
    def from_rest(self) -> bool:
        """It may choose the shape of an answer, and nothing else: any caller can claim it."""
        return FROM_REST in self._headers

    @property
    def from_cookie(self) -> bool:
        """As with `from_rest`, any caller can claim it."""
        return FROM_COOKIE in self._headers

    @property
    def states_max_answer_bytes(self) -> bool:
        return MAX_ANSWER_BYTES in self._headers

    @property
    def max_answer_bytes(self) -> int:
        """The largest answer that the caller can receive. gRPC itself does not tell a server."""
        stated = self._headers.get(MAX_ANSWER_BYTES, str(DEFAULT_MESSAGE_BYTES))
        if not (stated.isascii() and stated.isdigit() and len(stated) < 20):
            raise TenonError(Reason.INVALID_REQUEST, f"`{MAX_ANSWER_BYTES}` must be a number of bytes, in digits.")
        return min(int(stated), MESSAGE_BYTES)

    @property
    def hops(self) -> list[str]:
        return hops(self._headers)

    def holds_any(self, capabilities: Iterable[str]) -> bool:
        wanted = set(capabilities)
        # Stock sets never change, so what they give needs no word from the registry.
        for grant in self.caller.grants.permission_sets:
            if (stock := STOCK_SETS.get(grant.name)) and not wanted.isdisjoint(stock.get("systemPermissions", ())):
                return True
        if self._rights is None:
            self._rights = self._rights_of(self.caller)
        return not wanted.isdisjoint(self._rights.capabilities)
