"""One REST route: how a request becomes an RPC, and its response an answer, as the RPC's options declare."""

import itertools
import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import falcon
from google.api.annotations_pb2 import http as http_option
from google.api.http_pb2 import HttpRule
from google.protobuf.message import Message

from tenon.api.v1 import options_pb2
from tenon_gateway.cookies import SessionCookies
from tenon_gateway.requests import RequestReader
from tenon_gateway.responses import ResponseWriter
from tenon_gateway.streams import Download, body_chunks
from tenon_model.errors import BootError, Reason, TenonError
from tenon_rpc import contracts, headers, uploads
from tenon_rpc.channel import Channel, Metadata
from tenon_rpc.contracts import Method
from tenon_rpc.request_ids import check_request_id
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
        self.method, self._rule, self._rest, self._cookies = method, rule, rest, cookies
        self.is_upload, self.is_download = method.descriptor.client_streaming, method.descriptor.server_streaming
        rpc = channel.stream_unary if self.is_upload else channel.unary_stream if self.is_download else None
        self._send = (rpc or channel.unary_unary)(method.path)

    # These two are made at first use, since making them for every route would slow each start.

    @cached_property
    def reader(self) -> RequestReader:
        return RequestReader(self.method, self.verb, self.template, self._rule.body, is_open_ended=self.is_open_ended)

    @cached_property
    def writer(self) -> ResponseWriter:
        return ResponseWriter(self.method.descriptor.output_type, self._rule.response_body, self._rest, self._cookies)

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
            self.reader.read(request, http, segments, lambda: self._preflight(self.method.request_type(), metadata))
        except TenonError as error:
            if error.reason is not Reason.INVALID_REQUEST:
                raise
            metadata.append((headers.UNREADABLE, json.dumps(error.message)))  # the gate's refusals come first
        if (pending := self.reader.cookie_field) and not getattr(request, pending):
            setattr(request, pending, self._cookies.pending(http))
        if self.is_download:
            download = Download(self._send(request, metadata=metadata))
            return download, download.headers
        response = self._upload(request, http, metadata) if self.is_upload else self._send(request, metadata=metadata)
        return self.writer.write(response, http)

    def _credentials(self, http: falcon.Request) -> list[tuple[str, str]]:
        """The cookie counts only in a request that has no other."""
        if sent := [(name, value) for name in headers.CREDENTIALS if (value := http.get_header(name))]:
            return [(name, value) for name, value in sent if value.isascii() and value.isprintable()]
        token = self._cookies.token(http, optional=self.method.who == options_pb2.WHO_ANYONE)
        return [("authorization", f"Bearer {token}"), (headers.FROM_COOKIE, "1")] if token else []

    def _preflight(self, nothing: Message | Iterator[Message], metadata: Metadata) -> None:
        self._send(nothing, metadata=[*metadata, (headers.PREFLIGHT, "1")])

    def _upload(self, request: Message, http: falcon.Request, metadata: Metadata) -> Any:
        self._preflight(iter(()), metadata)  # apart, gRPC would read ahead of the gate
        uploads.check_upload_size(int(http.get_header("Content-Length") or 0))
        # A body that is cut off ends the messages early, for which the service refuses the call.
        return self._send(uploads.messages_of(request, body_chunks(http), lambda _error: None), metadata=metadata)
