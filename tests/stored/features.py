"""One of each thing that can be stored since format 2, and what each must still do.

They are in two organizations of their own, `east` and `west`. `store` and `assert_working` share only the names here
and a few credentials, so what is expected is written out and owes nothing to the code that stored it.
"""

from standardwebhooks import Webhook

from tenon_automation.tables import timers
from tenon_model import clock
from tests.support import approvals, deliveries, flows, hierarchy, jobs
from tests.support.files import attach, download, upload
from tests.support.hooks import hook
from tests.support.items import add_row, an_object, rows, save
from tests.support.leaving import suspend
from tests.support.people import ORGANIZATION, grant, join, new_organization, new_user
from tests.support.receivers import Receiver
from tests.support.record_flows import eventually, runs_of
from tests.support.records import CRUD, column, define, patch
from tests.support.sign_in import code_of, enrolled
from tests.support.stack import PASSWORD, ok, refused

COMMITS, GRANTS = 13, 2
DAY = 86_400_000
BYTES = bytes(range(256))


def store(stack):
    """Through the API, under OS_OUTBOUND=off. Returns the credentials, and the id, that no later call would show."""
    _define(stack)
    owner = new_user(stack, "owner")
    east = new_organization(owner, "east")
    lead, rep = (join(stack, new_user(stack, name), east) for name in ("lead", "rep"))

    _store_sharing(owner, east, lead, rep)
    _store_records(stack, owner)
    _store_runs(stack, owner)

    account = stack.client()
    account.id = ok(owner.post("/service-accounts", {"name": "sync"}), 201)["id"]
    ok(grant(owner, account, "sales", east), 201)
    key = ok(owner.post(f"/service-accounts/{account.id}/keys", {}), 201)["key"]
    hierarchy.share(owner, "deal", {"id": "synced"}, account.id).raise_for_status()
    uri, backup_codes = enrolled(lead)

    with Receiver() as receiver:
        secret = deliveries.subscribe(owner, receiver, object_name="visit")["secret"]
    add_row(owner, "visit", name="Announced")
    eventually(lambda: deliveries.deliveries(owner))

    west = new_organization(rep, "west")
    add_row(rep, "visit", name="Western")
    ok(suspend(stack, west))
    return {"serviceKey": key, "totpUri": uri, "backupCode": backup_codes[0], "webhookSecret": secret, "west": west}


def _define(stack):
    define(stack, "deal", {"name": "text", "scan": "file"}, sharingModel="private", enable={"files": True})
    define(stack, "visit", {"name": "text"}, sharingModel="private")
    save(stack.operator, "object", flows.NOTE)
    save(stack.operator, "object", approvals.CLAIM)
    scopes = {"deal": CRUD | {"readScope": "own_and_reports"}, "visit": CRUD | {"readScope": "unit"}}
    save(stack.operator, "permission", {"name": "sales", "objects": scopes})
    hook(stack, "sign", "note", "beforeInsert", "ctx.input.memo = 'hooked';")


def _store_sharing(owner, east, lead, rep):
    ok(grant(owner, lead, "sales", east), 201)
    unit, team = hierarchy.new_unit(owner, "field"), hierarchy.new_team(owner, "closers", lead)
    ok(hierarchy.place(owner, {"userId": rep.id, "managerId": lead.id}))
    ok(hierarchy.place(owner, *({"userId": each.id, "unitId": unit} for each in (lead, rep))))
    add_row(owner, "deal", name="Of a report", owner_id=rep.id)
    add_row(owner, "deal", name="Synced", id="synced")
    add_row(owner, "visit", name="Of the unit", owner_id=rep.id)
    shared = add_row(owner, "deal", name="Of the team", id="shared", scan=upload(owner, BYTES, "scan.bin"))
    ok(hierarchy.share(owner, "deal", shared, team, "team"), 201)


def _store_records(stack, owner):
    ok(attach(owner, "deal", "shared", upload(owner, b"terms", "Élan.txt")), 201)
    add_row(owner, "sys_comment", thread_id="deal:shared", body="Très bien")
    add_row(owner, "sys_user_preference", key="theme", value={"dark": True})

    job = jobs.start_import(owner, "note", [{"name": "Imported"}, {"score": 1}])
    eventually(lambda: jobs.progress(owner, job)[0] == "succeeded")

    def named(name, *options):
        return an_object(name, state={"type": "select", "options": [{"label": "State"} | each for each in options]})

    earlier = {"value": "open"}, {"value": "begun"}
    save(stack.operator, "object", named("ticket", *earlier))
    for state in ("open", "begun"):
        add_row(owner, "ticket", name=state, state=state)
    save(stack.operator, "object", named("issue", *earlier) | {"renamedFrom": "ticket"})
    save(stack.operator, "object", named("issue", {"value": "active", "renamedFrom": ["open", "begun"]}))


