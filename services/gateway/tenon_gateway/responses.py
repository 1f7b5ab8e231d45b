"""Writes an RPC's response as the body and the headers of a REST answer."""

from typing import Any

import falcon
from google.protobuf.descriptor import Descriptor
from google.protobuf.message import Message

from tenon.api.v1 import options_pb2
from tenon_gateway import envelopes
from tenon_gateway.cookies import SessionCookies
from tenon_gateway.encoding import field_encoder, message_encoder
from tenon_gateway.fields import marked, rest_options


class ResponseWriter:
    """Where each field of one route's response goes."""

    def __init__(self, response: Descriptor, body: str, rest: options_pb2.Rest, cookies: SessionCookies) -> None:
        """`body` is an `HttpRule`'s `response_body`."""
        self._envelope, self._ends_session, self._cookies = rest.envelope, rest.ends_session, cookies
        self._headers = {header: field.name for field in response.fields if (header := rest_options(field).header)}
        self._new_token, self._pending = marked(response, "session_token"), marked(response, "sign_in_cookie")
        self._links = [field.name for field in response.fields if rest_options(field).link]
        self.body_field = response.fields_by_name.get(body)
        self._encode = field_encoder(self.body_field) if self.body_field else message_encoder(response)

    def write(self, response: Message, http: falcon.Request) -> tuple[Any, dict[str, str]]:
        if self._links and http.get_header("Sec-Fetch-Site") != "same-origin":  # such a page knows its origin better
            site = self._cookies.public_url or f"{http.forwarded_scheme}://{http.forwarded_host}"
            for name in self._links:
                setattr(response, name, site + getattr(response, name))
        sent = {header: value for header, name in self._headers.items() if (value := getattr(response, name))}
        sent |= self._cookie(http, response, hidden="Location" in sent)
        return envelopes.success(self._envelope, self._encode(response)), sent

    def _cookie(self, http: falcon.Request, response: Message, *, hidden: bool) -> dict[str, str]:
        """The header that sets one. Its value leaves the body if that is `hidden`, or is for one of Tenon's pages."""
        if self._ends_session:
            return self._cookies.end(http)
        for name, keep in ((self._new_token, self._cookies.begin), (self._pending, self._cookies.keep_pending)):
            if name and (value := getattr(response, name)):
                if hidden or self._cookies.is_from_a_page(http):
                    response.ClearField(name)
                return keep(http, value)
        return {}
