from types import SimpleNamespace

import pytest

from tests.support.people import ORGANIZATION, grant, join, new_user, permissions
from tests.support.stack import PASSWORD, ok, refused

NEWCOMER = {"email": "new@example.com", "password": PASSWORD, "name": "New"}


def test_anyone_may_ask_how_to_sign_in(walled):
    stranger = walled.client()
    features = ok(stranger.get("/auth/config"))["features"]
    assert (features["tenancyPosture"], features["multiOrgEnabled"]) == ("isolated", True)
    assert ok(stranger.get("/auth/bootstrap-status")) == {"hasOwner": True}
    assert permissions(stranger) == {"authenticated": False}


def test_signing_up_needs_the_id_of_a_pending_invitation_and_confers_no_membership(time, walled, north):
    def invite(email):
        return ok(north.owner.post(f"{ORGANIZATION}/invite-member", {"email": email}))["id"]

    def sign_up(invitation_id=None):
        return walled.client().post("/auth/sign-up/email", NEWCOMER | {"invitationId": invitation_id})

    uninvited = refused(sign_up(), 403, "SELF_REGISTRATION_CLOSED")
    expired = invite("NEW@example.com")
    time.passes(48 * 3600)
    pending = invite("NEW@example.com")
    for wrong in (None, "", "inv_guessed", expired, invite("other@example.com")):
        assert refused(sign_up(wrong), 403, "SELF_REGISTRATION_CLOSED") == uninvited
    newcomer = walled.client(ok(sign_up(pending))["token"])
    assert (permissions(newcomer)["tenantId"], ok(newcomer.get(f"{ORGANIZATION}/list"))) == (None, [])
    refused(sign_up(pending), 409, "RESOURCE_CONFLICT")


def test_without_a_wall_a_holder_of_manage_users_creates_a_member(stack, operator):
    holder = new_user(stack, "holder")
    assert (
        "manage_users" in refused(holder.post("/auth/admin/create-user", NEWCOMER), 403, "PERMISSION_DENIED")["message"]
    )
    ok(grant(operator, holder, "admin_full_access"), 201)
    made = ok(holder.post("/auth/admin/create-user", NEWCOMER))
    assert (made["organizationId"], made["membershipCreated"], made["mustChangePassword"]) == (
        "org_default",
        True,
        True,
    )
    assert set(permissions(stack.sign_in(NEWCOMER["email"]))["positions"]) == {"org_member", "everyone"}


def test_a_first_password_opens_only_the_accounts_own_affairs(start_stack, database_url):
    stack = start_stack(database_url=database_url)
    made = ok(stack.operator.post("/auth/admin/create-user", NEWCOMER))
    ok(grant(stack.operator, SimpleNamespace(id=made["user"]["id"]), "admin_full_access"), 201)
    user, chooser = stack.sign_in(NEWCOMER["email"]), stack.sign_in(NEWCOMER["email"])
    for path in ("/keys", "/auth/admin/create-user", f"{ORGANIZATION}/invite-member", "/packages", "/data/note"):
        refused(user.post(path, {}), 403, "PASSWORD_EXPIRED")
    refused(user.get("/meta/object"), 403, "PASSWORD_EXPIRED")
    assert ok(user.get("/auth/get-session"))["user"]["mustChangePassword"]
    assert len(ok(user.get("/auth/list-sessions"))) == 2
    [organization] = ok(user.get(f"{ORGANIZATION}/list"))
    ok(user.post(f"{ORGANIZATION}/set-active", {"organizationId": organization["id"]}))

    change = {"currentPassword": PASSWORD, "newPassword": PASSWORD}
    refused(user.post("/auth/change-password", change), 400, "VALIDATION_ERROR")
    ok(user.post("/auth/change-password", change | {"newPassword": "one of my own"}))
    ok(user.get("/meta/object"))
    refused(chooser.get("/meta/object"), 401, "UNAUTHENTICATED")


def test_under_a_wall_only_the_operator_creates_users(walled, north):
    holder = join(walled, new_user(walled, "holder"), north.id)
    ok(grant(walled.operator, holder, "admin_full_access"), 201)
    assert "isolated" in refused(holder.post("/auth/admin/create-user", NEWCOMER), 403, "PERMISSION_DENIED")["message"]
    made = ok(walled.operator.post("/auth/admin/create-user", NEWCOMER))
    assert (made["organizationId"], made["membershipCreated"]) == (None, False)


@pytest.mark.parametrize(
    "flaw",
    [{"email": "nobody"}, {"email": "a\x1b@x"}, {"email": "x" * 9000 + "@x"}, {"password": "short"}, {"name": " "}],
    ids=["no at sign", "a control character", "a long address", "a short password", "a blank name"],
)
def test_a_flawed_account_is_refused(operator, flaw):
    refused(operator.post("/auth/admin/create-user", NEWCOMER | flaw), 400, "VALIDATION_ERROR")


def test_a_user_changes_their_name_and_image(operator):
    def shown():
        user = ok(operator.get("/auth/get-session"))["user"]
        return user["name"], user["image"]

    assert ok(operator.post("/auth/update-user", {"name": "Op", "image": "/op.png"})) == {"status": True}
    assert shown() == ("Op", "/op.png")
    ok(operator.post("/auth/update-user", {"image": None}))
    assert shown() == ("Op", None)
    for flawed in ({"email": "other@example.com"}, {"name": None}, {"image": [1]}, {"image": "a\0"}, ["name"]):
        refused(operator.post("/auth/update-user", flawed), 400, "INVALID_REQUEST")


def test_changing_a_password_takes_the_current_one_and_can_end_other_sessions(stack):
    user = new_user(stack, "user")
    elsewhere = stack.sign_in(user.email)
    change = {"currentPassword": PASSWORD, "newPassword": "caf\u00e9 au lait", "revokeOtherSessions": True}
    refused(user.post("/auth/change-password", change | {"currentPassword": "wrong"}), 400, "INVALID_PASSWORD")
    assert permissions(elsewhere)["authenticated"]
    assert ok(user.post("/auth/change-password", change))["user"]["mustChangePassword"] is False
    assert (permissions(user)["authenticated"], permissions(elsewhere)["authenticated"]) == (True, False)
    assert permissions(stack.sign_in(user.email, "cafe\u0301 au lait"))["userId"] == user.id


def test_guesses_at_the_current_password_are_throttled(operator):
    change = {"currentPassword": "wrong", "newPassword": PASSWORD}
    assert [operator.post("/auth/change-password", change).status_code for _ in range(6)] == [400] * 5 + [429]
