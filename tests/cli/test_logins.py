import os
import stat
from pathlib import Path

import pytest

from tenon_cli.logins import Logins, local_login
from tenon_client import Client, errors
from tests.support.certificates import issue
from tests.support.people import new_key
from tests.support.stack import OPERATOR, PASSWORD


@pytest.fixture
def stack(start_stack):
    return start_stack()


def log_in(tenon, stack):
    tenon(f"login {stack.grpc_address} --email {OPERATOR}", stdin=f"{PASSWORD}\r\n")


def test_a_login_is_private_and_logout_ends_its_session(tenon, stack):
    tenon.error(f"login {stack.grpc_address} --email {OPERATOR}", "INVALID_EMAIL_OR_PASSWORD", stdin="wrong\n")
    assert not Logins.path().exists()
    log_in(tenon, stack)
    assert stat.S_IMODE(Logins.path().stat().st_mode) == 0o600
    assert PASSWORD not in Logins.path().read_text()
    assert tenon.json("whoami")["user"]["email"] == OPERATOR
    token = Logins.load().of(None).credential
    tenon("logout")
    assert token not in Logins.path().read_text()
    with Client(stack.grpc_address, token) as client, pytest.raises(errors.UnauthenticatedError):
        client.whoami()


def test_an_api_key_logs_in_and_outlives_logout(tenon, stack):
    key = new_key(stack, stack.operator)
    tenon.error(f"login {stack.grpc_address} --api-key", "UNAUTHENTICATED", stdin="osk_wrong\n")
    assert key.token not in tenon(f"login {stack.grpc_address} --api-key", stdin=key.token)
    assert f"{OPERATOR} (by API key)" in tenon("whoami")
    tenon("logout")
    assert key.get("/packages").is_success


def test_a_credential_goes_only_to_its_own_server(tenon, stack, start_stack, monkeypatch):
    other = start_stack()
    log_in(tenon, stack)
    assert "not logged in" in tenon.error(f"whoami --server {other.grpc_address}", "UNAUTHENTICATED")["message"]
    log_in(tenon, other)
    assert tenon.json("whoami")["server"] == other.grpc_address
    assert tenon.json(f"whoami --server {stack.grpc_address}")["server"] == stack.grpc_address
    monkeypatch.setenv("TENON_TOKEN", stack.operator.token)
    assert "TENON_SERVER" in tenon.error("whoami", "INVALID_REQUEST")["message"]


def test_an_ended_session_and_a_stopped_server_say_what_to_do(tenon, stack):
    log_in(tenon, stack)
    stack.operator.post("/auth/revoke-other-sessions")
    assert "tenon login" in tenon("get packages", 1)
    stack.close()
    assert stack.grpc_address in tenon.error("get packages", "SERVICE_UNAVAILABLE", 4)["message"]
    assert "stays valid" in tenon("logout", 4)
    assert Logins.load().servers == []


def test_a_data_folder_above_logs_in_only_if_it_is_ones_own_and_on_loopback(tenon, stack, write, monkeypatch):
    write("../.tenon/operator.token", stack.operator.token)
    write("../.tenon/grpc.address", stack.grpc_address)
    assert tenon.json("whoami")["server"] == stack.grpc_address
    with monkeypatch.context() as patch:
        patch.setattr(os, "geteuid", lambda: Path().stat().st_uid + 1)
        tenon.error("whoami", "UNAUTHENTICATED")
    write("../.tenon/grpc.address", "tenon.invalid:50051")
    assert local_login() is None


def test_a_login_keeps_its_authority_wherever_it_is_used(tenon, start_stack, here, monkeypatch):
    tls = issue(here / "tls")
    stack = start_stack(OS_TLS_CERT_FILE=str(tls.certificate), OS_TLS_KEY_FILE=str(tls.key))
    line = f"login {stack.grpc_address} --email {OPERATOR}"
    assert "without TLS" in tenon(line, 4, stdin=PASSWORD)
    tenon(f"{line} --ca-file tls/ca.pem", stdin=PASSWORD)
    monkeypatch.chdir(here.parent)
    assert OPERATOR in tenon("whoami")


def test_a_password_can_be_changed(tenon, stack):
    log_in(tenon, stack)
    tenon("password", stdin=f"{PASSWORD}\nanother long one\n")
    assert stack.sign_in(password="another long one").token