def _store_runs(stack, owner):
    screen = flows.node("ask", "screen", fields=[{"name": "answer", "label": "Answer", "type": "text"}])
    for name, pause, text in (("asks", screen, "{given} {answer}"), ("sleeps", flows.wait("nap", "P300D"), "{given}")):
        flows.save(stack.operator, flows.flow(name, pause, flows.create("write", text), inputs=["given"]))
        ok(flows.trigger(owner, name, given=name))

    ticks = flows.flow("ticks", flows.create("write", "ticks"), type="schedule", runAs="system")
    ticks["nodes"][0]["config"] = {"schedule": {"type": "interval", "intervalMs": 200 * DAY}}
    flows.save(stack.operator, ticks)
    eventually(lambda: deliveries.stored(stack, timers.select().where(timers.c.kind == "schedule")))

    approvals.save_approval(stack, "held", approvals.approval(owner))
    approvals.submit(owner, "held")
    eventually(lambda: approvals.titles(owner, "approval.requested"))
    eventually(lambda: runs_of(owner, "held", status="paused"))


def assert_working(stack, credentials, time):
    """This changes the environment. It must be served under OS_OUTBOUND=off, at about the time when it was stored."""
    owner = stack.sign_in("owner@example.com")
    _access(stack, credentials)
    _records(stack, owner)
    _suspension(stack, credentials["west"])
    _paused_runs(owner)
    _delivery(stack, owner, credentials["webhookSecret"])
    _timers(stack, owner, time)


def _access(stack, credentials):
    for route, code in (("totp", code_of(credentials["totpUri"])), ("backup-code", credentials["backupCode"])):
        asked = ok(stack.client().post("/auth/sign-in/email", {"email": "lead@example.com", "password": PASSWORD}))
        answer = stack.client().post(
            f"/auth/two-factor/verify-{route}", {"code": code, "challenge": asked["challenge"]}
        )
        lead = stack.client(ok(answer)["token"])
    assert sorted(column(lead, "deal")) == ["Of a report", "Of the team"]
    assert column(lead, "visit") == ["Of the unit"]
    assert column(stack.client(credentials["serviceKey"]), "deal") == ["Synced"]


def _records(stack, owner):
    [scan] = column(owner, "deal", "scan", where={"id": "shared"})
    assert (scan["name"], download(owner, scan["id"]).content) == ("scan.bin", BYTES)
    [attachment] = rows(owner, "sys_attachment")
    assert (attachment["file_name"], download(owner, attachment["file_id"]).content) == ("Élan.txt", b"terms")
    assert column(owner, "sys_comment", "body", where={"thread_id": "deal:shared"}) == ["Très bien"]
    assert column(owner, "sys_user_preference", "value", where={"key": "theme"}) == [{"dark": True}]

    [job] = ok(owner.get("/jobs"))["jobs"]
    assert (jobs.progress(owner, job["id"]), flows.note_names(owner)) == (("succeeded", 1, 1), ["Imported"])
    ok(owner.post(f"/data/import/jobs/{job['id']}/undo"))
    eventually(lambda: not flows.note_names(owner))

    assert column(owner, "issue", "state") == ["active", "active"]
    ok(stack.operator.post("/meta/object/issue/rollback", {"toVersion": 1}))
    assert {each["name"]: each["state"] for each in rows(owner, "issue")} == {"open": "open", "begun": "begun"}


def _suspension(stack, west):
    rep = stack.sign_in("rep@example.com")
    switch = f"{ORGANIZATION}/set-active", {"organizationId": west}
    refused(rep.post(*switch), 403, "ORGANIZATION_SUSPENDED")
    ok(suspend(stack, west, False))
    ok(rep.post(*switch))
    assert column(rep, "visit") == ["Western"]


def _paused_runs(owner):
    [run] = runs_of(owner, "asks", status="paused")
    ok(owner.post(f"/automation/asks/runs/{run['id']}/resume", {"inputs": {"answer": "again"}}))
    assert [(each["name"], each["memo"]) for each in rows(owner, "note")] == [("asks again", "hooked")]

    [request] = approvals.requests(owner, status="pending")
    assert len(approvals.titles(owner, "approval.requested")) == 1
    refused(patch(owner, "claim", {"id": request["record_id"]}, name="edited"), 409, "RECORD_LOCKED")
    ok(approvals.act(owner, request, "approve"))
    assert approvals.record_of(owner, request)["name"] == "yes"


def _delivery(stack, owner, secret):
    [waiting] = deliveries.deliveries(owner, status="pending")
    with Receiver() as receiver:
        ok(owner.put("/webhooks/hook", {"url": f"{receiver.url}/hook"}))
        stack.restart(OS_OUTBOUND="127.0.0.1")
        [sent] = receiver.wait_for("/hook")
        deliveries.settled(owner)
    assert sent.headers["webhook-id"] == waiting["id"]
    signed = Webhook(secret).sign(
        waiting["id"], clock.datetime_of(1000 * int(sent.headers["webhook-timestamp"])), sent.body.decode()
    )
    assert (sent.headers["webhook-signature"], sent.json["after"]["name"]) == (signed, "Announced")


def _timers(stack, owner, time):
    assert flows.note_names(owner) == ["asks again"]
    time.offset += 301 * DAY
    owner = stack.sign_in("owner@example.com")
    eventually(lambda: len(flows.note_names(owner)) >= 3)
    assert flows.note_names(owner) == ["asks again", "sleeps", "ticks"]
