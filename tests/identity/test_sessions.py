import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tenon_identity import deployment
from tenon_identity.authentication import credentials
from tenon_model.admission.pools import without_seat
from tests.support.people import new_key, new_user
from tests.support.stack import OPERATOR, PASSWORD, ok, refused

DAY = 24 * 3600


def attempt(stack, email=OPERATOR, password="a wrong guess"):
    return stack.client().post("/auth/sign-in/email", {"email": email, "password": password})


def signed_in(client):
    return ok(client.get("/auth/get-session")) is not None


def test_signing_in_ignores_the_case_of_the_address(stack):
    answer = ok(attempt(stack, " Operator@Example.COM ", PASSWORD))
    assert (answer["redirect"], answer["user"]["email"]) == (False, OPERATOR)
    current = ok(stack.client(answer["token"]).get("/auth/get-session"))
    assert set(current["user"]["positions"]) == {"platform_admin", "org_owner", "everyone"}
    assert current["session"]["activeOrganizationId"] == "org_default"


def test_there_is_no_session_for_a_stranger_a_key_or_after_signing_out(stack, operator):
    key = new_key(stack, operator)
    for _ in range(2):
        assert ok(operator.post("/auth/sign-out", {})) == {"success": True}
    assert not any(map(signed_in, (stack.client(), stack.client("made up"), key, operator)))


def test_a_session_lasts_seven_days(time, stack, operator):
    time.passes(7 * DAY - 1)
    assert signed_in(operator)
    time.passes(1)
    assert not signed_in(operator)


def test_a_listed_session_has_a_handle_that_revokes_it_but_signs_nobody_in(stack, operator):
    second, stranger = stack.sign_in(), new_user(stack, "stranger")
    handle = ok(second.get("/auth/get-session"))["session"]["token"]
    listed = [session["token"] for session in ok(operator.get("/auth/list-sessions"))]
    assert (len(listed), handle in listed, signed_in(stack.client(handle))) == (2, True, False)
    refused(stranger.post("/auth/revoke-session", {"token": handle}), 404, "RESOURCE_NOT_FOUND")
    assert signed_in(second)
    ok(operator.post("/auth/revoke-session", {"token": handle}))
    assert (signed_in(operator), signed_in(second)) == (True, False)


@pytest.mark.parametrize(("route", "stays"), [("revoke-other-sessions", True), ("revoke-sessions", False)])
def test_a_user_ends_their_own_sessions_and_no_others(stack, operator, route, stays):
    second, stranger = stack.sign_in(), new_user(stack, "stranger")
    ok(operator.post(f"/auth/{route}", {}))
    assert (signed_in(operator), signed_in(second), signed_in(stranger)) == (stays, False, True)


def test_an_address_without_an_account_gets_the_same_answers_for_the_same_work(time, stack, monkeypatch):
    hashed = []
    for name in ("hash_password", "verify_password"):
        real = getattr(credentials.passwords, name)
        monkeypatch.setattr(credentials.passwords, name, lambda *given, real=real: hashed.append(1) or real(*given))

    def answers(email):
        hashed.clear()
        return [(answer.status_code, answer.text, len(hashed)) for answer in (attempt(stack, email) for _ in range(7))]

    known = answers(OPERATOR)
    assert [(status, hashes) for status, _, hashes in known] == [(401, n) for n in range(1, 6)] + [(429, 5)] * 2
    assert answers("nobody@example.com") == known


def test_the_wait_doubles_and_a_success_forgets_the_failures(time, stack):
    for _ in range(5):
        attempt(stack)
    assert "15 seconds" in refused(attempt(stack, password=PASSWORD), 429, "TOO_MANY_REQUESTS")["message"]
    time.passes(15)
    assert attempt(stack).status_code == 401
    assert "30 seconds" in refused(attempt(stack, OPERATOR.upper()), 429, "TOO_MANY_REQUESTS")["message"]
    time.passes(30)
    assert [attempt(stack, password=PASSWORD).status_code for _ in range(8)] == [200] * 8
    assert [attempt(stack).status_code for _ in range(2)] == [401] * 2


def test_guesses_sent_side_by_side_to_two_replicas_get_five_verdicts(start_stack, postgres, monkeypatch):
    url = postgres.create_database()
    replicas = [start_stack(database_url=url, OS_SECRET_KEY="k" * 32) for _ in range(2)]
    all_admitted, matches = threading.Barrier(10, timeout=30), credentials.matches

    def side_by_side(*given):
        with without_seat():
            all_admitted.wait()
        return matches(*given)

    monkeypatch.setattr(credentials, "matches", side_by_side)
    with ThreadPoolExecutor(10) as pool:
        statuses = list(pool.map(lambda replica: attempt(replica).status_code, replicas * 5))
    assert sorted(statuses) == [401] * 5 + [429] * 5


def test_a_sign_in_under_way_does_not_survive_a_reset(stack, monkeypatch):
    matches = credentials.matches

    def reset_meanwhile(*given):
        deployment.reset_password(stack.node.database("identity"), OPERATOR)
        return matches(*given)

    monkeypatch.setattr(credentials, "matches", reset_meanwhile)
    refused(attempt(stack, password=PASSWORD), 401, "INVALID_EMAIL_OR_PASSWORD")
