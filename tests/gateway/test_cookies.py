from http.cookies import SimpleCookie

import pytest

from tests.support.stack import OPERATOR, PASSWORD, ok, refused

OWN, OTHER = "http://tenon", "http://elsewhere.example"
KEY = {"name": "a key"}


def sign_in(stack, **headers):
    return stack.client().post("/auth/sign-in/email", {"email": OPERATOR, "password": PASSWORD}, headers=headers)


def cookie_of(response):
    [cookie] = SimpleCookie(response.headers["set-cookie"]).values()
    return cookie


def browser(stack, **headers):
    cookie = cookie_of(sign_in(stack, **headers))
    return {"cookie": f"theme=dark; {cookie.key}={cookie.value}"}


def test_a_page_gets_a_cookie_that_no_script_can_read_and_no_token(start_stack):
    stack = start_stack()
    response = sign_in(stack, origin=OWN, referer=f"{OWN}/_console/login")
    cookie = cookie_of(response)
    assert (cookie["httponly"], cookie["samesite"], cookie["secure"], cookie["path"]) == (True, "Lax", "", "/")
    assert "token" not in ok(response)
    current = ok(stack.client().get("/auth/get-session", headers={"cookie": f"{cookie.key}={cookie.value}"}))
    assert current["user"]["email"] == OPERATOR
    assert "token" not in current["session"]


@pytest.mark.parametrize("headers", [{}, {"origin": OWN}, {"origin": OWN, "referer": f"{OWN}/my-app/"}])
def test_any_other_program_gets_the_token_too(start_stack, headers):
    response = sign_in(start_stack(), **headers)
    assert ok(response)["token"] == cookie_of(response).value


def test_another_site_can_neither_set_the_cookie_nor_remove_it(start_stack):
    stack = start_stack()
    assert "set-cookie" not in sign_in(stack, origin=OTHER, referer=f"{OTHER}/_console/").headers
    headers = browser(stack)
    assert "set-cookie" not in stack.client().post("/auth/sign-out", {}, headers=headers | {"origin": OTHER}).headers
    assert ok(stack.client().get("/auth/get-session", headers=headers))


@pytest.mark.parametrize("origin", [None, "null", OTHER, f"{OWN}:8080", f"{OWN}.example", "https://tenon"])
def test_a_write_by_cookie_needs_the_sites_own_origin(start_stack, origin):
    stack = start_stack(OS_CORS_ORIGINS="*")
    headers = browser(stack)
    refused(
        stack.client().post("/keys", KEY, headers=headers | ({"origin": origin} if origin else {})), 403, "FORBIDDEN"
    )
    assert stack.client().post("/keys", KEY, headers=headers | {"origin": OWN}).is_success
    assert (
        "access-control-allow-credentials"
        not in stack.client().get("/keys", headers=headers | {"origin": OTHER}).headers
    )


def test_a_bearer_token_is_judged_alone(start_stack):
    stack = start_stack()
    headers = browser(stack)
    assert stack.operator.post("/keys", KEY, headers=headers).is_success
    refused(stack.client("ended").get("/keys", headers=headers), 401, "UNAUTHENTICATED")


def test_signing_out_ends_the_session_and_removes_the_cookie(start_stack):
    stack = start_stack()
    headers = browser(stack) | {"origin": OWN}
    cookie = cookie_of(stack.client().post("/auth/sign-out", {}, headers=headers))
    assert (cookie.value, cookie["max-age"]) == ("", "0")
    assert ok(stack.client().get("/auth/get-session", headers=headers)) is None


@pytest.mark.parametrize(
    ("settings", "proxy", "origin"),
    [
        ({"OS_PUBLIC_URL": "https://app.example.com:443/"}, {}, "https://app.example.com"),
        ({}, {"x-forwarded-proto": "https"}, "https://tenon"),
    ],
)
def test_under_tls_only_a_secure_cookie_of_this_host_counts(start_stack, settings, proxy, origin):
    stack = start_stack(**settings)
    cookie = cookie_of(sign_in(stack, origin=origin, **proxy))
    assert (cookie.key, cookie["secure"]) == ("__Host-tenon_session", True)

    def make_key(name, origin):
        return stack.client().post("/keys", KEY, headers=proxy | {"origin": origin, "cookie": f"{name}={cookie.value}"})

    assert make_key(cookie.key, origin).is_success
    refused(make_key(cookie.key, OWN), 403, "FORBIDDEN")
    refused(make_key("tenon_session", origin), 401, "UNAUTHENTICATED")
