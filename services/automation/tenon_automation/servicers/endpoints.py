"""EndpointService."""

import grpc

from tenon.automation.v1 import triggers_pb2 as pb
from tenon.identity.v1.resolver_pb2 import Caller
from tenon.identity.v1.tenants_pb2 import ListTenantsRequest
from tenon.identity.v1.tenants_pb2_grpc import TenantServiceStub
from tenon_automation.definitions import Definitions, DefinitionSource
from tenon_automation.flows import access
from tenon_automation.flows.graph import Flow, live_flow
from tenon_automation.flows.state import Start, Trigger
from tenon_automation.rate_limits import RateLimiter
from tenon_automation.servicers.object_operations import ObjectOperations
from tenon_automation.servicers.starting import FlowStarts, inputs_of, result_document
from tenon_model import jsontext
from tenon_model.admission import context
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.endpoints import PREFIX, DeclaredEndpoint, inspect_endpoint, mapped
from tenon_model.jsontext import Document
from tenon_model.tenancy import Posture
from tenon_rpc.call import Call
from tenon_rpc.messages import to_json
from tenon_rpc.workers import Region, Workers


class EndpointServicer:
    """The handlers of EndpointService."""

    def __init__(
        self, definitions: DefinitionSource, starts: FlowStarts, channel: grpc.Channel, workers: Workers
    ) -> None:
        self._definitions, self._starts = definitions, starts
        self._tenants, self._operations = TenantServiceStub(channel), ObjectOperations(channel)
        self._members = RateLimiter(workers, Region.MEMBERS_CALLS)
        self._strangers = RateLimiter(workers, Region.STRANGERS_CALLS)

    def call_endpoint(self, request: pb.CallEndpointRequest, call: Call) -> pb.CallEndpointResponse:
        package_id, endpoint = self._find(request)
        self._admit(endpoint, call)
        body = jsontext.parse_document(request.body.text, "The body") if request.body.text else {}
        params = endpoint.object_params if endpoint.type == "object_operation" else None
        if params is None:
            data = self._run_flow(package_id, endpoint, dict(request.query) | body, call)
        else:
            body = mapped(endpoint.input_mapping, body) if endpoint.input_mapping else body
            data = self._operations.run(params, request, body, call)
        seconds = int(endpoint.cache_ttl_seconds or 0) if endpoint.method == "GET" else 0
        return pb.CallEndpointResponse(
            data=to_json(mapped(endpoint.output_mapping, data) if endpoint.output_mapping else data),
            status=201 if params and params.operation == "create" else 200,
            cache_control=f"private, max-age={seconds}" if seconds else "",
            vary="Authorization, Cookie, X-API-Key" if seconds else "",
        )

    def _find(self, request: pb.CallEndpointRequest) -> tuple[str, DeclaredEndpoint]:
        path = PREFIX + request.path
        if not (found := self._definitions.current().derived(_endpoints).get((request.method, path))):
            message = f"No app declares an endpoint for {quoted(f'{request.method} {path}')}."
            raise TenonError(Reason.ENDPOINT_NOT_FOUND, message)
        if len(found) > 1:
            message = "Several endpoints have this method and path. Remove all but one, or disable their packages."
            raise TenonError(Reason.RESOURCE_CONFLICT, message)
        return found[0]

    def _admit(self, endpoint: DeclaredEndpoint, call: Call) -> None:
        """Under a wall nothing says whose records a stranger may reach, so every caller must be signed in."""
        if not call.caller.user_id:
            is_open = endpoint.type == "flow" and not endpoint.auth_required
            if not is_open or self._tenants.ListTenants(ListTenantsRequest(page_size=1)).walled:
                raise TenonError(
                    Reason.UNAUTHENTICATED, "Sign in, and send the token as `Authorization: Bearer TOKEN`."
                )
            call.caller = Caller(posture=Posture.SINGLE)
        if call.caller.must_change_password:
            raise TenonError(Reason.PASSWORD_EXPIRED, "Someone else chose your password, so change it first.")
        if call.from_cookie and (endpoint.type, endpoint.method) == ("flow", "GET"):
            message = "A link on any site could start this flow, so a cookie does not count. Send a token or a key."
            raise TenonError(Reason.PERMISSION_DENIED, message)
        if (limit := endpoint.rate_limit) and limit.enabled:
            limiter = self._members if call.caller.user_id else self._strangers
            key = endpoint.method, endpoint.path, call.caller.user_id or context.requester.get().sender
            limiter.take(key, limit.max_requests, limit.window_ms, "calls of this endpoint")

    def _run_flow(self, package_id: str, endpoint: DeclaredEndpoint, given: Document, call: Call) -> Document:
        def prepare(definitions: Definitions) -> tuple[Flow, Start]:
            inputs = inputs_of(mapped(endpoint.input_mapping, given) if endpoint.input_mapping else given)
            start = Start(access.starter_of(call), Trigger("manual"), inputs)
            return live_flow(definitions, endpoint.target or "", package_id), start

        return result_document(self._starts.start_for(call, prepare))


def _endpoints(definitions: Definitions) -> dict[tuple[str, str], list[tuple[str, DeclaredEndpoint]]]:
    """Each with its package, by method and path."""
    found: dict[tuple[str, str], list[tuple[str, DeclaredEndpoint]]] = {}
    for served in definitions.items("api"):
        if (endpoint := inspect_endpoint(served)[0]) and not endpoint.unserved_because:
            holders = found.setdefault((endpoint.method, endpoint.path.rstrip("/")), [])
            holders.append((served.get("_packageId", ""), endpoint))
    return found
