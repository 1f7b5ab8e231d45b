"""One REST route: how a request becomes an RPC, and its response an answer, as the RPC's options declare."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote_to_bytes

import falcon
from google.api.annotations_pb2 import http as http_option
from google.api.http_pb2 import HttpRule
from google.protobuf.message import Message

from tenon.api.v1 import options_pb2
from tenon_gateway import decoding, envelopes
from tenon_gateway.cookies import SessionCookies
from tenon_gateway.encoding import field_encoder, message_encoder
from tenon_gateway.fields import map_value, rest_options
from tenon_gateway.streams import Download, body_chunks, require_body
from tenon_model import jsontext, limits
from tenon_model.errors import BootError, Reason, TenonError, quoted
from tenon_rpc import contracts, headers, uploads
from tenon_rpc.channel import Channel, Metadata
from tenon_rpc.contracts import Method
from tenon_rpc.request_ids import check_request_id
from tenon_rpc.requests import check_size
from tenon_rpc.transport import MESSAGE_BYTES


def declared_routes(channel: Channel, public_url: str | None = None) -> Iterator["Route"]:
    cookies = SessionCookies(public_url)
    for method in contracts.methods().values():
        rule: HttpRule = method.descriptor.GetOptions().Extensions[http_option]  # type: ignore[index]
        if rule.WhichOneof("pattern"):
            yield from (Route(method, binding, channel, cookies) for binding in (rule, *rule.additional_bindings))


def numbered(template: str) -> str:
    """The same for paths that differ only in the names of their variables."""
    numbers = itertools.count()
    return re.sub(r"\{\w+\}", lambda _: f"{{segment{next(numbers)}}}", template)


class Route:
    """The REST binding of one RPC."""

    def __init__(self, method: Method, rule: HttpRule, channel: Channel, cookies: SessionCookies) -> None:
        rest = method.descriptor.GetOptions().Extensions[options_pb2.rest]
        if not rest.envelope or method.internal:
            raise BootError(
                f"{method.descriptor.full_name} has a REST route, so it must be public and name an envelope."
            )
        verb = str(rule.WhichOneof("pattern"))
        self.verb, self.template = verb.upper(), str(getattr(rule, verb)).replace("=**}", "}")
        self.is_open_ended = self.template != getattr(rule, verb)
        """Its last variable takes the rest of the path."""
        self.envelope, self.status = rest.envelope, rest.status or 200
        self.method, self._cookies, self._ends_session = method, cookies, rest.ends_session
        self.is_upload, self.is_download = method.descriptor.client_streaming, method.descriptor.server_streaming
        rpc = channel.stream_unary if self.is_upload else channel.unary_stream if self.is_download else None
        self._send = (rpc or channel.unary_unary)(method.path)

        request, response = method.descriptor.input_type, method.descriptor.output_type
        self.segments = [request.fields_by_name[part[1:-1]] for part in self.template.split("/") if part[:1] == "{"]
        self.has_body, self.body_field = bool(rule.body), request.fields_by_name.get(rule.body)
        keyed = decoding.fields_by_key(request)
        self.headers = {header: path for path in keyed.values() if (header := rest_options(path[-1]).header)}
        elsewhere = {*self.segments, self.body_field, *(path[-1] for path in self.headers.values())}
        self._verb_field = self.headers.pop(":method", None)
        elsewhere |= {field for field in request.fields if field.name == "body"} if self.is_open_ended else set()
        if self.is_upload:
            elsewhere |= {request.fields_by_name[name] for name in uploads.FIELDS}
        self.keys = {key: path for key, path in keyed.items() if path[-1] not in elsewhere}
        # A secret in a query string would end up in the logs of every proxy on the way.
        plain = {
            key: path
            for key, path in self.keys.items()
            if not path[-1].GetOptions().debug_redact or rest_options(path[-1]).in_query
        }
        self.parameters = {key: path for key, path in plain.items() if not map_value(path[-1])}
        self._others = next((field.name for field in request.fields if rest_options(field).other_parameters), None)
        self._response_headers = {
            header: field.name for field in response.fields if (header := rest_options(field).header)
        }
        self._new_token = next((field.name for field in response.fields if rest_options(field).session_token), None)
        self._pending_in, self._pending_out = (
            next((field.name for field in message.fields if rest_options(field).sign_in_cookie), None)
            for message in (request, response)
        )
        self._links = [field.name for field in response.fields if rest_options(field).link]
        self.response_field = response.fields_by_name.get(rule.response_body)
        self._encode = field_encoder(self.response_field) if self.response_field else message_encoder(response)

    def answer(self, http: falcon.Request, segments: list[str]) -> tuple[Any, dict[str, str]]:
        """The body and the headers of a success."""
        metadata = self._credentials(http)
        hops = headers.forwarded_for(http.get_header(headers.FORWARDED_FOR), http.remote_addr)
        metadata.append((headers.FORWARDED_FOR, hops))
        if self.method.may_write:
            metadata.append((headers.MAX_ANSWER_BYTES, str(MESSAGE_BYTES)))
        metadata.append((headers.FROM_REST, "1"))
        request = self.method.request_type()
        try:
            if self.method.may_write and (request_id := http.get_header(headers.REQUEST_ID)) is not None:
                metadata.append((headers.REQUEST_ID, check_request_id(request_id)))
            self._read(request, http, segments, metadata)
        except TenonError as error:
            if error.reason is not Reason.INVALID_REQUEST:
                raise
            metadata.append((headers.UNREADABLE, json.dumps(error.message)))  # the gate's refusals come first
        if self._pending_in and not getattr(request, self._pending_in):
            setattr(request, self._pending_in, self._cookies.pending(http))
        if self.is_download:
            download = Download(self._send(request, metadata=metadata))
            return download, download.headers
        response = self._upload(request, http, metadata) if self.is_upload else self._send(request, metadata=metadata)
        if self._links and http.get_header("Sec-Fetch-Site") != "same-origin":  # such a page knows its origin better
            site = self._cookies.public_url or f"{http.forwarded_scheme}://{http.forwarded_host}"
            for name in self._links:
                setattr(response, name, site + getattr(response, name))
        sent = {header: value for header, name in self._response_headers.items() if (value := getattr(response, name))}
        sent |= self._cookie(http, response, hidden="Location" in sent)
        return envelopes.success(self.envelope, self._encode(response)), sent

    def _cookie(self, http: falcon.Request, response: Message, *, hidden: bool) -> dict[str, str]:
        """The header that sets one. Its value leaves the body if that is `hidden`, or is for one of Tenon's pages."""
        if self._ends_session:
            return self._cookies.end(http)
        for name, keep in ((self._new_token, self._cookies.begin), (self._pending_out, self._cookies.keep_pending)):
            if name and (value := getattr(response, name)):
                if hidden or self._cookies.is_from_a_page(http):
                    response.ClearField(name)
                return keep(http, value)
        return {}

    def _credentials(self, http: falcon.Request) -> list[tuple[str, str]]:
        """The cookie counts only in a request that has no other."""
        if sent := [(name, value) for name in headers.CREDENTIALS if (value := http.get_header(name))]:
            return [(name, value) for name, value in sent if value.isascii() and value.isprintable()]
        token = self._cookies.token(http, optional=self.method.who == options_pb2.WHO_ANYONE)
        return [("authorization", f"Bearer {token}"), (headers.FROM_COOKIE, "1")] if token else []

    def _upload(self, request: Message, http: falcon.Request, metadata: Metadata) -> Any:
        self._send(iter(()), metadata=[*metadata, (headers.PREFLIGHT, "1")])  # apart, gRPC would read ahead of the gate
        uploads.check_upload_size(int(http.get_header("Content-Length") or 0))
        # A body that is cut off ends the messages early, for which the service refuses the call.
        return self._send(uploads.messages_of(request, body_chunks(http), lambda _error: None), metadata=metadata)

    def _read(self, request: Message, http: falcon.Request, segments: list[str], metadata: Metadata) -> None:
        for field, segment in zip(self.segments, segments, strict=True):
            decoding.set_parameter(request, (field,), field.json_name, segment)
        writes = self.verb != "GET"
        if self._verb_field:
            decoding.set_parameter(request, self._verb_field, ":method", self.verb)
        data = self._body(http, metadata) if writes and not self.is_upload else b""
        if self.body_field and self.body_field.type == self.body_field.TYPE_BYTES:
            setattr(request, self.body_field.name, data)
        elif data and (text := jsontext.decode(data, "The body")) and not text.isspace():
            self._read_body(request, text)
        for header, path in self.headers.items():
            if value := http.get_header(header):
                decoding.set_parameter(request, path, header, value)
            elif writes and value is not None:
                decoding.refuse_empty(header)
        if http.query_string:
            self._read_parameters(request, http, writes=writes)

    def _read_parameters(self, request: Message, http: falcon.Request, *, writes: bool) -> None:
        jsontext.decode(unquote_to_bytes(http.query_string), "The query string")  # falcon would replace bad bytes
        decoding.refuse_rival_names(self.parameters, http.params)
        for key, given in http.params.items():
            if not isinstance(given, str):
                raise TenonError(Reason.INVALID_REQUEST, f"The parameter {quoted(key)} is given more than once.")
            if key in self.parameters:
                if writes and not given and key != "message":
                    decoding.refuse_empty(key)
                decoding.set_parameter(request, self.parameters[key], key, given)
            elif self._others:
                getattr(request, self._others)[key] = given
            else:
                known = ", ".join(self.parameters) or "none"
                raise TenonError(Reason.INVALID_REQUEST, f"Unknown parameter {quoted(key)}. This route takes: {known}.")

    def _read_body(self, request: Message, text: str) -> None:
        if self.body_field:
            decoding.set_body(request, self.body_field, text)
        elif self.has_body:
            document = jsontext.parse(text, "The body")
            decoding.set_keys(request, self.keys, document)
            if self.method.writes_environment:
                decoding.refuse_null_selectors(self.keys, document)
        elif self.verb == "DELETE" and jsontext.parse(text, "The body") not in ({}, None):
            raise TenonError(Reason.INVALID_REQUEST, "A DELETE takes no body. Put its parameters in the query string.")

    def _body(self, http: falcon.Request, metadata: Metadata) -> bytes:
        chunked, stated = http.get_header("Transfer-Encoding"), int(http.get_header("Content-Length") or 0)
        if chunked or stated > limits.ANONYMOUS_BODY_BYTES:
            if self.method.who != options_pb2.WHO_ANYONE:  # no stranger makes this process hold or parse a large body
                self._send(self.method.request_type(), metadata=[*metadata, (headers.PREFLIGHT, "1")])
            check_size(self.method, stated)
        require_body(http, self.method.size_limit)
        try:
            data = http.stream.read(self.method.size_limit + 1 if chunked else stated)
        except ConnectionError:
            raise _incomplete() from None
        check_size(self.method, len(data))
        if len(data) < stated:
            raise _incomplete()
        http.context.body_read = True
        return bytes(data)


def _incomplete() -> TenonError:
    return TenonError(Reason.INVALID_REQUEST, "The body did not arrive whole, so nothing was done. Send it again.")
