"""Reads a REST request's path, query string, headers and body into its RPC's message."""

from collections.abc import Callable
from urllib.parse import unquote_to_bytes

import falcon
from google.protobuf.message import Message

from tenon.api.v1 import options_pb2
from tenon_gateway import decoding
from tenon_gateway.fields import map_value, marked, rest_options
from tenon_gateway.streams import require_body
from tenon_model import jsontext, limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_rpc import uploads
from tenon_rpc.contracts import Method
from tenon_rpc.requests import check_size


class RequestReader:
    """Where each field of one route's request comes from."""

    def __init__(self, method: Method, verb: str, template: str, body: str, *, is_open_ended: bool) -> None:
        """`body` is as in an `HttpRule`."""
        self._method, self._verb, self._is_upload = method, verb, method.descriptor.client_streaming
        request = method.descriptor.input_type
        self.segments = [request.fields_by_name[part[1:-1]] for part in template.split("/") if part[:1] == "{"]
        self.has_body, self.body_field = bool(body), request.fields_by_name.get(body)
        keyed = decoding.fields_by_key(request)
        self.headers = {header: path for path in keyed.values() if (header := rest_options(path[-1]).header)}
        elsewhere = {*self.segments, self.body_field, *(path[-1] for path in self.headers.values())}
        self._verb_field = self.headers.pop(":method", None)
        elsewhere |= {field for field in request.fields if field.name == "body"} if is_open_ended else set()
        if self._is_upload:
            elsewhere |= {request.fields_by_name[name] for name in uploads.FIELDS}
        self.keys = {key: path for key, path in keyed.items() if path[-1] not in elsewhere}
        # A secret in a query string would end up in the logs of every proxy on the way.
        plain = {
            key: path
            for key, path in self.keys.items()
            if not path[-1].GetOptions().debug_redact or rest_options(path[-1]).in_query
        }
        self.parameters = {key: path for key, path in plain.items() if not map_value(path[-1])}
        self._others = marked(request, "other_parameters")
        self.cookie_field = marked(request, "sign_in_cookie")

    def read(self, request: Message, http: falcon.Request, segments: list[str], admit: Callable[[], object]) -> None:
        """`admit` has the gate judge the caller alone."""
        for field, segment in zip(self.segments, segments, strict=True):
            decoding.set_parameter(request, (field,), field.json_name, segment)
        writes = self._verb != "GET"
        if self._verb_field:
            decoding.set_parameter(request, self._verb_field, ":method", self._verb)
        data = self._body(http, admit) if writes and not self._is_upload else b""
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
            if self._method.writes_environment:
                decoding.refuse_null_selectors(self.keys, document)
        elif self._verb == "DELETE" and jsontext.parse(text, "The body") not in ({}, None):
            raise TenonError(Reason.INVALID_REQUEST, "A DELETE takes no body. Put its parameters in the query string.")

    def _body(self, http: falcon.Request, admit: Callable[[], object]) -> bytes:
        chunked, stated = http.get_header("Transfer-Encoding"), int(http.get_header("Content-Length") or 0)
        if chunked or stated > limits.ANONYMOUS_BODY_BYTES:
            if self._method.who != options_pb2.WHO_ANYONE:  # no stranger makes this process hold or parse a large body
                admit()
            check_size(self._method, stated)
        require_body(http, self._method.size_limit)
        try:
            data = http.stream.read(self._method.size_limit + 1 if chunked else stated)
        except ConnectionError:
            raise _incomplete() from None
        check_size(self._method, len(data))
        if len(data) < stated:
            raise _incomplete()
        http.context.body_read = True
        return bytes(data)


def _incomplete() -> TenonError:
    return TenonError(Reason.INVALID_REQUEST, "The body did not arrive whole, so nothing was done. Send it again.")
