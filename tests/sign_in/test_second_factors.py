import base64
from urllib.parse import parse_qs, urlsplit

import pytest
from typer.testing import CliRunner

from tenon_cli.main import app
from tenon_client import Client, errors
from tenon_identity import deployment, tables
from tests.support.backups import SECRET_KEY, Place
from tests.support.people import new_user, permissions
from tests.support.sign_in import SITE, browser, code_of, enrolled
from tests.support.stack import PASSWORD, ok, refused

ADA = "ada@example.com"
LOGIN = {"email": ADA, "password": PASSWORD}


def challenge(stack, **login):
    answer = ok(stack.client().post("/auth/sign-in/email", LOGIN | login))
    assert (answer["twoFactorRedirect"], answer.keys() & {"token", "user"}) == (True, set())
    return answer["challenge"]


def verify(stack, code, given=None, route="verify-totp"):
    return stack.client().post(f"/auth/two-factor/{route}", {"code": code, "challenge": given or challenge(stack)})


def test_each_code_and_challenge_works_once_and_a_clock_may_be_one_step_off(time, stack):
    uri, backup_codes = enrolled(new_user(stack, "ada"))
    first = challenge(stack)
    assert not permissions(stack.client(first))["authenticated"]
    for steps in (0, 2):
        refused(verify(stack, code_of(uri, steps), first), 400, "INVALID_CODE")
    assert permissions(stack.client(ok(verify(stack, code_of(uri, 1), first))["token"]))["authenticated"]
    time.passes(120)
    refused(verify(stack, code_of(uri), first), 400, "INVALID_TOKEN")
    ok(verify(stack, code_of(uri, -1)))
    ok(verify(stack, backup_codes[0].upper(), route="verify-backup-code"))
    refused(verify(stack, backup_codes[0], route="verify-backup-code"), 400, "INVALID_CODE")
    with stack.node.database_of("identity").read() as tx:
        stored = str(tx.execute(tables.factors.select()).all())
    secret = base64.b32decode(parse_qs(urlsplit(uri).query)["secret"][0]).hex()
    assert (secret in stored, backup_codes[1] in stored) == (False, False)


def test_wrong_codes_count_across_challenges(time, start_stack):
    stack = start_stack()
    uri, _ = enrolled(new_user(stack, "ada"))
    assert [verify(stack, "wrong").status_code for _ in range(5)] == [400] * 5
    refused(verify(stack, code_of(uri, 1)), 429, "TOO_MANY_REQUESTS")
    time.passes(15)
    ok(verify(stack, code_of(uri, 1)))


def test_a_factor_counts_only_once_confirmed_and_changes_need_the_password(start_stack):
    stack = start_stack()
    ada = new_user(stack, "ada")
    ok(ada.post("/auth/two-factor/enable", {"password": PASSWORD}))
    other = stack.sign_in(ADA)
    _, old = enrolled(ada)
    assert not permissions(other)["authenticated"]
    for route in ("enable", "disable", "generate-backup-codes"):
        refused(ada.post(f"/auth/two-factor/{route}", {"password": "a guess"}), 400, "INVALID_PASSWORD")
    refused(ada.post("/auth/two-factor/enable", {"password": PASSWORD}), 409, "RESOURCE_CONFLICT")
    ok(ada.post("/auth/two-factor/generate-backup-codes", {"password": PASSWORD}))
    refused(verify(stack, old[0], route="verify-backup-code"), 400, "INVALID_CODE")
    ok(ada.post("/auth/two-factor/disable", {"password": PASSWORD}))
    assert permissions(stack.sign_in(ADA))["authenticated"]


def test_a_mailed_reset_leaves_the_factor_and_the_operator_removes_it(mailing, inbox):
    ada = new_user(mailing, "ada")
    enrolled(ada)
    ok(mailing.client().post("/auth/request-password-reset", {"email": ADA}))
    body = {"token": inbox.token(ADA, "reset-password"), "newPassword": PASSWORD, "newAccount": True}
    assert not ok(mailing.client().post("/auth/reset-password", body))["newAccount"]
    challenge(mailing)
    ok(mailing.operator.post("/auth/admin/remove-two-factor", {"userId": ada.id}))
    enrolled(mailing.sign_in(ADA))
    password = deployment.reset_password(mailing.node.database_of("identity"), ADA)
    assert permissions(mailing.sign_in(ADA, password))["authenticated"]


def test_a_page_the_client_and_the_command_give_the_code(start_stack, tmp_path):
    stack = start_stack()
    _, codes = enrolled(new_user(stack, "ada"))
    page = browser(stack)
    page.headers.update({"Origin": SITE, "Referer": f"{SITE}/admin/"})
    assert "challenge" not in ok(page.post("/auth/sign-in/email", json=LOGIN))
    assert ok(page.get("/auth/get-session")) is None
    ok(page.post("/auth/two-factor/verify-backup-code", json={"code": codes[0]}))
    assert ok(page.get("/auth/get-session"))["user"]["twoFactorEnabled"]
    with Client(stack.grpc_address) as tenon:
        with pytest.raises(errors.InvalidCodeError):
            tenon.sign_in(ADA, PASSWORD)
        tenon.sign_in(ADA, PASSWORD, code=codes[1])
        assert tenon.whoami().user.email == ADA
    environment = {"XDG_CONFIG_HOME": str(tmp_path), "HOME": str(tmp_path)}
    for arguments, typed in (
        (["login", stack.grpc_address, "--email", ADA], f"{PASSWORD}\n{codes[2]}\n"),
        (["two-factor", "disable"], f"{PASSWORD}\n"),
    ):
        result = CliRunner().invoke(app, arguments, input=typed, env=environment)
        assert result.exit_code == 0, result.output
    assert permissions(stack.sign_in(ADA))["authenticated"]


def test_a_restore_keeps_a_later_factor_and_revives_no_backup_code(start_stack, tmp_path):
    stack = start_stack(OS_SECRET_KEY=SECRET_KEY)
    ada, place = new_user(stack, "ada"), Place(stack.folder, None)
    place.run("backup", tmp_path / "backup")
    _, codes = enrolled(ada)
    ok(verify(stack, codes[0], route="verify-backup-code"))
    stack.close()
    place.run("restore", tmp_path / "backup", "--replace")
    stack.restart()
    refused(verify(stack, codes[0], route="verify-backup-code"), 400, "INVALID_CODE")
    ok(verify(stack, codes[1], route="verify-backup-code"))
