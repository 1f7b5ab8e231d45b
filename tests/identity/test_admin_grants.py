import pytest

from tests.support.items import add_row, save
from tests.support.people import (
    ORGANIZATION,
    accept,
    activate,
    grant,
    invite,
    join,
    new_key,
    new_organization,
    new_user,
    permissions,
    signed_up,
)
from tests.support.records import CRUD, column, define, delete, patch
from tests.support.stack import ok, refused

READ = {"item": {"allowRead": True}}
SETS = "/data/sys_user_permission_set"


def put_set(stack, name, **keys):
    save(stack.operator, "permission", {"name": name, **keys})


def policy(using, **keys):
    return {"rowLevelSecurity": [{"name": "p", "object": "item", "operation": "select", "using": using, **keys}]}


def grantable(client, kind="sys_permission_set"):
    return {each["name"] for each in ok(client.get(f"/data/{kind}", grantable="true"))["records"]}


@pytest.fixture
def items(walled, north):
    define(
        walled, "item", {"name": "text", "pay": "number", "twice": {"type": "formula", "expression": "record.pay * 2"}}
    )
    put_set(walled, "reader", objects=READ)
    return [add_row(north.owner, "item", name=name, pay=5) for name in "ab"]


def test_an_admin_grants_and_revokes_inside_their_organization_alone(walled, north, south, items):
    made = ok(grant(north.admin, north.member, "reader", north.id), 201)
    assert column(north.member, "item") == ["a", "b"]
    for organization in None, south.id:
        refused(grant(north.admin, south.owner, "reader", organization), 403, "PERMISSION_DENIED")
    refused(grant(north.admin, south.owner, "reader", north.id), 400, "VALIDATION_FAILED")
    refused(grant(north.delegated_admin, north.member, "viewer_readonly", north.id), 403, "PERMISSION_DENIED")
    refused(south.owner.delete(f"{SETS}/{made['id']}"), 404, "RECORD_NOT_FOUND")
    ok(
        walled.operator.post(
            f"{ORGANIZATION}/remove-member", {"organizationId": north.id, "memberIdOrEmail": north.admin.email}
        )
    )
    assert column(north.member, "item") == ["a", "b"]
    ok(north.owner.delete(f"{SETS}/{made['id']}"))
    refused(north.member.get("/data/item"), 403, "PERMISSION_DENIED")


def test_what_gives_more_than_the_admin_holds_is_neither_listed_nor_granted(walled, north, items):
    put_set(walled, "base", isDefault=True, fields={"item.pay": {"readable": False}}, **policy("name == 'a'"))
    beyond = {
        "capability": {"systemPermissions": ["payroll"]},
        "field": {"fields": {"item.pay": {"readable": True}}},
        "formula": {"fields": {"item.twice": {"readable": True}}},
        "rows": policy("name == 'b'"),
    }
    for name, keys in beyond.items():
        put_set(walled, name, objects=READ, **keys)
    for name, sets in ("plain", ["reader"]), ("listing", ["field"]), ("bound", []):
        save(walled.operator, "position", {"name": name, "permissionSets": sets})
    ok(
        walled.operator.post(
            "/data/sys_position_permission_set", {"position_id": "bound", "permission_set_id": "rows"}
        ),
        201,
    )
    for name in (*beyond, "admin_full_access"):
        refused(grant(north.admin, north.admin, name, north.id), 403, "PERMISSION_DENIED")
    assert grantable(north.admin) & {*beyond, "admin_full_access", "reader", "viewer_readonly"} == {
        "reader",
        "viewer_readonly",
    }
    assert grantable(north.admin, "sys_position") == {"plain"}
    body = {"user_id": north.member.id, "organization_id": north.id}
    refused(north.admin.post("/data/sys_user_position", body | {"position": "bound"}), 403, "PERMISSION_DENIED")
    ok(north.admin.post("/data/sys_user_position", body | {"position": "plain"}), 201)
    assert column(north.member, "item") == ["a"]

    ok(
        walled.operator.post(
            "/data/sys_position_permission_set", {"position_id": "plain", "permission_set_id": "rows"}
        ),
        201,
    )
    put_set(
        walled,
        "reader",
        objects={"item": CRUD},
        systemPermissions=["manage_users"],
        fields={"item.pay": {}, "item.twice": {}},
    )
    [record] = ok(north.member.get("/data/item"))["records"]
    assert (record["name"], record.get("pay"), record.get("twice")) == ("a", None, None)
    assert permissions(north.member)["systemPermissions"] == []
    add_row(north.member, "item", name="a")


