from concurrent.futures import ThreadPoolExecutor

from tenon_model import limits
from tests.support.people import ORGANIZATION, invite, invited_member, join, new_organization, new_user
from tests.support.stack import ok, refused


def found(user):
    return user.post(f"{ORGANIZATION}/create", {"name": "Another"})


def test_racing_foundings_stop_at_the_limit_and_leaving_frees_no_place(start_stack, database_url):
    stack = start_stack(database_url=database_url, posture="isolated", OS_ORG_LIMIT="3")
    user = new_user(stack, "founder")
    first = new_organization(user, "first")
    with ThreadPoolExecutor(4) as threads:
        assert sorted(answer.status_code for answer in threads.map(found, [user] * 6)) == [200] * 2 + [403] * 4
    join(stack, new_user(stack, "heir"), first, "owner")
    ok(user.post(f"{ORGANIZATION}/leave", {"organizationId": first}))
    refused(found(user), 403, "QUOTA_EXCEEDED")
    for _ in range(4):
        ok(found(stack.operator))


def test_a_limit_of_0_leaves_founding_to_the_operator(start_stack):
    stack = start_stack(posture="group", OS_ORG_LIMIT="0")
    refused(found(new_user(stack, "user")), 403, "QUOTA_EXCEEDED")
    ok(found(stack.operator))


def test_accounts_made_by_invitation_share_a_bounded_pool(start_stack, database_url, monkeypatch):
    monkeypatch.setattr(limits, "SPONSORED_FOUNDERS", 3)
    stack = start_stack(database_url=database_url, posture="isolated", OS_ORG_LIMIT="1")
    user = new_user(stack, "first")
    for number in range(3):
        ok(found(user))
        user = invited_member(stack, user, f"made{number}@example.com")
    refused(found(user), 403, "QUOTA_EXCEEDED")
    ok(found(new_user(stack, "unrelated")))


def test_organizations_and_invitations_are_listed_in_pages(north):
    second = new_organization(north.owner, "second")
    assert [each["id"] for each in ok(north.owner.get(f"{ORGANIZATION}/list", limit=1, offset=1))] == [second]
    refused(north.owner.get(f"{ORGANIZATION}/list", limit=1001), 400, "INVALID_REQUEST")
    for number in range(3):
        invite(north.owner, f"guest{number}@example.com")
    everything = ok(north.owner.get(f"{ORGANIZATION}/list-invitations"))
    assert len(everything) == 3
    assert ok(north.owner.get(f"{ORGANIZATION}/list-invitations", limit=1, offset=1)) == everything[1:2]


def test_invitations_are_bounded_until_the_quota_is_lifted(walled, south, time, monkeypatch):
    monkeypatch.setattr(limits, "OPEN_INVITATIONS", 2)

    def send(name):
        return south.owner.post(f"{ORGANIZATION}/invite-member", {"email": f"{name}@example.com"})

    for name in "ab":
        ok(south.owner.post(f"{ORGANIZATION}/cancel-invitation", {"invitationId": ok(send(name))["id"]}))
    refused(send("c"), 403, "QUOTA_EXCEEDED")
    time.passes(seconds=49 * 3600)
    kept = {ok(send(name))["id"] for name in "cd"}
    assert {each["id"] for each in ok(south.owner.get(f"{ORGANIZATION}/list-invitations"))} == kept
    ok(walled.operator.put(f"/quotas/{south.id}", {"unlimited": True}))
    ok(send("e"))


def test_a_user_cannot_fill_the_audit_log_by_repeating_a_change(walled, south, time, monkeypatch):
    def rename(user):
        return user.post(f"{ORGANIZATION}/update", {"organizationId": south.id, "data": {"name": "South"}})

    monkeypatch.setattr(limits, "DAILY_AUDIT_ENTRIES", 2)
    time.passes(seconds=86_401)
    assert [rename(south.owner).status_code for _ in range(3)] == [200, 200, 403]
    assert [rename(walled.operator).status_code for _ in range(3)] == [200] * 3
    time.passes(seconds=86_401)
    ok(rename(south.owner))


def test_members_are_bounded(walled, south, monkeypatch):
    monkeypatch.setattr(limits, "MEMBERS", 1)
    guest = new_user(walled, "guest")
    invitation = ok(south.owner.post(f"{ORGANIZATION}/invite-member", {"email": guest.email}))
    refused(guest.post(f"{ORGANIZATION}/accept-invitation", {"invitationId": invitation["id"]}), 403, "QUOTA_EXCEEDED")


def test_a_sign_in_past_the_limit_ends_the_oldest_session(walled, time, monkeypatch):
    monkeypatch.setattr(limits, "SESSIONS", 2)
    sessions = [new_user(walled, "user")]
    for _ in range(2):
        time.passes(seconds=1)
        sessions.append(walled.sign_in(sessions[0].email))
    assert [each.get(f"{ORGANIZATION}/list").status_code for each in sessions] == [401, 200, 200]
