import httpx
import pytest

from tenon_identity.organizations.handover_dispatcher import HandoverDispatcher
from tenon_model.errors import Reason, TenonError
from tenon_records.transfer import handovers
from tenon_store.jobs.worker import JobWorker
from tests.support.acting import acting
from tests.support.backups import Place
from tests.support.files import upload
from tests.support.items import add_row, save
from tests.support.jobs import named, progress, start_import
from tests.support.people import ORGANIZATION, grant, invite, invited_member, join, new_key, new_user
from tests.support.records import column, create_many, define
from tests.support.stack import OPERATOR, PASSWORD, Stack, ok, refused

BAN, UNBAN, REMOVE = (f"/auth/admin/{verb}-user" for verb in ("ban", "unban", "remove"))


@pytest.fixture(autouse=True)
def background(monkeypatch):
    """Runs that many steps of jobs, or by default all background work. No thread does."""
    workers, dispatchers = [], []
    monkeypatch.setattr(JobWorker, "start", lambda worker: workers.append(worker))
    monkeypatch.setattr(HandoverDispatcher, "start", lambda dispatcher: dispatchers.append(dispatcher))

    def run(count=100):
        dispatchers[-1].dispatch()
        for _ in range(count):
            if workers[-1].run_next():
                break

    return run


def sign_in(stack, user):
    return stack.client().post("/auth/sign-in/email", {"email": user.email, "password": PASSWORD})


def owners(client, name="item"):
    return set(column(client, name, "owner_id"))


def test_a_ban_stops_all_that_acts_as_the_user_until_it_is_lifted(walled, north, background):
    define(walled, "item", {"name": "text"})
    user, key = north.admin, new_key(walled, north.admin)
    job, invitation = start_import(user, "item", named(2)), invite(user, "friend@example.com")
    link = (
        httpx.URL(ok(user.get(f"/storage/files/{upload(user)}/url"))["url"]).raw_path.decode().removeprefix("/api/v1")
    )
    run = acting(walled, north.id, user.id, system=True)
    assert walled.client().get(link).content == b"hello"

    refused(north.owner.post(BAN, {"userId": user.id}), 403, "PERMISSION_DENIED")
    assert ok(walled.operator.post(BAN, {"userId": user.id, "banReason": "abuse"}))["user"]["banned"] is True
    assert [each.get("/data/item").status_code for each in (user, key, run)] == [401, 401, 403]
    refused(walled.client().get(link), 403, "PERMISSION_DENIED")
    refused(sign_in(walled, user), 403, "BANNED_USER")
    background()
    assert progress(north.owner, job) == ("failed", 0, 0)
    listed = ok(north.owner.get(f"{ORGANIZATION}/list-invitations"))
    assert [(each["id"], each["status"]) for each in listed] == [(invitation, "canceled")]

    assert ok(walled.operator.post(UNBAN, {"userId": user.id}))["user"]["banned"] is False
    assert [each.status_code for each in (user.get("/data/item"), key.get("/data/item"), sign_in(walled, user))] == [
        401,
        200,
        200,
    ]


def test_a_ban_may_expire_and_reaches_no_operator(walled, north, time):
    operator_id = ok(walled.operator.get("/auth/get-session"))["user"]["id"]
    for route in BAN, REMOVE:
        refused(walled.operator.post(route, {"userId": operator_id}), 403, "PERMISSION_DENIED")
        refused(walled.operator.post(route, {"userId": "nobody"}), 404, "RESOURCE_NOT_FOUND")
    ok(walled.operator.post(BAN, {"userId": north.member.id, "banExpiresIn": 60}))
    refused(sign_in(walled, north.member), 403, "BANNED_USER")
    time.passes(60)
    ok(sign_in(walled, north.member))


def test_a_removal_needs_new_owners_and_hands_over_across_restarts(walled, north, south, background, monkeypatch):
    monkeypatch.setattr(handovers, "STEP_RECORDS", 2)
    define(walled, "item", {"name": "text"})
    define(walled, "rate", {"name": "text"}, tenancy={"enabled": False})
    user = north.admin
    [first, *_] = create_many(user, "item", named(5))
    add_row(user, "rate")
    add_row(join(walled, user, south.id, "admin"), "item")
    for incomplete in {}, {"newOwnerId": north.owner.id}, {"newOwnerId": user.id}:
        refused(walled.operator.post(REMOVE, {"userId": user.id} | incomplete), 400, "VALIDATION_ERROR")
    ok(user.get("/data/item"))

    def down(*_):
        raise TenonError(Reason.SERVICE_UNAVAILABLE, "Down.")

    with monkeypatch.context() as outage:
        outage.setattr(handovers.Handovers, "queue", down)
        body = {"userId": user.id, "newOwnerId": north.owner.id, "newOwners": {south.id: south.owner.id}}
        jobs = ok(walled.operator.post(REMOVE, body))["jobIds"]
    refused(user.get("/data/item"), 401, "UNAUTHENTICATED")
    for steps in 2, 100:
        assert user.id in owners(north.owner)
        walled.restart()
        background(steps)
    assert progress(north.owner, jobs[north.id]) == ("succeeded", 6, 0)
    assert [owners(north.owner), owners(south.owner), owners(south.owner, "rate")] == [
        {north.owner.id},
        {south.owner.id},
        {north.owner.id},
    ]
    history = ok(north.owner.get(f"/data/item/{first['id']}/history"))["entries"]
    assert [(each["action"], each["actorId"]) for each in history] == [("update", None), ("create", user.id)]


