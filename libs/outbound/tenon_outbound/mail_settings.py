"""Where mail is handed in, and whom it is from: the settings `OS_SMTP_URL` and `OS_EMAIL_FROM`."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

import msgspec

_ATOM = r"""[^\x00-\x20\x7f-\xa0\u2028\u2029\ud800-\udfff()<>\[\]:;@\\,."]+"""
_ADDRESS = re.compile(rf"(?!.*=\?){_ATOM}(?:\.{_ATOM})*@{_ATOM}(?:\.{_ATOM})*")
_NAMED = re.compile(r'"?(.*?)"?\s*<([^<>]*)>')
_PORTS = {"smtp": 587, "smtps": 465}


def is_mail_address(text: str) -> bool:
    """One bare address, in any script, with nothing that a header or an SMTP command would read as more."""
    return len(text) <= 254 and _ADDRESS.fullmatch(text) is not None


class Mailbox(msgspec.Struct, frozen=True):
    """An address, and the name to show for it."""

    address: str
    name: str = ""

    @classmethod
    def parse(cls, text: str) -> "Mailbox":
        named = _NAMED.fullmatch(text.strip())
        mailbox = cls(named[2].strip(), named[1]) if named else cls(text.strip())
        if not is_mail_address(mailbox.address):
            raise ValueError("must be one address, such as tenon@example.com or `Tenon <tenon@example.com>`")
        return mailbox


@dataclass(frozen=True, slots=True)
class SmtpServer:
    """The server that takes all of Tenon's mail."""

    host: str
    port: int
    implicit_tls: bool
    user: str | None = None
    password: str = field(default="", repr=False)

    @classmethod
    def parse(cls, url: str) -> "SmtpServer":
        try:
            parts = urlsplit(url.strip())
            port = parts.port or _PORTS.get(parts.scheme)
        except ValueError:
            port = None
        if (
            not port
            or parts.scheme not in _PORTS
            or not parts.hostname
            or parts.path.strip("/")
            or parts.query
            or parts.fragment
        ):
            raise ValueError(
                "is no URL of the form smtp://USER:PASSWORD@HOST:PORT or smtps://USER:PASSWORD@HOST:PORT. "
                "Percent-encode any `/`, `?` or `#` in the password"
            )
        user = unquote(parts.username) if parts.username else None
        return cls(parts.hostname, port, parts.scheme == "smtps", user, unquote(parts.password or ""))
