"""InboundHookService."""

import hashlib
import hmac
import uuid
from typing import NamedTuple
from urllib.parse import quote

import grpc

from tenon.automation.v1 import triggers_pb2 as pb
from tenon.identity.v1.tenants_pb2 import ListTenantsRequest
from tenon.identity.v1.tenants_pb2_grpc import TenantServiceStub
from tenon_automation.definitions import Definitions
from tenon_automation.deliveries.credentials import Credentials
from tenon_automation.flows import access
from tenon_automation.flows.engine import Engine
from tenon_automation.flows.graph import Flow, flows_of
from tenon_automation.flows.machine import run_id_for
from tenon_automation.flows.state import Start, Starter, Trigger
from tenon_automation.rate_limits import RateLimiter
from tenon_model import jsontext, limits
from tenon_model.admission import context
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.flows import trigger_kind
from tenon_model.tenancy import DEFAULT_ORGANIZATION_ID
from tenon_rpc.call import Call
from tenon_rpc.request_ids import check_request_id
from tenon_rpc.workers import Region, Workers
from tenon_store.locks import lock

_MINUTE = 60_000


class _Hook(NamedTuple):
    """A flow's inbound hook."""

    flow: Flow
    id: str
    secret: str

    def secret_of(self, organization_id: str) -> str:
        return _signed(self.secret, f"organization {organization_id}".encode()) if self.secret else ""

    def is_signed(self, request: pb.ReceiveHookRequest, organization_id: str) -> bool:
        given = request.signature.strip().lower().encode()
        expected = (f"sha256={_signed(key, request.body)}" for key in (self.secret, self.secret_of(organization_id)))
        return sum(hmac.compare_digest(given, each.encode()) for each in expected) > 0


class InboundHookServicer:
    """The handlers of InboundHookService."""

    def __init__(self, engine: Engine, credentials: Credentials, channel: grpc.Channel, workers: Workers) -> None:
        self._engine, self._store, self._credentials = engine, engine.store, credentials
        self._tenants = TenantServiceStub(channel)
        self._refusals = RateLimiter(workers, Region.REFUSED_HOOKS)
        self._accepted = RateLimiter(workers, Region.ACCEPTED_HOOKS)

    def receive_hook(self, request: pb.ReceiveHookRequest, call: Call) -> pb.ReceiveHookResponse:
        guesses = context.requester.get().accounts[-1], limits.REFUSED_HOOKS, _MINUTE, "refused hooks from one source"
        self._refusals.take(*guesses, spends=False)
        definitions = self._engine.definitions.current()
        try:
            flow, organization_id = self._admit(definitions, request)
        except TenonError as error:
            if error.reason in (Reason.RESOURCE_NOT_FOUND, Reason.INVALID_SIGNATURE):
                self._refusals.take(*guesses)
            raise
        self._accepted.take((organization_id, flow.name), limits.INBOUND_HOOKS, _MINUTE, "calls of one hook")
        body = jsontext.parse_document(jsontext.decode(request.body, "The body").strip() or "{}", "The body")
        key = call.request_id.value if call.request_id else request.idempotency_key
        fingerprint, run_id, digest = self._store.cipher.fingerprint, f"run_{uuid.uuid4()}", ""
        if key:
            run_id = run_id_for(fingerprint(f"hook {organization_id} {flow.name} {check_request_id(key)}"))
            digest = fingerprint(hashlib.sha256(request.body).hexdigest())
        self._engine.retention.require_room(organization_id)
        start = Start(Starter(organization_id), Trigger("api"), body, body)
        if run := self._engine.prepare(definitions, flow, start, run_id):
            run.request_digest = digest
            with self._store.write(organization_id) as tx:
                lock(tx, run_id)
                if (first := self._engine.rows.get(tx, organization_id, run_id)) is None:
                    self._engine.enqueue(tx, flow, run)
                elif first.request_digest != digest:
                    message = "This idempotency key came with another body. Give each message a key of its own."
                    raise TenonError(Reason.REQUEST_ID_REUSED, message)
        return pb.ReceiveHookResponse(accepted=True, message_id=run_id)

    def get_inbound_hook(self, request: pb.GetInboundHookRequest, call: Call) -> pb.InboundHook:
        if (hook := self._engine.definitions.current().derived(self._hooks).get(request.flow)) is None:
            message = f"No flow {quoted(request.flow)} that can run has an inbound hook. Check its start node."
            raise TenonError(Reason.RESOURCE_NOT_FOUND, message)
        if not access.is_admin(call):
            raise TenonError(Reason.PERMISSION_DENIED, "Only an admin may see a hook's address. Ask one.")
        organization_id = access.organization_of(call)
        path = quote(f"/api/v1/automation/hooks/{organization_id}/{hook.flow.name}/{hook.id}")
        return pb.InboundHook(path=path, secret=hook.secret_of(organization_id))

    def _admit(self, definitions: Definitions, request: pb.ReceiveHookRequest) -> tuple[Flow, str]:
        """A slug can be guessed, so under a wall it counts only with a signature."""
        hook = definitions.derived(self._hooks).get(request.flow)
        if hook is None or not hmac.compare_digest(hook.id.encode(), request.hook_id.encode()):
            raise _no_hook()
        answer = self._tenants.ListTenants(
            ListTenantsRequest(id_or_slug=request.organization or DEFAULT_ORGANIZATION_ID)
        )
        found = answer.tenants[0].id if answer.tenants else ""
        if hook.secret and not hook.is_signed(request, found):
            message = "Send `X-Objectstack-Signature: sha256=HEX`, the HMAC-SHA256 of the body with the hook's secret."
            raise TenonError(Reason.INVALID_SIGNATURE, f"The signature is missing or wrong. {message}")
        is_named = request.organization == found or bool(hook.secret and request.organization)
        if not found or (answer.walled and not is_named):
            raise _no_hook()
        if answer.tenants[0].suspended:
            raise TenonError(Reason.ORGANIZATION_SUSPENDED, "The organization is suspended. Ask the platform operator.")
        return hook.flow, found

    def _hooks(self, definitions: Definitions) -> dict[str, _Hook]:
        """By flow. One that breaks a rule, or whose secret is not to be had, is closed."""
        found = {}
        for name, holders in definitions.derived(flows_of).items():
            enabled = [flow for flow in holders if flow.enabled]
            if len(enabled) == 1 and trigger_kind((flow := enabled[0]).document) == "api" and not flow.problem:
                secret = self._credentials.hook_secret(flow) if "secret" in flow.start else ""
                if secret is not None:
                    found[name] = _Hook(flow, flow.start.get("hookId", "default"), secret)
        return found


def _signed(key: str, data: bytes) -> str:
    return hmac.digest(key.encode(), data, "sha256").hex()


def _no_hook() -> TenonError:
    return TenonError(Reason.RESOURCE_NOT_FOUND, "There is no hook at this address. Ask an admin for the right one.")
