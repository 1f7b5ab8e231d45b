"""The client, against servers of the test's own on loopback."""

import gzip

import pytest

from tenon_outbound import sockets
from tenon_outbound.errors import AddressRefusedError, OutboundError
from tenon_outbound.http import GuardedClient
from tenon_outbound.policy import OutboundPolicy, address_of
from tenon_outbound.requests import Request
from tests.support import certificates
from tests.support.receivers import Receiver

CLIENT = GuardedClient(OutboundPolicy.parse("127.0.0.1"))


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def lookups(monkeypatch):
    """Stands in for DNS: every name is 127.0.0.1."""
    asked = []
    monkeypatch.setattr(sockets, "resolve", lambda host, _: asked.append(host) or [address_of("127.0.0.1")])
    return asked


def failure(request, **options):
    with pytest.raises(OutboundError) as caught:
        CLIENT.send(request, **options)
    return caught.value


def test_a_request_arrives_as_given_and_past_any_proxy(receiver, monkeypatch):
    receiver.answers["/in"] = (418, {"X-Kind": "tea"}, b"short")
    with Receiver() as proxy:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        url = f"http://me:secret@localhost:{receiver.port}/in?a=b"
        answer = CLIENT.send(Request("PUT", url, {"X-Name": "Zoë 李"}, b"body"))
    assert (answer.status, answer.headers["x-kind"], answer.body, proxy.requests) == (418, "tea", b"short", [])
    [got] = receiver.requests
    assert (got.method, got.path, got.body) == ("PUT", "/in?a=b", b"body")
    assert got.headers["host"] == f"localhost:{receiver.port}"
    assert got.headers["authorization"] == "Basic bWU6c2VjcmV0"
    assert got.headers["x-name"].encode("latin-1").decode() == "Zoë 李"


@pytest.mark.parametrize("setting", ["public", "off", "other.test"])
@pytest.mark.parametrize("host", ["127.0.0.1", "[::ffff:127.0.0.1]", "name.test"])
def test_an_address_that_is_not_allowed_gets_nothing(receiver, lookups, setting, host):
    with pytest.raises(AddressRefusedError):
        GuardedClient(OutboundPolicy.parse(setting)).send(Request("GET", f"http://{host}:{receiver.port}/"))
    assert receiver.requests == []


def test_a_name_is_resolved_once_and_a_redirect_is_checked_again(receiver, lookups):
    receiver.answers["/"] = (302, {"Location": f"http://other.test:{receiver.port}/inner"}, b"")
    with pytest.raises(AddressRefusedError):
        GuardedClient(OutboundPolicy.parse("public,name.test")).send(
            Request("GET", f"http://name.test:{receiver.port}/")
        )
    assert ([got.path for got in receiver.requests], lookups) == (["/"], ["name.test", "other.test"])


def test_credentials_follow_a_redirect_only_within_their_origin(receiver):
    with Receiver() as other:
        receiver.answers = {
            "/a": (307, {"Location": "/b"}, b""),
            "/b": (303, {"Location": f"{other.url}/c"}, b""),
            "/d": (307, {"Location": f"{other.url}/e"}, b""),
            "/round": (302, {"Location": "/round"}, b""),
        }
        url = receiver.url.replace("//", "//me:secret@")
        assert CLIENT.send(Request("POST", f"{url}/a", {"X-Token": "t"}, b"secret")).ok
        assert CLIENT.send(Request("POST", f"{url}/d", {}, b"secret")).status == 307
    [kept], [left] = receiver.at("/b"), other.requests
    assert (kept.method, kept.body, kept.headers["x-token"], "authorization" in kept.headers) == (
        "POST",
        b"secret",
        "t",
        True,
    )
    assert (left.method, left.body, left.headers.keys() & {"x-token", "authorization"}) == ("GET", b"", set())
    assert failure(Request("GET", f"{receiver.url}/round")).permanent


def test_tls_is_verified_and_never_left(receiver, trusted, tmp_path):
    with Receiver(trusted) as good, Receiver(certificates.issue(tmp_path / "unknown")) as unknown:
        good.answers = {"/": (200, {}, b"safe"), "/down": (302, {"Location": receiver.url}, b"")}
        assert CLIENT.send(Request("POST", good.url, body=b"x" * 300_000)).body == b"safe"
        assert CLIENT.send(Request("GET", f"{good.url}/down")).status == 302
        for url in (unknown.url, f"https://localhost:{good.port}"):
            assert "certificate" in failure(Request("GET", url)).message
    assert (len(good.requests), unknown.requests, receiver.requests) == (2, [], [])


@pytest.mark.parametrize("secure", [False, True])
@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_an_answer_that_drips_without_end_runs_out_of_time(trusted, secure, start):
    def drip(handler):
        handler.wfile.write(start)
        while not receiver.closing.wait(0.01):
            handler.wfile.write(b"a")

    with Receiver(trusted if secure else None) as receiver:
        receiver.answers["/"] = drip
        error = failure(Request("GET", f"{receiver.url}/?token=hunter2"), seconds=0.2)
    assert ("in time" in error.message, "hunter2" in error.message, error.permanent) == (True, False, False)


def test_an_answer_is_whole_and_bounded_once_unpacked(receiver):
    receiver.answers = {
        "/packed": (200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(200_000))),
        "/cut": (200, {"Content-Length": 10}, b"half"),
    }
    packed = Request("GET", f"{receiver.url}/packed")
    assert CLIENT.send(packed, max_bytes=200_000).body == bytes(200_000)
    assert failure(packed, max_bytes=199_999).permanent
    assert not failure(Request("GET", f"{receiver.url}/cut")).permanent