def test_what_the_operator_gave_an_admin_is_passed_on_only_while_they_hold_it(walled, north):
    put_set(walled, "payroll", systemPermissions=["payroll"])
    source = ok(grant(walled.operator, north.admin, "payroll", north.id), 201)
    ok(grant(north.admin, north.owner, "payroll", north.id), 201)
    assert "payroll" in permissions(north.owner)["systemPermissions"]
    refused(grant(north.owner, north.member, "payroll", north.id), 403, "PERMISSION_DENIED")
    refused(north.owner.delete(f"{SETS}/{source['id']}"), 403, "PERMISSION_DENIED")
    ok(walled.operator.delete(f"{SETS}/{source['id']}"))
    assert "payroll" not in permissions(north.owner)["systemPermissions"]


@pytest.mark.parametrize("keys", [policy("name == 'a'"), {"fields": {"item.pay": {"readable": False}}}])
def test_a_restricted_admin_escapes_by_no_grant_revocation_or_role(walled, north, items, keys):
    put_set(walled, "narrow", objects=READ, **keys)
    own = ok(grant(walled.operator, north.admin, "narrow", north.id), 201)
    refused(grant(north.admin, north.member, "reader", north.id), 403, "PERMISSION_DENIED")
    refused(north.admin.delete(f"{SETS}/{own['id']}"), 403, "PERMISSION_DENIED")
    for route, body in (
        ("update-member-role", {"memberId": north.member.email}),
        ("invite-member", {"email": "x@example.com"}),
    ):
        refused(north.admin.post(f"{ORGANIZATION}/{route}", body | {"role": "admin"}), 403, "PERMISSION_DENIED")
    ok(grant(north.admin, north.member, "narrow", north.id), 201)


def test_under_single_an_admin_gives_no_wider_scope_than_their_own(start_stack):
    stack = start_stack(posture="single")
    define(stack, "item", {"name": "text"}, sharingModel="private")
    admin, member = new_user(stack, "admin"), new_user(stack, "member")
    ok(stack.operator.post(f"{ORGANIZATION}/update-member-role", {"memberId": admin.email, "role": "admin"}))
    add_row(stack.operator, "item", name="private")
    for wider in {"viewAllRecords": True}, {"readScope": "org"}, {"allowTransfer": True}, {"allowExport": True}:
        put_set(stack, "wide", objects={"item": CRUD | wider})
        refused(grant(admin, member, "wide", "org_default"), 403, "PERMISSION_DENIED")
    for name in "auditor", "clerk":
        save(stack.operator, "position", {"name": name, "label": name})
    rule = {
        "name": "all",
        "object": "item",
        "condition": "true",
        "sharedWith": {"type": "position", "value": "auditor"},
    }
    save(stack.operator, "sharing_rule", rule)
    assert grantable(admin, "sys_position") == {"clerk"}
    put_set(stack, "wide", objects={"item": CRUD})
    refused(grant(admin, member, "wide"), 403, "PERMISSION_DENIED")
    ok(grant(admin, member, "wide", "org_default"), 201)
    put_set(stack, "wide", objects={"item": {"modifyAllRecords": True}}, systemPermissions=["manage_metadata"])
    assert (column(member, "item"), permissions(member)["systemPermissions"]) == ([], [])


def test_an_admins_grant_changes_no_shared_row_of_another(walled, north, south):
    define(walled, "rate", {"name": "text"}, tenancy={"enabled": False}, sharingModel="public_read_write")
    put_set(walled, "all", objects={"rate": CRUD | {"modifyAllRecords": True}})
    theirs = add_row(south.owner, "rate", name="theirs")
    ok(grant(north.admin, north.member, "all", north.id), 201)
    refused(patch(north.member, "rate", theirs, name="x"), 403, "PERMISSION_DENIED")
    refused(delete(north.member, "rate", theirs), 403, "PERMISSION_DENIED")
    ok(delete(north.member, "rate", add_row(north.member, "rate")))
    assert column(north.member, "rate") == ["theirs"]


@pytest.mark.parametrize("manages_users", [False, True])
def test_under_group_a_founders_grant_to_themself_opens_no_other_organization(start_stack, manages_users):
    stack = start_stack(posture="group")
    define(stack, "item", {"name": "text"})
    put_set(stack, "users", systemPermissions=["manage_users"])
    owner, founder = new_user(stack, "owner"), new_user(stack, "founder")
    theirs = new_organization(owner, "theirs")
    add_row(owner, "item", name="secret")
    join(stack, founder, theirs)
    own = new_organization(founder, "own")
    add_row(founder, "item", name="own")
    if manages_users:
        ok(grant(stack.operator, founder, "users"), 201)
    ok(grant(founder, founder, "viewer_readonly", own), 201)
    assert column(founder, "item") == ["own"]
    activate(founder, theirs)
    refused(founder.get("/data/item"), 403, "PERMISSION_DENIED")


