"""The outside, as tests see it: an HTTP server and a mail server of their own, on loopback."""

import email
import email.policy
import json
import ssl
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.postgres import free_port
from tests.support.processes import eventually


def server_context(tls):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tls.certificate, tls.key)
    return context


@dataclass
class Received:
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver:
    """Keeps each request. `answers[PATH]` is `(status, headers, body)`, or a function of the handler that gives one."""

    def __init__(self, tls=None):
        self.requests, self.answers, self.closing = [], {}, threading.Event()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                headers = {name.lower(): value for name, value in self.headers.items()}
                receiver.requests.append(Received(self.command, self.path, headers, body))
                answer = receiver.answers.get(self.path.partition("?")[0], (200, {}, b""))
                if answer := answer(self) if callable(answer) else answer:
                    status, headers, body = answer
                    self.send_response(status)
                    for name, value in ({"Content-Length": len(body)} | headers).items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(body)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer  # noqa: N815

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.socket.listen(128)
        self._server.handle_error = lambda *_: None  # a client that hangs up
        if tls:
            self._server.socket = server_context(tls).wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def at(self, path):
        return [request for request in self.requests if request.path.partition("?")[0] == path]

    def wait_for(self, path, count=1):
        eventually(lambda: len(self.at(path)) >= count, 20)
        return self.at(path)


class MailServer:
    """Keeps each mail. `replies[ADDRESS]` refuses that recipient. The options are aiosmtpd's."""

    def __init__(self, **options):
        self.envelopes, self.logins, self.replies, self.port = [], [], {}, free_port()
        self.url = f"smtp://127.0.0.1:{self.port}"
        self._controller = Controller(
            self, "127.0.0.1", self.port, server_hostname="mail.test", authenticator=self._log_in, **options
        )

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    @property
    def messages(self):
        return [
            email.message_from_string(each.content.decode(), policy=email.policy.default) for each in self.envelopes
        ]

    def _log_in(self, server, _session, _envelope, _mechanism, given):
        encrypted = server.transport.get_extra_info("ssl_object") is not None
        self.logins.append((given.login.decode(), given.password.decode(), encrypted))
        return AuthResult(success=given.password != b"wrong", handled=False)

    async def handle_RCPT(self, _server, _session, envelope, address, _options):  # noqa: N802
        envelope.rcpt_tos.append(address)
        return self.replies.get(address, "250 OK")

    async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
        self.envelopes.append(envelope)
        return "250 OK"
