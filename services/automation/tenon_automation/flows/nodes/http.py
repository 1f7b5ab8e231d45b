"""The `http` node: a request that the run waits for or, if it is `durable`, a delivery."""

import re
import uuid
from typing import Any
from urllib.parse import quote

import msgspec
from sqlalchemy.engine import Connection

from tenon_automation.deliveries import outbox
from tenon_automation.deliveries.credentials import Credentials
from tenon_automation.deliveries.endpoints import Endpoint, merged_headers
from tenon_automation.deliveries.requests import QueuedRequest
from tenon_automation.flows import templates
from tenon_automation.flows.failures import FlowError, NodeError
from tenon_automation.flows.steps import Done, NodeType, Step
from tenon_automation.flows.values import as_text, size_of
from tenon_automation.worker import waiting_for_the_outside
from tenon_model import jsontext, limits
from tenon_model.errors import TenonError
from tenon_model.jsontext import Document
from tenon_model.objects.values import MASK
from tenon_model.structs import replace
from tenon_outbound.errors import OutboundError
from tenon_outbound.http import GuardedClient
from tenon_outbound.requests import Response
from tenon_rpc import deadlines
from tenon_store.cipher import Cipher

_SHARE_OF_TIME_LEFT = 0.9
"""The rest is for storing the step."""
_SHORTEST_MASKED = 6
_DOT_SEGMENT = re.compile(r"[^?#]*/\.\.?(?:[/?#]|$)")


class HttpNode:
    """The executor of `http` nodes. The credentials that it reads go into the request, and never into the run."""

    def __init__(self, client: GuardedClient, credentials: Credentials, cipher: Cipher) -> None:
        self._client, self._credentials, self._cipher = client, credentials, cipher
        self.types = {"http": NodeType("HTTP request", "io", self._execute)}

    def _execute(self, step: Step) -> Done:
        step.required("url")
        config, secrets = self._credentials.node_config(step.flow.name, step.node.document)
        durable = step.render(config.get("durable")) is True
        try:
            endpoint = _endpoint(step, config, "POST" if durable else "GET")
        except FlowError:
            if any("{" in secret for secret in secrets):  # the message may quote it
                raise FlowError("Its config cannot be read. A `{` in a credential begins a template too.") from None
            raise
        size_of(body := step.render(config.get("body")))
        try:
            if durable:
                return self._enqueue(step, endpoint, jsontext.dump({} if body is None else body))
            response = self._call(step, endpoint, None if body is None else jsontext.encode(body))
        except OutboundError as error:
            raise NodeError(error.message) from None
        if not response.ok:
            raise NodeError(f"HTTP {response.status}")
        step.progress.grown += size_of(value := _value_of(response))
        return Done({"response": _masked(value, _secret_pattern(secrets)), "status": response.status})

    def _call(self, step: Step, endpoint: Endpoint, body: bytes | None) -> Response:
        keyed = replace(endpoint, headers=merged_headers({"Idempotency-Key": step.id}, endpoint.headers))
        request = keyed.request(step.id, _event(step), 1, body) if endpoint.secret else keyed.plain_request(body)
        step.begin_effect()
        with waiting_for_the_outside():
            seconds = min(endpoint.timeout_ms / 1000, deadlines.remaining() * _SHARE_OF_TIME_LEFT)
            return self._client.send(request, seconds=seconds)

    def _enqueue(self, step: Step, endpoint: Endpoint, body: str) -> Done:
        delivery_id, state, organization_id = str(uuid.uuid4()), step.run.state, step.run.organization_id
        endpoint.request(delivery_id, _event(step), 1, body.encode())
        payload = QueuedRequest(endpoint, body).sealed(self._cipher)

        def write(tx: Connection) -> None:
            try:
                outbox.check_room(tx, organization_id, len(payload))
            except TenonError as error:
                raise NodeError.of(error) from None
            outbox.enqueue(
                tx,
                organization_id,
                outbox.Kind.HTTP,
                delivery_id=delivery_id,
                source=step.flow.name,
                event=_event(step),
                payload=payload,
                table_ids=state.table_tags,
            )

        return Done({"deliveryId": delivery_id, "enqueued": True}, write=write)


def _event(step: Step) -> str:
    return f"flow:{quote(step.node.id)}"


def _endpoint(step: Step, config: Document, usual_method: str) -> Endpoint:
    headers, timeout = step.render(config.get("headers")) or {}, step.render(config.get("timeoutMs"))
    if not isinstance(config["url"], str) or not isinstance(headers, dict):
        raise FlowError("Its `url` must be text, and its `headers` an object.")
    longest = limits.LONGEST_OUTBOUND_SECONDS * 1000
    if timeout is not None and (type(timeout) not in (int, float) or not 0 <= timeout <= longest):
        raise FlowError(f"Its `timeoutMs` must be a number up to {longest:,}, which is the limit.")
    secret = step.text(config.get("signingSecret"))
    if config.get("signingSecret") and not secret:
        raise FlowError("Its `signingSecret` has no value, so the request would go unsigned.")
    return Endpoint(
        url=_url(step, config["url"]),
        method=step.text(config.get("method")).upper() or usual_method,
        headers={name: as_text(value) for name, value in headers.items() if value is not None},
        secret=secret,
        timeout_ms=int(timeout or limits.OUTBOUND_SECONDS * 1000),
    )


def _url(step: Step, template: str) -> str:
    start, rest, filled = templates.fill_url(template, step.variables)
    if _DOT_SEGMENT.match(filled) and not _DOT_SEGMENT.match(rest):
        raise NodeError("A value in its `url` is `.` or `..`, which would lead to another path.")
    return start + filled


def _value_of(response: Response) -> Any:
    try:
        text = response.body.decode(response.charset).removeprefix("\ufeff")
    except (LookupError, ValueError):
        raise NodeError(f"The answer (HTTP {response.status}) is neither JSON nor text.") from None
    try:
        return msgspec.json.decode(text) if text.strip() else None
    except (msgspec.DecodeError, RecursionError):
        if response.headers.get("content-type", "").partition(";")[0].strip().lower().endswith(("/json", "+json")):
            raise NodeError(f"The answer (HTTP {response.status}) says that it is JSON, and is not.") from None
        return text


def _secret_pattern(secrets: list[str]) -> re.Pattern[str] | None:
    """Of `Bearer abc`, also the token alone. A shorter text would be found by chance."""
    forms = {form for each in secrets for form in (each, each.rpartition(" ")[2]) if len(form) >= _SHORTEST_MASKED}
    return re.compile("|".join(map(re.escape, sorted(forms, key=len, reverse=True)))) if forms else None


def _masked(value: Any, secrets: re.Pattern[str] | None) -> Any:
    if secrets and isinstance(value, str):
        return secrets.sub(MASK, value)
    if secrets and isinstance(value, list):
        return [_masked(each, secrets) for each in value]
    if secrets and isinstance(value, dict):
        return {_masked(key, secrets): _masked(each, secrets) for key, each in value.items()}
    return value
