"""Sends mail through the operator's SMTP server. `OS_OUTBOUND` does not bind that address: the operator chose it."""

import base64
import re
import smtplib
import socket
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from email import policy, utils
from email.header import Header
from email.message import EmailMessage
from urllib.parse import quote

import idna

from tenon_model import limits
from tenon_model.errors import quoted
from tenon_outbound import sockets
from tenon_outbound.errors import OutboundError
from tenon_outbound.mail_settings import Mailbox, SmtpServer, is_mail_address
from tenon_outbound.policy import Address, address_of

_BREAKS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_PLAIN_HEADER = re.compile(r"(?!.*=\?)[ -~]{0,900}")
_POLICY = policy.SMTPUTF8.clone(refold_source="none")


@dataclass(frozen=True, slots=True)
class Mail:
    """One message to one recipient, so that it either went or did not."""

    id: str
    """Becomes the Message-ID. A retry gives the same, so that a mailbox can drop the double."""
    to: str
    subject: str
    text: str = field(repr=False)
    html: str | None = field(default=None, repr=False)
    """Whoever builds it escapes users' text."""
    reply_to: str | None = None


class Mailer:
    """An SMTP client. It takes up TLS wherever that is offered, and always verifies the certificate."""

    def __init__(self, server: SmtpServer, sender: Mailbox) -> None:
        self._server, self._sender = server, sender

    def send(self, mail: Mail, *, seconds: float = limits.OUTBOUND_SECONDS) -> None:
        """Returns once the server has taken the mail. Raises OutboundError, which is permanent for a 5xx reply."""
        sender, recipient = _on_the_wire(self._sender.address), _on_the_wire(mail.to)
        message = _compose(mail, Mailbox(sender, self._sender.name), recipient)
        try:
            with ExitStack() as opened:
                session = self._open(opened, sender.rpartition("@")[2], time.monotonic() + seconds)
                if not message.isascii() and not session.has_extn("smtputf8"):
                    raise OutboundError("The mail server takes no address outside ASCII (SMTPUTF8).", permanent=True)
                session.sendmail(sender, [recipient], message, () if message.isascii() else ("SMTPUTF8",))
                with suppress(OSError):  # the mail has been taken
                    session.quit()
        except smtplib.SMTPRecipientsRefused as error:
            raise _refusal(*error.recipients[recipient]) from None
        except smtplib.SMTPResponseException as error:
            raise _refusal(error.smtp_code, error.smtp_error) from None
        except OSError as error:
            raise OutboundError(f"The mail server {sockets.describe(error)}.", permanent=False) from None

    def _open(self, opened: ExitStack, own_name: str, deadline: float) -> smtplib.SMTP:
        server, encrypted = self._server, self._server.implicit_tls
        connection = opened.enter_context(sockets.dial(sockets.resolve(server.host, deadline), server.port, deadline))
        peer = address_of(connection.getpeername()[0])
        if encrypted:
            connection = sockets.secured(connection, server.host, deadline)
        session = _session(opened, connection, own_name)
        _expect(220, session.getreply())
        session.ehlo_or_helo_if_needed()
        if not encrypted and session.has_extn("starttls"):
            _expect(220, session.docmd("STARTTLS"))
            # A new session, since nothing that was said or buffered in the clear may count.
            session, encrypted = _session(opened, sockets.secured(connection, server.host, deadline), own_name), True
            session.ehlo_or_helo_if_needed()
        if server.user is not None:
            check_safe_to_log_in(peer, encrypted=encrypted)
            _log_in(session, server.user, server.password)
        return session


def check_safe_to_log_in(peer: Address | None, *, encrypted: bool) -> None:
    if not encrypted and not (peer and peer.is_loopback):
        message = "The mail server offers no STARTTLS, so the password was not sent. Use smtps:// in OS_SMTP_URL."
        raise OutboundError(message, permanent=False)


def _session(opened: ExitStack, connection: socket.socket, own_name: str) -> smtplib.SMTP:
    session = opened.enter_context(closing(smtplib.SMTP(local_hostname=own_name)))
    session.sock = connection
    return session


def _log_in(session: smtplib.SMTP, user: str, password: str) -> None:
    """smtplib's own login takes only ASCII."""

    def encoded(text: str) -> str:
        return base64.b64encode(text.encode()).decode()

    offered = session.esmtp_features.get("auth", "").upper().split()
    if "PLAIN" in offered:
        _expect(235, session.docmd("AUTH PLAIN", encoded(f"\0{user}\0{password}")))
    elif "LOGIN" in offered:
        _expect(334, session.docmd("AUTH LOGIN"))
        _expect(334, session.docmd(encoded(user)))
        _expect(235, session.docmd(encoded(password)))
    else:
        raise OutboundError("The mail server offers neither AUTH PLAIN nor AUTH LOGIN.", permanent=True)


def _expect(code: int, reply: tuple[int, bytes]) -> None:
    if reply[0] != code:
        raise smtplib.SMTPResponseException(*reply)


def _refusal(code: int, reply: bytes | str) -> OutboundError:
    text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
    return OutboundError(f"The mail server answered {code} {quoted(text)}.", permanent=500 <= code < 600)


def _on_the_wire(address: str) -> str:
    """With its domain in ASCII, which every server takes."""
    if is_mail_address(address):
        local, _, domain = address.rpartition("@")
        with suppress(idna.IDNAError):
            return f"{local}@{domain if domain.isascii() else idna.encode(domain, uts46=True).decode()}"
    raise OutboundError(f"{quoted(address)} is not one email address.", permanent=True)


def _compose(mail: Mail, sender: Mailbox, recipient: str) -> bytes:
    message = EmailMessage(_POLICY)
    # Set as they are: the parser would decode a subject that looks like an encoded word, line breaks and all.
    message.set_raw("From", f"{_phrase(sender.name)} <{sender.address}>" if sender.name else sender.address)
    message.set_raw("To", recipient)
    if mail.reply_to:
        message.set_raw("Reply-To", _on_the_wire(mail.reply_to))
    message.set_raw("Subject", _header_text(mail.subject))
    message.set_raw("Message-ID", f"<{quote(mail.id, safe='')}@{sender.address.rpartition('@')[2]}>")
    message.set_raw("Date", utils.formatdate(usegmt=True))
    message.set_raw("Auto-Submitted", "auto-generated")
    message.set_content(mail.text, cte="quoted-printable")
    if mail.html is not None:
        message.add_alternative(mail.html, subtype="html", cte="quoted-printable")
    return message.as_bytes()


def _header_text(text: str) -> str:
    line = _BREAKS.sub(" ", text).strip()
    return line if _PLAIN_HEADER.fullmatch(line) else Header(line, "utf-8", header_name="Subject").encode()


def _phrase(name: str) -> str:
    text = _header_text(name)
    return text if text.startswith("=?") else f'"{utils.quote(text)}"'
