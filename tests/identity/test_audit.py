import pytest

from tenon.identity.v1.resolver_pb2 import RecordRefusalRequest
from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon_identity.audit import log as audit
from tenon_model import limits
from tenon_model.errors import TenonError
from tests.support.people import ORGANIZATION, grant, new_key, new_user, permissions
from tests.support.stack import OPERATOR, ok, refused


def entries(stack, **filters):
    return ok(stack.operator.get("/audit", **filters))["entries"]


def test_the_log_tells_a_members_story_newest_first(walled, north):
    user = north.member
    made = ok(grant(walled.operator, user, "viewer_readonly", north.id), 201)
    key = new_key(walled, user)
    ok(north.owner.post(f"{ORGANIZATION}/update-member-role", {"memberId": user.email, "role": "admin"}))
    ok(north.owner.post(f"{ORGANIZATION}/remove-member", {"memberIdOrEmail": user.email}))
    story = entries(walled, userId=user.id)
    assert [entry["action"] for entry in story] == [
        "member_removed",
        "member_role_changed",
        "key_created",
        "grant_created",
        "member_added",
        "signed_in",
        "user_created",
    ]
    assert (story[0]["actorId"], story[0]["organizationId"]) == (north.owner.id, north.id)
    assert story[0]["details"] == {"role": "admin", "endedGrants": [made["id"]], "endedKeys": [key.id]}


def test_a_change_whose_entry_cannot_be_written_does_not_happen(walled, north, monkeypatch):
    monkeypatch.setattr(audit, "record", None)
    refused(grant(walled.operator, north.member, "viewer_readonly"), 500, "INTERNAL_ERROR")
    removal = north.owner.post(f"{ORGANIZATION}/remove-member", {"memberIdOrEmail": north.member.email})
    refused(removal, 500, "INTERNAL_ERROR")
    held = permissions(north.member)
    assert (held["tenantId"], held["permissionSets"]) == (north.id, ["member_default"])


def test_a_refused_environment_write_is_logged(walled, north):
    ok(grant(walled.operator, north.member, "admin_full_access", north.id), 201)
    refused(north.member.put("/meta/view/some.view", {"name": "some.view"}), 403, "FORBIDDEN")
    [entry] = entries(walled, action="write_refused")
    assert (entry["actorId"], entry["organizationId"]) == (north.member.id, north.id)
    assert (entry["details"]["target"], entry["details"]["reason"]) == ("view/some.view", "FORBIDDEN")


def test_only_the_newest_failed_sign_ins_are_kept_and_they_push_nothing_else_out(stack, operator, monkeypatch):
    monkeypatch.setattr(limits, "AUDITED_FAILURES", 3)
    before = entries(stack)
    for email in (*(f"nobody{number}@example.com" for number in range(5)), OPERATOR):
        stack.client().post("/auth/sign-in/email", {"email": email, "password": "wrong"})
    failed = entries(stack, action="sign_in_failed")
    assert [entry["userId"] for entry in failed] == [permissions(operator)["userId"], None, None]
    assert entries(stack) == failed + before


def test_pages_add_up_to_the_whole_log(walled, north):
    paged, cursor = [], {}
    while cursor.get("before", True):
        page = ok(walled.operator.get("/audit", limit=4, **cursor))
        paged, cursor = paged + page["entries"], {"before": page["nextBefore"]}
    assert len(paged) > 8
    assert paged == entries(walled)
    refused(walled.operator.get("/audit", action="signin"), 400, "INVALID_REQUEST")


def test_only_the_operator_reads_the_log(stack, operator):
    holder = new_user(stack, "holder")
    ok(grant(operator, holder, "admin_full_access"), 201)
    refused(holder.get("/audit"), 403, "FORBIDDEN")


def test_a_peers_text_is_checked_before_it_is_logged(stack):
    with pytest.raises(TenonError, match="`tenantId` holds a NUL"):
        stack.peer(ResolverServiceStub).RecordRefusal(RecordRefusalRequest(user_id="someone", tenant_id="a\0b"))
    assert entries(stack, action="write_refused") == []
