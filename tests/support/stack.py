"""All of Tenon in the test's process: the real services, gate, gateway and databases, and a real gRPC port."""

import json
import threading
from contextvars import Context
from http.cookiejar import CookieJar, DefaultCookiePolicy
from pathlib import Path

import httpx

from tenon_rpc.channel import Channel
from tenon_rpc.contracts import SERVICES
from tenon_server.folder import DataFolder
from tenon_server.settings import Settings
from tenon_server.wiring import Node
from tests.support.shared_app import app_of

OPERATOR = "operator@example.com"
PASSWORD = "correct horse battery"
EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name):
    return json.loads((EXAMPLES / f"{name}.json").read_text())


def no_cookies():
    """For an HTTP client that several callers share."""
    return CookieJar(DefaultCookiePolicy(allowed_domains=[]))


def ok(response, status=200):
    """The answer's JSON, without the envelope that some routes put around it."""
    assert response.status_code == status, response.text
    body = response.json()
    return body["data"] if isinstance(body, dict) and body.keys() == {"success", "data"} else body


def refused(response, status, code):
    """The error's message and details as one dict, whichever envelope it came in."""
    assert response.status_code == status, response.text
    body = response.json()
    error = body["error"] | body["error"].get("details", {}) if body.get("success") is False else body
    assert error["code"] == code, response.text
    return error


class Client:
    """One caller, over REST and over gRPC. Keyword arguments of a REST call become its query parameters."""

    def __init__(self, server, token=None):
        self._server = server
        self.token = token

    def request(self, verb, path, body=None, *, headers=None, content=None, **parameters):
        headers = {**dict(self._credential()), **(headers or {})}
        return self._server.http.request(
            verb, path, json=body, content=content, headers=headers, params=parameters or None
        )

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, body=None, **options):
        return self.request("POST", path, body, **options)

    def put(self, path, body=None, **options):
        return self.request("PUT", path, body, **options)

    def patch(self, path, body=None, **options):
        return self.request("PATCH", path, body, **options)

    def delete(self, path, **options):
        return self.request("DELETE", path, **options)

    def stub(self, stub_class):
        """A generated stub that calls over the network as this caller, and raises TenonError."""
        return stub_class(self)

    def unary_unary(self, path, **_):
        return lambda request, **options: self._server.grpc.unary_unary(path)(
            request, metadata=self._credential(), **options
        )

    def unary_stream(self, path, **_):
        return lambda request, **options: self._server.grpc.unary_stream(path)(
            request, metadata=self._credential(), **options
        )

    def stream_unary(self, path, **_):
        return lambda requests: self._server.grpc.stream_unary(path)(requests, metadata=self._credential())

    def _credential(self):
        return [("authorization", f"Bearer {self.token}")] if self.token else []


class Server:
    """Whatever has an `http` client and a `grpc` channel."""

    def client(self, token=None):
        return Client(self, token)

    def sign_in(self, email=OPERATOR, password=PASSWORD):
        answer = self.client().post("/auth/sign-in/email", {"email": email, "password": password})
        return self.client(ok(answer)["token"])


class Stack(Server):
    def __init__(self, folder, database_url=None, posture="single", artifacts=(), workers=None, **environment):
        self.folder, self._workers = folder, workers
        self.environment = {
            "OS_DATABASE_URL": database_url,
            "OS_TENANCY_POSTURE": posture,
            "OS_PLATFORM_OWNER_EMAIL": OPERATOR,
            "OS_PLATFORM_OWNER_PASSWORD": PASSWORD,
            "OS_OUTBOUND": "127.0.0.1",
            **environment,
        }
        self.node, self._listening = None, threading.RLock()
        self._start(artifacts)
        self.operator = self.sign_in()

    @property
    def grpc_address(self):
        """The port opens at its first use, which most tests never make."""
        with self._listening:
            if self._address is None:  # in a new context, or every call would have the first user's
                self._address = f"127.0.0.1:{Context().run(self.node.listen, '127.0.0.1:0')}"
            return self._address

    @grpc_address.setter
    def grpc_address(self, address):
        self._address = address

    @property
    def grpc(self):
        with self._listening:
            self._channel = self._channel or Channel(None, dict.fromkeys(SERVICES, self.grpc_address))
            return self._channel

    def restart(self, artifacts=(), **environment):
        """Clients made before go on working."""
        self.close()
        self.environment |= environment
        self._start(artifacts)

    def peer(self, stub_class):
        """A generated stub that calls as one of Tenon's own services."""
        return stub_class(self.node.peers)

    def close(self):
        if self.node:
            if self._channel:
                self._channel.close()
            self.node.close()
            self.node = None

    def _start(self, artifacts):
        named = [(f"artifact {number}", artifact) for number, artifact in enumerate(artifacts, 1)]
        node = Node(Settings.read(self.environment), DataFolder(self.folder), artifacts=named, workers=self._workers)
        try:
            node.open()
            node.start()
        except BaseException:
            node.close()
            raise
        self.node, self._address, self._channel = node, None, None
        self.http = httpx.Client(
            transport=httpx.WSGITransport(app_of(node)), cookies=no_cookies(), base_url="http://tenon/api/v1"
        )
