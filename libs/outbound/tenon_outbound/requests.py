"""An outgoing HTTP request, and what it may be made of."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.message import Message
from typing import Final
from urllib.parse import unquote

from tenon_model import limits
from tenon_model.errors import quoted
from tenon_outbound.errors import OutboundError

METHODS: Final = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
REDIRECTS: Final = frozenset({301, 302, 303, 307, 308})

_PORTS = {"http": 80, "https": 443}
_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")
_CONNECTION_HEADERS = frozenset(
    {"host", "content-length", "transfer-encoding", "connection", "upgrade", "expect", "te"}
)


@dataclass(frozen=True, slots=True)
class Target:
    """A URL, taken apart once, so that what is checked is what is called."""

    scheme: str
    host: str
    """In lower case and ASCII. An IPv6 address has no brackets."""
    port: int
    path: str = field(repr=False)
    """With the query."""
    login: str | None = field(repr=False)
    """`USER:PASSWORD`."""

    @classmethod
    def parse(cls, url: str) -> "Target":
        # Through the package: importing `urllib3.util` would not wait for another thread that has half loaded it.
        from urllib3 import exceptions, util

        if len(url) > limits.URL_BYTES:
            raise _invalid(f"The URL is longer than {limits.URL_BYTES:,} characters, which is the limit.")
        try:
            parts = util.parse_url(url.strip())
        except (exceptions.LocationParseError, UnicodeError):
            parts = None
        if not parts or parts.scheme not in _PORTS or not parts.host or re.search(r"[\x00-\x20%]", parts.host):
            raise _invalid("The URL is not of the form https://HOST/PATH or http://HOST/PATH.")
        user, _, password = (parts.auth or "").partition(":")
        login = f"{unquote(user)}:{unquote(password)}" if parts.auth else None
        port = _PORTS[parts.scheme] if parts.port is None else parts.port
        return cls(parts.scheme, parts.host.strip("[]"), port, parts.request_uri, login)

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host.removesuffix(".")
        return host if self.port == _PORTS[self.scheme] else f"{host}:{self.port}"

    @property
    def origin(self) -> str:
        """What may be shown of a URL: its path and query can hold a credential."""
        return f"{self.scheme}://{self.authority}"


@dataclass(frozen=True, slots=True)
class Request:
    """One HTTP request. Making it raises OutboundError if it could never be sent."""

    method: str
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    body: bytes | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise _invalid(f"{quoted(self.method)} is not one of the methods {', '.join(METHODS)}.")
        Target.parse(self.url)
        size = sum(len(name) + len(value) for name, value in self.headers.items())
        if len(self.headers) > limits.HEADERS or size > limits.HEADER_BYTES:
            raise _invalid(f"A request may have {limits.HEADERS} headers, of {limits.HEADER_BYTES:,} bytes in all.")
        for name, value in self.headers.items():
            if not _HEADER_NAME.fullmatch(name):
                raise _invalid(f"{quoted(name)} is not a header's name.")
            if name.lower() in _CONNECTION_HEADERS:
                raise _invalid(f"Tenon sets the header {quoted(name)} itself. Leave it out.")
            if _CONTROLS.search(value):
                raise _invalid(f"The header {quoted(name)} holds a line break or another control character.")


@dataclass(frozen=True, slots=True)
class Response:
    """The answer to a request, whatever its status."""

    status: int
    headers: Mapping[str, str] = field(repr=False)
    """By names in lower case."""
    body: bytes = field(repr=False)

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def charset(self) -> str:
        message = Message()
        message["content-type"] = self.headers.get("content-type", "")
        return message.get_content_charset("utf-8")


def _invalid(message: str) -> OutboundError:
    return OutboundError(message, permanent=True)