def test_an_admin_hands_over_a_members_records_and_learns_of_those_that_stay(walled, north, south, background):
    define(walled, "item", {"name": "text"})
    define(walled, "rate", {"name": "text"}, tenancy={"enabled": False})
    create_many(north.admin, "item", [{"name": "free"}, {"name": "stuck"}])
    add_row(north.admin, "rate")
    moved = "record.name == 'stuck' && record.owner_id != record.created_by"
    rule = {"type": "script", "name": "r", "condition": moved, "message": "No."}
    define(walled, "item", {"name": "text"}, validations=[rule])
    body = {"memberIdOrEmail": north.admin.email}
    refused(
        north.owner.post(f"{ORGANIZATION}/remove-member", body | {"newOwnerId": south.owner.id}),
        400,
        "VALIDATION_ERROR",
    )
    job = ok(north.owner.post(f"{ORGANIZATION}/remove-member", body | {"newOwnerId": north.member.id}))["jobId"]
    background()
    assert progress(north.owner, job) == ("failed", 1, 1)

    define(walled, "item", {"name": "text"})
    again = {"userId": north.admin.id, "newOwnerId": north.member.id}
    refused(north.member.post(f"{ORGANIZATION}/hand-over", again), 403, "FORBIDDEN")
    refused(north.owner.post(f"{ORGANIZATION}/hand-over", again | {"userId": north.owner.id}), 400, "VALIDATION_ERROR")
    ok(north.owner.post(f"{ORGANIZATION}/hand-over", again))
    background()
    assert (owners(north.owner), owners(north.owner, "rate")) == ({north.member.id}, {north.admin.id})


def test_no_personal_data_stays_and_a_restore_brings_back_neither_it_nor_access(tmp_path, database_url, background):
    place, file = Place(tmp_path / "place", database_url), tmp_path / "a.tenon"
    stack = Stack(place.folder, **place.settings)
    try:
        define(stack, "item", {"name": "text"})
        save(stack.operator, "permission", {"name": "clerk", "objects": {"item": {"allowCreate": True}}})
        removed, banned = invited_member(stack, stack.operator, "zelda@example.com"), new_user(stack, "banned")
        ok(removed.post("/auth/update-user", {"name": "Zelda Quux", "image": "https://example.com/zelda.png"}))
        ok(grant(stack.operator, removed, "clerk"), 201)
        add_row(removed, "item")
        keys = [new_key(stack, each) for each in (removed, banned)]
        place.run("backup", file)
        ok(stack.operator.post(BAN, {"userId": removed.id, "banReason": "Zelda misbehaved"}))
        ok(stack.operator.post(REMOVE, {"userId": removed.id, "newOwnerId": banned.id}))
        ok(stack.operator.post(BAN, {"userId": banned.id}))
        for restores in False, True, True:
            if restores:
                place.run("restore", file, "--replace")
            background()
            assert "zelda" not in str(place.contents()).lower()
            assert [each.get("/keys").status_code for each in keys] == [401, 401]
            assert [sign_in(stack, each).status_code for each in (removed, banned)] == [401, 403]
            assert owners(stack.sign_in(OPERATOR)) == {banned.id}
        place.run("check")
    finally:
        stack.close()


def test_without_a_wall_a_handover_gives_an_admin_no_record_that_they_could_not_take(stack, operator, background):
    define(stack, "item", {"name": "text"}, sharingModel="private")
    save(operator, "permission", {"name": "clerk", "objects": {"item": {"allowCreate": True}}})
    save(operator, "permission", {"name": "keeper", "objects": {}, "systemPermissions": ["manage_users"]})
    admin, leaver = new_user(stack, "admin"), new_user(stack, "leaver")
    ok(operator.post(f"{ORGANIZATION}/update-member-role", {"memberId": admin.email, "role": "admin"}))
    ok(grant(operator, leaver, "clerk"), 201)
    add_row(leaver, "item", name="private")
    robot = ok(admin.post("/service-accounts", {"name": "robot"}), 201)["id"]
    removal, handover = {"memberIdOrEmail": leaver.email}, {"userId": leaver.id, "newOwnerId": admin.id}
    refused(admin.post(f"{ORGANIZATION}/remove-member", removal | {"newOwnerId": admin.id}), 403, "PERMISSION_DENIED")
    refused(admin.delete(f"/service-accounts/{robot}", newOwnerId=admin.id), 403, "PERMISSION_DENIED")
    ok(admin.post(f"{ORGANIZATION}/remove-member", removal))
    refused(admin.post(f"{ORGANIZATION}/hand-over", handover), 403, "PERMISSION_DENIED")
    background()
    assert column(admin, "item") == []
    ok(grant(operator, admin, "keeper"), 201)
    ok(admin.post(f"{ORGANIZATION}/hand-over", handover))
    background()
    assert owners(admin) == {admin.id}
