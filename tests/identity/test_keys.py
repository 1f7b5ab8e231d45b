import pytest
from google.protobuf.timestamp_pb2 import Timestamp

from tenon.identity.v1.keys_pb2 import CreateKeyRequest
from tenon.identity.v1.keys_pb2_grpc import KeyServiceStub
from tenon_model.errors import Reason, TenonError
from tests.support.people import ORGANIZATION, grant, join, new_key, new_user, permissions
from tests.support.stack import PASSWORD, ok, refused


def test_a_key_is_shown_once_and_works_in_each_header_until_it_is_revoked(stack, operator):
    made = ok(operator.post("/keys", {"name": "ci"}), 201)
    key = made.pop("key")
    assert (len(key), key[:4], made["prefix"]) == (47, "osk_", key[:12])
    for headers in ({"X-API-Key": key}, {"Authorization": f"ApiKey {key}"}, {"Authorization": f"Bearer {key}"}):
        assert ok(stack.client().get("/keys", headers=headers)) == {"keys": [made]}
    refused(new_user(stack, "other").delete(f"/keys/{made['id']}"), 404, "RESOURCE_NOT_FOUND")
    ok(operator.delete(f"/keys/{made['id']}"))
    refused(stack.client(key).get("/keys"), 401, "UNAUTHENTICATED")


def test_a_key_ends_at_its_expiry(time, stack, operator):
    refused(operator.post("/keys", {"expires_at": time.iso_in(0)}), 400, "VALIDATION_ERROR")
    key = new_key(stack, operator, expires_at=time.iso_in(60))
    time.passes(59)
    ok(key.get("/keys"))
    time.passes(1)
    refused(key.get("/keys"), 401, "UNAUTHENTICATED")
    assert ok(operator.get("/keys")) == {"keys": []}


def test_an_expiry_beyond_the_calendar_is_refused(operator):
    with pytest.raises(TenonError) as raised:
        operator.stub(KeyServiceStub).CreateKey(CreateKeyRequest(expires_at=Timestamp(seconds=2**62)))
    assert raised.value.reason is Reason.INVALID_REQUEST


def test_under_a_wall_a_key_needs_an_active_organization(walled):
    refused(walled.operator.post("/keys", {}), 400, "VALIDATION_ERROR")


def test_not_even_the_operators_key_acts_outside_its_organization(walled, north, south):
    operator = walled.operator
    operator.id = permissions(operator)["userId"]
    key = new_key(walled, join(walled, operator, north.id, "owner"))
    south_key = new_key(walled, join(walled, operator, south.id, "owner"))
    south_grant = ok(grant(operator, south.owner, "viewer_readonly", south.id), 201)["id"]

    assert permissions(key)["tenantId"] == north.id
    assert [each["id"] for each in ok(key.get(f"{ORGANIZATION}/list"))] == [north.id]
    assert [each["id"] for each in ok(key.get("/keys"))["keys"]] == [key.id]
    assert {each["organizationId"] for each in ok(key.get("/audit"))["entries"]} == {north.id}
    assert ok(key.get("/data/sys_user_permission_set"))["records"] == []
    ok(grant(key, north.member, "viewer_readonly", north.id), 201)
    there = {"organizationId": south.id}
    for answer, status in (
        (key.get(f"{ORGANIZATION}/list-members", **there), 403),
        (key.get(f"{ORGANIZATION}/get-active-member", **there), 403),
        (key.post(f"{ORGANIZATION}/add-member", {"userId": north.member.id} | there), 403),
        (key.post(f"{ORGANIZATION}/invite-member", {"email": "a@b"} | there), 403),
        (grant(key, south.owner, "admin_full_access", south.id), 403),
        (grant(key, north.member, "admin_full_access"), 403),
        (key.post("/data/sys_position_permission_set", {"position_id": "everyone", "permission_set_id": "x"}), 403),
        (key.delete(f"/data/sys_user_permission_set/{south_grant}"), 404),
        (key.delete(f"/keys/{south_key.id}"), 404),
    ):
        assert answer.status_code == status, answer.request.url


def test_a_key_makes_no_credential_and_does_not_touch_its_account(walled):
    ok(walled.operator.post(f"{ORGANIZATION}/create", {"name": "Home"}))
    key = new_key(walled, walled.operator)
    for route, body in {
        "/keys": {},
        "/auth/admin/create-user": {"email": "new@example.com", "password": PASSWORD},
        "/auth/change-password": {"currentPassword": PASSWORD, "newPassword": PASSWORD},
        "/auth/update-user": {"name": "Key"},
        "/auth/revoke-sessions": {},
        "/auth/revoke-session": {"token": walled.operator.token},
        f"{ORGANIZATION}/create": {"name": "Elsewhere"},
        f"{ORGANIZATION}/set-active": {},
        f"{ORGANIZATION}/accept-invitation": {"invitationId": "any"},
        f"{ORGANIZATION}/leave": {},
    }.items():
        refused(key.post(route, body), 403, "FORBIDDEN")
    refused(key.get("/auth/list-sessions"), 403, "FORBIDDEN")
