import json
import subprocess
import threading
import time
from pathlib import Path

import pytest
from joserfc import jwt
from joserfc.jwk import ECKey

from tenon_client import Client
from tenon_outbound.errors import OutboundError
from tenon_outbound.http import GuardedClient
from tenon_outbound.oidc import OidcClient
from tenon_outbound.oidc_settings import OidcProvider
from tenon_outbound.policy import OutboundPolicy
from tests.support.npm import install_packages
from tests.support.people import invite, new_user, permissions, signed_up
from tests.support.receivers import Receiver
from tests.support.sign_in import SITE, browser, enrolled
from tests.support.stack import OPERATOR, PASSWORD, ok, refused

ADA = "ada@example.com"


@pytest.fixture(scope="module")
def settings():
    install_packages(folder := Path(__file__).with_name("provider"))
    command = ["node", folder / "serve.mjs", f"{SITE}/api/v1/auth/callback/corp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as provider:
        try:
            issuer = next(line.strip() for line in provider.stdout if line.startswith("http"))
            entry = {"id": "corp", "issuer": issuer, "clientId": "tenon", "clientSecret": "a secret: 100%"}
            listed = json.dumps([entry | {"signUpDomains": ["corp.example"]}])
            yield {"OS_PUBLIC_URL": SITE, "OS_OIDC_PROVIDERS": listed}
        finally:
            provider.terminate()


@pytest.fixture
def sso(start_stack, settings):
    return start_stack(**settings)


def way_back(page, url, login):
    """The address at Tenon to which the provider sends the browser."""
    while "/auth/callback/" not in url:
        url = str(page.get(url, headers={"x-login": login}).next_request.url)
    return url


def begin(page, route="sign-in/social", **options):
    return ok(page.post(f"/auth/{route}", json={"provider": "corp", "callbackURL": "/_console/"}, **options))["url"]


def sign_in(stack, login, **options):
    """The browser, and where it ends."""
    page = browser(stack)
    return page, page.get(way_back(page, begin(page, **options), login)).next_request.url


def link(stack, user, login):
    return sign_in(stack, login, route="link-social", headers={"Authorization": f"Bearer {user.token}"})[1]


def user_of(page):
    return (ok(page.get("/auth/get-session")) or {}).get("user")


def test_a_listed_domain_gets_an_account_that_follows_its_subject(start_stack, database_url, settings):
    stack = start_stack(database_url=database_url, **settings)
    [button] = ok(stack.client().get("/auth/config"))["socialProviders"]
    assert (button["id"], button["enabled"], button["type"]) == ("corp", True, "oidc")
    page, end = sign_in(stack, "s1 ada@corp.example")
    assert (end, user_of(page)["emailVerified"]) == (f"{SITE}/_console/", True)
    assert "org_member" in user_of(page)["positions"]
    assert user_of(sign_in(stack, "s1 renamed@corp.example")[0])["id"] == user_of(page)["id"]
    assert sign_in(stack, "s2 ada@corp.example")[1].params["error"] == "already_linked"
    empty = {"email": "ada@corp.example", "password": ""}
    refused(stack.client().post("/auth/sign-in/email", empty), 401, "INVALID_EMAIL_OR_PASSWORD")
    page.headers["Origin"] = SITE
    refused(page.post("/auth/unlink-account", json={"providerId": "corp"}), 409, "RESOURCE_CONFLICT")
    ok(page.post("/auth/set-initial-password", json={"newPassword": PASSWORD}))
    ok(page.post("/auth/unlink-account", json={"providerId": "corp"}))
    assert [each["providerId"] for each in ok(page.get("/auth/list-accounts"))] == ["credential"]


def test_an_account_is_linked_only_through_an_address_that_both_sides_proved(sso):
    ada = new_user(sso, "ada")
    for login, error in (
        (f"unverified {OPERATOR}", "email_not_verified"),
        (f"s1 {ADA}", "account_not_linked"),
        ("s2 stranger@example.com", "signup_disabled"),
    ):
        page, end = sign_in(sso, login)
        assert (end.params["error"], user_of(page)) == (error, None)
    assert link(sso, ada, "s2 stranger@example.com").params["error"] == "email_mismatch"
    assert link(sso, ada, f"s1 {ADA}") == f"{SITE}/_console/"
    assert user_of(sign_in(sso, f"s1 {ADA}")[0])["id"] == ada.id


def test_an_invited_address_is_taken_from_an_unproved_account(sso):
    squatter = signed_up(sso, ADA, invite(sso.operator, ADA))
    assert user_of(sign_in(sso, f"s1 {ADA}")[0])["id"] != squatter.id
    assert not permissions(squatter)["authenticated"]


def test_an_attempt_ends_only_in_its_browser_and_at_tenons_own_pages(sso):
    page, other = browser(sso), browser(sso)
    back = way_back(page, begin(page), "s1 ada@corp.example")
    refused(other.get(back), 400, "INVALID_TOKEN")
    begin(other)
    refused(other.get(back), 400, "INVALID_TOKEN")
    assert "token" not in page.get(back).json()
    assert page.get(back).next_request.url.params["error"] == "provider_failed"
    for target in (
        "//other.example",
        "https://other.example/",
        f"{SITE}.other.example/",
        f"{SITE}@other.example",
        "\\x",
    ):
        refused(
            page.post("/auth/sign-in/social", json={"provider": "corp", "callbackURL": target}), 400, "VALIDATION_ERROR"
        )


def test_a_second_factor_is_asked_for_in_the_browser_and_in_a_program(sso):
    _, codes = enrolled(sso.operator)
    page, end = sign_in(sso, f"s1 {OPERATOR}")
    assert (end.path, end.params["next"], user_of(page)) == ("/admin/two-factor", "/_console/", None)
    ok(page.post("/auth/two-factor/verify-backup-code", json={"code": codes[0]}))
    assert user_of(page)["email"] == OPERATOR

    page = browser(sso)

    def visit(url):
        page.get(page.get(way_back(page, url, f"s1 {OPERATOR}")).headers["Location"])

    with Client(sso.grpc_address) as tenon:
        tenon.sign_in_with("corp", lambda url: threading.Thread(target=visit, args=(url,)).start(), code=codes.pop)
        assert (tenon.whoami().user.email, len(codes), user_of(page)) == (OPERATOR, 9, None)


@pytest.mark.parametrize("wrong", ["iss", "aud", "azp", "nonce", "exp", "key"])
def test_an_id_token_is_refused_for_any_wrong_part(wrong):
    key, another = (ECKey.generate_key("P-256", {"kid": "1"}) for _ in range(2))
    with Receiver() as server:
        endpoints = {name: f"{server.url}/{name}" for name in ("authorization_endpoint", "token_endpoint", "jwks_uri")}
        right = {"iss": server.url, "aud": "tenon", "nonce": "n", "exp": time.time() + 600, "sub": "s"}
        client = OidcClient(
            OidcProvider("corp", server.url, "tenon"), GuardedClient(OutboundPolicy.parse("127.0.0.1")), SITE
        )

        def redeem(claims, signer):
            for path, answer in {
                "/.well-known/openid-configuration": endpoints | {"issuer": server.url},
                "/jwks_uri": {"keys": [key.as_dict(private=False)]},
                "/token_endpoint": {"id_token": jwt.encode({"alg": "ES256", "kid": "1"}, claims, signer)},
            }.items():
                server.answers[path] = 200, {}, json.dumps(answer).encode()
            return client.redeem("code", "n", "verifier")

        assert redeem(right, key).subject == "s"
        with pytest.raises(OutboundError):
            redeem(right | {wrong: 1 if wrong == "exp" else "other"}, another if wrong == "key" else key)


def test_a_banned_account_gets_in_by_no_provider(sso):
    user_id = user_of(sign_in(sso, "b1 eve@corp.example")[0])["id"]
    unproved = signed_up(sso, "mal@corp.example", invite(sso.operator, "mal@corp.example"))
    for each in user_id, unproved.id:
        ok(sso.operator.post("/auth/admin/ban-user", {"userId": each}))
    for login in "b1 eve@corp.example", "b1 renamed@corp.example", "b2 eve@corp.example", "b3 mal@corp.example":
        page, end = sign_in(sso, login)
        assert (end.params["error"], user_of(page)) == ("banned_user", None)


def test_an_imported_member_whose_address_was_proved_signs_in_by_a_provider(sso, start_stack, settings, tmp_path):
    sign_in(sso, "m1 ada@corp.example")
    new_user(sso, "bob")
    with Client(sso.grpc_address, sso.operator.token) as tenon:
        tenon.organizations.export_to("org_default", tmp_path / "file")
    target = start_stack(posture="isolated", **settings)
    with Client(target.grpc_address, target.operator.token) as tenon:
        tenon.organizations.import_from(tmp_path / "file")
    assert "org_member" in user_of(sign_in(target, "m1 ada@corp.example")[0])["positions"]
    assert sign_in(target, "m2 bob@example.com")[1].params["error"] == "account_not_linked"
