import itertools

import httpx
import pytest

from tenon.identity.v1.sessions_pb2 import SignInRequest
from tenon.identity.v1.sessions_pb2_grpc import SessionServiceStub
from tenon_gateway.app import create_app
from tenon_identity.authentication import credentials, throttle
from tenon_model.errors import Reason, TenonError
from tests.support.stack import OPERATOR, PASSWORD, ok

HOLDER, GUESSER, PROXY = "192.0.2.1", "198.51.100.1", "203.0.113.1"


@pytest.fixture(autouse=True)
def quick_hashes(monkeypatch):
    monkeypatch.setattr(credentials.passwords, "hash_password", lambda password: password)
    monkeypatch.setattr(credentials.passwords, "verify_password", lambda stored, password: stored == password)


def signing_in(channel):
    """Through a gateway on `channel`, which is told the client's address as a WSGI server would tell it."""
    app = create_app(channel)

    def attempt(address, forwarded_for=None, password="a wrong guess"):
        headers = {"X-Forwarded-For": forwarded_for} if forwarded_for else {}
        with httpx.Client(transport=httpx.WSGITransport(app, remote_addr=address), headers=headers) as http:
            body = {"email": OPERATOR, "password": password}
            return http.post("http://tenon/api/v1/auth/sign-in/email", json=body).status_code

    return attempt


@pytest.fixture(params=["one process", "apart"])
def attempt(request, time, stack):
    return signing_in(stack.node.public if request.param == "one process" else stack.grpc)


def verdicts(attempts):
    """How many of them are judged before the first is refused."""
    return len(list(itertools.takewhile(lambda status: status == 401, itertools.islice(attempts, 200))))


def test_a_guesser_keeps_only_themselves_waiting(attempt):
    assert verdicts(attempt(GUESSER) for _ in itertools.count()) == 5
    assert (attempt(HOLDER, password=PASSWORD), attempt(GUESSER, password=PASSWORD)) == (200, 429)


def test_nor_can_they_pass_for_the_holder_or_for_everyone(attempt):
    assert attempt(HOLDER, password=PASSWORD) == 200
    assert verdicts(attempt(GUESSER, HOLDER) for _ in itertools.count()) == 5
    assert verdicts(attempt(GUESSER, f"10.0.0.{number}") for number in itertools.count()) in (25, 45)
    assert (attempt(HOLDER, password=PASSWORD), attempt("192.0.2.2", password=PASSWORD)) == (200, 200)


def test_behind_a_proxy_a_patient_guesser_never_keeps_the_holder_out(attempt, time):
    for number in range(160):
        assert {attempt(PROXY, f"10.0.0.{number}, {GUESSER}"), attempt(PROXY)} <= {401, 429}
        time.passes(20)
    assert attempt(PROXY, HOLDER, password=PASSWORD) == 200


def test_what_a_client_puts_in_the_header_hides_nothing_that_the_proxy_adds(time, stack):
    attempt = signing_in(stack.grpc)
    forged = (f"{junk}, {GUESSER}" for junk in itertools.cycle(("a\tb", "x" * 9000, "\x7f")))
    assert verdicts(attempt(PROXY, header) for header in forged) == 5


def test_many_guessers_get_a_hundred_verdicts_an_hour_and_familiar_sources_still_sign_in(
    time, start_stack, database_url
):
    attempt = signing_in(start_stack(database_url=database_url).node.public)
    assert attempt(HOLDER, password=PASSWORD) == 200
    assert verdicts(attempt(f"10.0.0.{number}") for number in itertools.count()) == 100
    time.passes(3599)
    assert (attempt(HOLDER, password=PASSWORD), attempt("192.0.2.2", password=PASSWORD)) == (200, 429)
    time.passes(1)
    assert attempt("192.0.2.2", password=PASSWORD) == 200


def test_a_new_password_leaves_only_its_own_source_familiar(time, stack):
    attempt = signing_in(stack.node.public)
    assert attempt(GUESSER, password=PASSWORD) == 200
    ok(stack.operator.post("/auth/change-password", {"currentPassword": PASSWORD, "newPassword": "another one"}))
    assert verdicts(attempt(f"10.0.0.{number}") for number in itertools.count()) == 100
    assert attempt(GUESSER) == 429
    stack.sign_in(password="another one")


def test_a_grpc_caller_cannot_name_its_own_address(time, stack):
    attempt = signing_in(stack.node.public)
    for _ in range(6):
        with pytest.raises(TenonError) as failed:
            SessionServiceStub(stack.grpc).SignIn(SignInRequest(email=OPERATOR), metadata=[("x-forwarded-for", HOLDER)])
    assert failed.value.reason is Reason.TOO_MANY_REQUESTS
    assert (attempt(HOLDER, password=PASSWORD), attempt("127.0.0.1", HOLDER)) == (200, 429)


@pytest.mark.parametrize(
    ("hop", "source"),
    [
        ("192.0.2.1:4711", HOLDER),
        ("::ffff:192.0.2.1", HOLDER),
        ("2001:db8::1", "2001:db8::/64"),
        ("[2001:db8::ffff:2]:4711", "2001:db8::/64"),
        ("fe80::1%eth0", "fe80::/64"),
        ("a\0 b", "unknown"),
        ("", "unknown"),
    ],
)
def test_an_address_counts_as_its_subscriber_however_it_is_written(hop, source):
    assert throttle.source_of([hop]) == source
