"""What was revoked after a backup stays revoked when that backup replaces the environment."""

import pytest

from tenon_identity.deployment import reset_password
from tests.support.people import grant, new_key, new_user
from tests.support.stack import PASSWORD, ok

NEW_PASSWORD = "another long password"
GRANTS, BINDINGS = "/data/sys_user_permission_set", "/data/sys_position_permission_set"


def members(operator):
    return {
        each["user"]["email"].partition("@")[0]: each
        for each in ok(operator.get("/auth/organization/list-members"))["members"]
    }


def set_role(operator, name, role):
    ok(
        operator.post(
            "/auth/organization/update-member-role", {"memberId": members(operator)[name]["id"], "role": role}
        )
    )


def signs_in(stack, name, password):
    return stack.client().post("/auth/sign-in/email", {"email": f"{name}@example.com", "password": password}).is_success


@pytest.fixture
def access(place, serve, file):
    """Makes a backup, and then revokes something of every kind. Gives the function that tells who has what."""
    stack = serve(place)
    operator = stack.operator
    users = {name: new_user(stack, name) for name in ("removed", "demoted", "promoted", "changed", "reset")}
    keys = {name: new_key(stack, user) for name, user in users.items()}
    set_role(operator, "demoted", "admin")
    ok(operator.put("/meta/permission/clerk", {"name": "clerk", "objects": {}}))
    ok(operator.put("/meta/position/desk", {"label": "Desk"}))
    granted = ok(grant(operator, users["changed"], "clerk"), 201)
    bound = ok(operator.post(BINDINGS, {"position_id": "desk", "permission_set_id": "clerk"}), 201)
    invitation = ok(operator.post("/auth/organization/invite-member", {"email": "invited@example.com"}))
    place.run("backup", file)

    ok(operator.post("/auth/organization/remove-member", {"memberIdOrEmail": "removed@example.com"}))
    set_role(operator, "demoted", "member")
    set_role(operator, "promoted", "admin")
    ok(users["changed"].post("/auth/change-password", {"currentPassword": PASSWORD, "newPassword": NEW_PASSWORD}))
    reset_password(stack.node.database("identity"), "reset@example.com")
    assert users["demoted"].delete(f"/keys/{keys['demoted'].id}").is_success
    assert operator.delete(f"{GRANTS}/{granted['id']}").is_success
    assert operator.delete(f"{BINDINGS}/{bound['id']}").is_success
    ok(operator.post("/auth/organization/cancel-invitation", {"invitationId": invitation["id"]}))

    def access():
        operator = stack.sign_in()
        return {
            "roles": {name: each["role"] for name, each in members(operator).items() if name in users},
            "keys": {name for name, key in keys.items() if key.get("/keys").is_success},
            "old passwords": {name for name in users if signs_in(stack, name, PASSWORD)},
            "new password": signs_in(stack, "changed", NEW_PASSWORD),
            "grants and bindings": [len(ok(operator.get(path))["records"]) for path in (GRANTS, BINDINGS)],
            "invitations": [each["status"] for each in ok(operator.get("/auth/organization/list-invitations"))],
        }

    return access


def test_a_restore_revives_nothing_however_often_it_is_run(access, place, file):
    for _ in range(2):
        place.run("restore", file, "--replace")
        assert access() == {
            "roles": dict.fromkeys(("demoted", "promoted", "changed", "reset"), "member"),
            "keys": {"promoted", "changed"},
            "old passwords": {"removed", "demoted", "promoted"},
            "new password": True,
            "grants and bindings": [0, 0],
            "invitations": ["canceled"],
        }


def test_unless_it_is_asked_to(access, place, file):
    place.run("restore", file, "--replace", "--revive-access")
    everyone = {"removed", "demoted", "promoted", "changed", "reset"}
    assert access() == {
        "roles": dict.fromkeys(everyone, "member") | {"demoted": "admin"},
        "keys": everyone,
        "old passwords": everyone,
        "new password": False,
        "grants and bindings": [1, 1],
        "invitations": ["pending"],
    }


def test_a_later_backup_keeps_what_an_earlier_one_lacks(place, serve, file):
    stack = serve(place)
    place.run("backup", file)
    key = new_key(stack, stack.operator)
    place.run("backup", later := file.with_name("later"))
    for backup, status in ((file, 401), (later, 200)):
        place.run("restore", backup, "--replace")
        assert key.get("/packages").status_code == status


def test_an_organization_whose_owner_has_handed_over_gets_the_successor(place, serve, file):
    stack = serve(place)
    successor = new_user(stack, "successor")
    place.run("backup", file)
    set_role(stack.operator, "successor", "owner")
    set_role(successor, "operator", "member")
    place.run("restore", file, "--replace")
    roles = {name: each["role"] for name, each in members(stack.sign_in()).items()}
    assert roles == {"operator": "member", "successor": "owner"}
