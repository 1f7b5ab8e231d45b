import sqlalchemy as sa

from tenon_client import Client
from tenon_identity import tables
from tests.support.people import (
    ORGANIZATION,
    accept,
    invite,
    invited_member,
    new_key,
    new_organization,
    new_user,
    permissions,
    signed_up,
)
from tests.support.processes import eventually
from tests.support.sign_in import enrolled, mail_settings
from tests.support.stack import OPERATOR, PASSWORD, ok, refused

ADA, NEW = "ada@example.com", "a brand new password"


def account(user):
    return ok(user.get("/auth/get-session"))["user"]


def ask_reset(stack, email=ADA, **options):
    return stack.client().post("/auth/request-password-reset", {"email": email}, **options)


def reset(stack, token, **keys):
    return stack.client().post("/auth/reset-password", {"token": token, "newPassword": NEW, **keys})


def rows(stack, table):
    with stack.node.database_of("identity").read() as tx:
        return tx.execute(sa.select(table)).all()


def with_squatter(start_stack, inbox):
    """The address was taken before there was mail."""
    stack = start_stack(posture="isolated")
    new_organization(stack.operator, "north")
    squatter = invited_member(stack, stack.operator, ADA)
    stack.restart(**mail_settings(inbox.server))
    return stack, squatter


def test_only_the_mailed_link_signs_up_and_it_proves_the_address(mailing, inbox):
    ok(mailing.operator.post(f"{ORGANIZATION}/create", {"name": "Call 555 at once", "slug": "north"}))
    known_to_inviter = invite(mailing.operator, ADA)
    body = {"email": ADA, "password": PASSWORD, "name": "A", "invitationId": known_to_inviter}
    refused(mailing.client().post("/auth/sign-up/email", body), 403, "SELF_REGISTRATION_CLOSED")
    link = inbox.token(ADA, "join")
    assert "555" not in inbox.to(ADA)[0].replace(link, "")
    shown = [
        ok(mailing.client().post(f"{ORGANIZATION}/get-invitation", {"id": each})) for each in (link, known_to_inviter)
    ]
    assert [(each["organizationSlug"], each["email"], each["hasAccount"]) for each in shown] == [
        ("north", ADA, False),
        ("north", ADA, None),
    ]
    ada = signed_up(mailing, ADA, link)
    assert account(ada)["emailVerified"]
    assert [each["id"] for each in ok(ada.get(f"{ORGANIZATION}/list-user-invitations"))] == [known_to_inviter]
    accept(ada, link)
    refused(mailing.client().get(f"{ORGANIZATION}/get-invitation", id=link), 404, "RESOURCE_NOT_FOUND")


def test_a_reset_works_once_and_ends_all_earlier_access(mailing, inbox):
    ada = new_user(mailing, "ada")
    new_organization(ada, "north")
    key = new_key(mailing, ada)
    assert ok(ask_reset(mailing, "nobody@example.com")) == ok(ask_reset(mailing, headers={"Host": "other.example"}))
    token = inbox.token(ADA, "reset-password")
    assert token not in str(rows(mailing, tables.tokens) + rows(mailing, tables.outbox))
    assert inbox.to("nobody@example.com") == []
    assert ok(reset(mailing, token)) == {"status": True, "email": ADA, "newAccount": False}
    refused(reset(mailing, token), 400, "INVALID_TOKEN")
    assert [permissions(each)["authenticated"] for each in (ada, key)] == [False, False]
    assert account(mailing.sign_in(ADA, NEW))["emailVerified"]


def test_a_link_ends_after_an_hour_or_with_a_new_password(time, start_stack, inbox):
    stack = start_stack(**mail_settings(inbox.server))
    ada = new_user(stack, "ada")
    ok(ask_reset(stack))
    token = inbox.token(ADA, "reset-password")
    time.passes(3600)
    refused(reset(stack, token), 400, "INVALID_TOKEN")
    ok(ask_reset(stack))
    token = inbox.token(ADA, "reset-password")
    ok(ada.post("/auth/change-password", {"currentPassword": PASSWORD, "newPassword": "another password"}))
    refused(reset(stack, token), 400, "INVALID_TOKEN")