def test_an_invitation_brings_access_that_no_other_inviter_can_take_up(walled, north, items):
    for inviter, name in (north.delegated_admin, "reader"), (north.admin, "admin_full_access"):
        body = {"email": "new@example.com", "permissionSets": [name]}
        refused(inviter.post(f"{ORGANIZATION}/invite-member", body), 403, "PERMISSION_DENIED")
    first, second = (invite(north.admin, f"{name}@example.com", permissionSets=["reader"]) for name in ("new", "late"))
    assert {each["id"] for each in ok(north.admin.get(f"{ORGANIZATION}/list-invitations"))} == {first, second}
    for route in "list-invitations", "get-full-organization":
        assert first not in north.delegated_admin.get(f"{ORGANIZATION}/{route}").text
    assert column(accept(signed_up(walled, "new@example.com", first), first), "item") == ["a", "b"]
    late = signed_up(walled, "late@example.com", second)
    ok(
        north.owner.post(
            f"{ORGANIZATION}/update-member-role", {"memberId": north.admin.email, "role": "delegated_admin"}
        )
    )
    refused(late.post(f"{ORGANIZATION}/accept-invitation", {"invitationId": second}), 404, "RESOURCE_NOT_FOUND")


def test_a_service_account_holds_only_its_grants_and_is_bound_by_default_sets(walled, north, south, items):
    put_set(
        walled,
        "base",
        isDefault=True,
        objects={"item": CRUD},
        fields={"item.pay": {"readable": False}},
        **policy("name == 'a'", positions=["everyone"]),
    )
    refused(north.member.post("/service-accounts", {"name": "sync"}), 403, "FORBIDDEN")
    account = ok(north.admin.post("/service-accounts", {"name": "sync"}), 201)
    path = f"/service-accounts/{account['id']}"
    key = walled.client(ok(north.admin.post(f"{path}/keys", {}), 201)["key"])
    key.id = account["id"]
    refused(key.get("/data/item"), 403, "PERMISSION_DENIED")
    ok(grant(north.admin, key, "reader", north.id), 201)
    [record] = ok(key.get("/data/item"))["records"]
    assert (record["name"], "pay" in record, permissions(key)["permissionSets"]) == ("a", False, ["reader"])
    refused(key.post("/data/item", {}), 403, "PERMISSION_DENIED")
    refused(key.post(f"{ORGANIZATION}/create", {"name": "own"}), 403, "FORBIDDEN")
    email = f"{key.id}@service.invalid"
    refused(
        walled.client().post("/auth/sign-in/email", {"email": email, "password": "any-password"}),
        401,
        "INVALID_EMAIL_OR_PASSWORD",
    )
    refused(
        north.owner.post(f"{ORGANIZATION}/update-member-role", {"memberId": email, "role": "admin"}),
        404,
        "RESOURCE_NOT_FOUND",
    )
    refused(south.owner.post(f"{path}/keys", {}), 404, "RESOURCE_NOT_FOUND")

    ok(grant(walled.operator, key, "admin_full_access", north.id), 201)
    refused(north.admin.post(f"{path}/keys", {}), 403, "PERMISSION_DENIED")
    ok(north.admin.delete(path))
    refused(key.get("/data/item"), 401, "UNAUTHENTICATED")
    assert ok(north.admin.get("/service-accounts"))["serviceAccounts"] == []


def test_an_admin_sees_the_keys_and_the_audit_log_of_their_organization_alone(walled, north, south):
    key, theirs = new_key(walled, north.member), new_key(walled, south.owner)
    listed = ok(north.admin.get(f"{ORGANIZATION}/list-keys"))["keys"]
    assert [(each["id"], each["user_id"]) for each in listed] == [(key.id, north.member.id)]
    refused(north.member.get(f"{ORGANIZATION}/list-keys"), 403, "FORBIDDEN")
    refused(north.admin.delete(f"/keys/{theirs.id}"), 404, "RESOURCE_NOT_FOUND")
    refused(north.delegated_admin.delete(f"/keys/{key.id}"), 404, "RESOURCE_NOT_FOUND")
    ok(north.admin.delete(f"/keys/{key.id}"))
    refused(key.get("/keys"), 401, "UNAUTHENTICATED")
    entries = ok(north.admin.get("/audit"))["entries"]
    assert {each["organizationId"] for each in entries} == {north.id}
    assert (entries[0]["action"], entries[0]["actorId"], entries[0]["userId"]) == (
        "key_revoked",
        north.admin.id,
        north.member.id,
    )
    assert ok(north.admin.get("/audit", organizationId=south.id))["entries"] == []
