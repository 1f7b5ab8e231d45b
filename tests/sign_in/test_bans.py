"""What a ban and a removal do to mailed links and second factors."""

import sqlalchemy as sa

from tenon_identity import tables
from tests.support.backups import Place
from tests.support.people import accept, invite, new_organization, new_user
from tests.support.processes import eventually
from tests.support.sign_in import enrolled
from tests.support.stack import PASSWORD, ok, refused


def stored(stack, statement):
    with stack.node.database("identity").read() as tx:
        return tx.scalars(statement).all()


def all_sent(stack):
    eventually(lambda: not stored(stack, sa.select(tables.outbox.c.id).where(tables.outbox.c.due_at.is_not(None))))


def test_a_ban_ends_links_and_challenges_for_good_and_allows_no_new_ones(mailing, inbox):
    eve, stranger = new_user(mailing, "eve"), mailing.client()
    [code, *_], account = enrolled(eve)[1], {"email": eve.email, "password": PASSWORD}
    challenge = ok(stranger.post("/auth/sign-in/email", account))["challenge"]
    ok(stranger.post("/auth/request-password-reset", {"email": eve.email}))
    reset = {"token": inbox.token(eve.email, "reset-password"), "newPassword": "another password"}

    ok(mailing.operator.post("/auth/admin/ban-user", {"userId": eve.id}))
    refused(stranger.post("/auth/sign-in/email", account), 403, "BANNED_USER")
    ok(stranger.post("/auth/request-password-reset", {"email": eve.email}))
    all_sent(mailing)
    assert len(inbox.to(eve.email)) == 1
    for _ in "banned", "unbanned":
        late = stranger.post("/auth/two-factor/verify-backup-code", {"challenge": challenge, "code": code})
        assert ["INVALID_TOKEN" in each.text for each in (stranger.post("/auth/reset-password", reset), late)] == [
            True
        ] * 2
        ok(mailing.operator.post("/auth/admin/unban-user", {"userId": eve.id}))


def test_a_removal_leaves_no_address_that_the_account_has_had(mailing, inbox, database_url):
    owner, user = new_user(mailing, "owner"), new_user(mailing, "zelda")
    new_organization(owner, "north")
    accept(user, invite(owner, user.email))
    ok(mailing.client().post("/auth/request-password-reset", {"email": user.email}))
    all_sent(mailing)
    for each in owner, user:
        ok(each.post("/auth/change-email", {"newEmail": "zelda@elsewhere.example"}))
        token = inbox.token("zelda@elsewhere.example", "verify-email")
    ok(user.post("/auth/verify-email", {"token": token}))
    all_sent(mailing)
    ok(mailing.operator.post("/auth/admin/remove-user", {"userId": user.id, "newOwnerId": owner.id}))
    assert "zelda" not in str(Place(mailing.folder, database_url).contents())
    assert stored(mailing, sa.select(tables.outbox.c.mailbox)) == []


def test_expired_links_and_old_mail_go_without_another_mail(mailing, inbox, time):
    ok(new_user(mailing, "ada").post("/auth/change-email", {"newEmail": "ada@elsewhere.example"}))
    all_sent(mailing)
    kept = [sa.select(tables.tokens.c.subject), sa.select(tables.outbox.c.mailbox)]
    assert all(stored(mailing, each) for each in kept)
    time.passes(25 * 3600)
    mailing.sign_in()
    assert [stored(mailing, each) for each in kept] == [[], []]