def test_an_address_gets_five_mails_an_hour_with_or_without_an_account(mailing):
    for local in ("operator", "nobody"):
        answers = [
            ask_reset(mailing, f"{local}+{n}@example.com", headers={"X-Forwarded-For": f"10.0.0.{n}"}) for n in range(6)
        ]
        assert [each.status_code for each in answers] == [200] * 5 + [429]


def test_a_mail_is_tried_again_after_a_restart(time, start_stack, inbox, caplog):
    stack = start_stack(**mail_settings(inbox.server))
    inbox.server.replies[OPERATOR] = "451 Later"
    ok(ask_reset(stack, OPERATOR))
    eventually(lambda: "451" in caplog.text, 20)
    stack.close()
    inbox.server.replies.clear()
    time.passes(5)
    stack.restart()
    ok(reset(stack, token := inbox.token(OPERATOR, "reset-password")))
    assert token not in caplog.text
    eventually(lambda: [(each.recipient, each.attempts) for each in rows(stack, tables.outbox)] == [(None, 2)], 20)


def test_a_click_proves_nothing_for_a_stranger_and_their_factor_keeps_no_address(start_stack, inbox):
    stack, squatter = with_squatter(start_stack, inbox)
    enrolled(squatter)
    ok(squatter.post("/auth/send-verification-email", {"email": ADA}))
    token = inbox.token(ADA, "verify-email")
    refused(stack.client().get("/auth/verify-email", token=token), 401, "UNAUTHENTICATED")
    refused(stack.operator.get("/auth/verify-email", token=token), 400, "INVALID_TOKEN")
    ok(ask_reset(stack))
    assert ok(reset(stack, inbox.token(ADA, "reset-password")))["newAccount"]
    ada = stack.sign_in(ADA, NEW)
    assert (account(ada)["id"] != squatter.id, ok(ada.get(f"{ORGANIZATION}/list"))) == (True, [])
    assert not permissions(squatter)["authenticated"]


def test_a_mailed_invitation_takes_the_address_from_an_unproved_account(start_stack, inbox):
    stack, squatter = with_squatter(start_stack, inbox)
    new_organization(stack.operator, "south")
    invite(stack.operator, ADA)
    assert ok(squatter.get(f"{ORGANIZATION}/list-user-invitations")) == []
    assert signed_up(stack, ADA, inbox.token(ADA, "join"), NEW).id != squatter.id
    assert not permissions(squatter)["authenticated"]


def test_an_address_changes_once_it_is_proved_and_the_old_one_is_told(time, mailing, inbox):
    ada, other = new_user(mailing, "ada"), "lovelace@example.com"
    with Client(mailing.grpc_address, ada.token) as tenon:
        tenon.account.send_verification_email()
        tenon.account.verify_email(inbox.token(ADA, "verify-email"))
        tenon.account.change_email(OPERATOR)
        refused(ada.get("/auth/verify-email", token=inbox.token(OPERATOR, "verify-email")), 409, "RESOURCE_CONFLICT")
        tenon.account.change_email(other)
        assert account(ada)["email"] == ADA
        assert tenon.account.verify_email(inbox.token(other, "verify-email")).email == other
    eventually(lambda: len(inbox.to(ADA)) == 2, 20)
    refused(mailing.operator.post("/auth/change-email", {"newEmail": ADA}), 403, "FORBIDDEN")
    time.passes(16 * 60)
    refused(ada.post("/auth/change-email", {"newEmail": ADA}), 403, "FORBIDDEN")


def test_without_a_mail_server_asking_for_a_link_is_refused(start_stack):
    refused(ask_reset(start_stack()), 501, "NOT_IMPLEMENTED")
