"""A suspended organization's calls stop, and its logic waits."""

import time

import pytest
import sqlalchemy as sa

from tenon_automation import tables
from tenon_automation.triggers import follower
from tenon_identity.mail.sender import MailSender
from tenon_model.errors import Reason, TenonError
from tenon_records.logic.worker import HookWorker
from tenon_store.jobs.worker import JobWorker
from tests.automation import test_inbound_hooks as inbound
from tests.events.test_watches import watch
from tests.support import deliveries, flows, hooks, jobs
from tests.support.leaving import add, erase, furnish, install_app, suspend
from tests.support.people import activate, invite, join, new_key, new_organization, new_user
from tests.support.processes import eventually
from tests.support.receivers import MailServer, Receiver
from tests.support.records import column
from tests.support.sign_in import Inbox, mail_settings
from tests.support.stack import PASSWORD, ok, refused

SUSPENDED = 403, "ORGANIZATION_SUSPENDED"


@pytest.mark.parametrize("posture", ["group", "isolated"])
def test_its_calls_stop_and_its_members_go_on_elsewhere(start_stack, posture):
    install_app(stack := start_stack(posture=posture))
    north, south = furnish(stack, "north"), furnish(stack, "south")
    both = join(stack, north.owner, south.id, "admin")
    activate(both, north.id)
    link = ok(both.get(f"/storage/files/{north.scan}/url"))["url"].partition("/api/v1")[2]
    assert ok(suspend(stack, north.id)) == {"organizationId": north.id, "suspended": True}

    for client in (both, north.key, stack.sign_in(north.member.email)):
        refused(client.get("/data/tag"), *SUSPENDED)
    refused(stack.client().get(link), *SUSPENDED)
    refused(both.get("/auth/organization/list-members", organizationId=north.id), *SUSPENDED)
    guest = {"email": "north-guest@example.com", "password": PASSWORD, "name": "G", "invitationId": north.invitation}
    refused(stack.client().post("/auth/sign-up/email", guest), 403, "SELF_REGISTRATION_CLOSED")
    assert column(stack.sign_in(both.email), "tag") == ["south"]
    activate(both, south.id)
    assert column(both, "tag") == ["south"]
    refused(both.post("/auth/organization/set-active", {"organizationId": north.id}), *SUSPENDED)

    ok(suspend(stack, north.id, False))
    assert column(north.key, "tag") == column(north.member, "tag") == ["north"]


def test_only_a_whole_request_by_the_operator_under_a_wall_acts(start_stack):
    refused(suspend(start_stack(), "org_default"), 403, "FORBIDDEN")
    stack = start_stack(posture="isolated")
    own = new_organization(stack.operator, "own")
    refused(stack.operator.post("/auth/organization/suspend", {"organizationId": own}), 400, "VALIDATION_ERROR")
    refused(erase(stack, ""), 404, "RESOURCE_NOT_FOUND")
    refused(erase(stack, own), 409, "INVALID_STATE")
    key = new_key(stack, stack.operator)
    refused(
        key.post("/auth/organization/suspend", {"organizationId": own, "suspended": True}), 403, "PERMISSION_DENIED"
    )
    ok(suspend(stack, own))
    install_app(stack)  # the operator's own session goes on


def test_its_logic_waits_and_then_goes_on(start_stack, database_url, monkeypatch):
    workers = []
    for kind in (JobWorker, HookWorker):
        monkeypatch.setattr(kind, "start", lambda worker: workers.append(worker))
    monkeypatch.setattr(follower, "backoff", lambda _: 50)
    install_app(stack := start_stack(posture="isolated", database_url=database_url))
    north = furnish(stack, "north")
    owner, source = north.owner, "await ctx.api.object('note').insert({name: 'hook'})"
    hooks.hook(stack, "later", "line", "afterInsert", source, hooks.API, **{"async": True})
    flows.save(stack.operator, flows.flow("slow", flows.wait("pause", "PT1H"), flows.create("write", "flow")))
    with Receiver() as receiver:
        deliveries.subscribe(owner, receiver, object_name="line")
        ok(flows.trigger(owner, "slow"))
        jobs.start_import(owner, "note", [{"name": "job"}])
        add(owner, "line", deal=north.deal["id"])
        receiver.wait_for("/hook")
        deliveries.settled(owner)
        ok(suspend(stack, north.id))
        deliveries.stored(stack, tables.timers.update().values(due_at=0))
        deliveries.stored(stack, tables.deliveries.update().values(due_at=0, status="pending", finished_at=None))
        new_organization(stack.operator, "other")
        for _ in range(3):
            ok(flows.trigger(stack.operator, "slow"))  # it has the worker look
            for worker in workers:
                worker.run_next()
            time.sleep(0.11)
        own = sa.select(tables.runs.c.status).filter_by(organization_id=north.id)
        assert (deliveries.stored(stack, own), len(receiver.at("/hook"))) == ([("paused",)], 1)
        assert [run.failures for run in hooks.waiting(stack)] == [0]

        ok(suspend(stack, north.id, False))
        ok(flows.trigger(stack.operator, "slow"))
        eventually(lambda: [each.run_next() for each in workers] and len(flows.note_names(owner)) == 3, 20)
        assert flows.note_names(owner) == ["flow", "hook", "job"]
        receiver.wait_for("/hook", 2)


def test_its_streams_end_its_hooks_are_refused_and_its_invitations_wait(start_stack, monkeypatch):
    senders = []
    monkeypatch.setattr(MailSender, "start", lambda sender: senders.append(sender))
    with MailServer() as server:
        stack = start_stack(posture="isolated", **mail_settings(server))
        north = new_organization(owner := new_user(stack, "owner"), "north")
        ok(stack.operator.put("/meta/object/note", flows.NOTE))
        inbound.hook(stack.operator, "intake")
        invite(owner, "guest@example.com")
        with watch(stack, owner) as by_session, watch(stack, new_key(stack, owner)) as by_key:
            add(owner, "note", name="unsent")
            ok(suspend(stack, north))
            for pages in by_session, by_key:
                with pytest.raises(TenonError) as ended:
                    next(pages)
                assert ended.value.reason is Reason.ORGANIZATION_SUSPENDED
        refused(inbound.post(stack, f"{north}/intake/default"), *SUSPENDED)
        assert not senders[0]._send_next()

        ok(suspend(stack, north, False))
        ok(inbound.post(stack, f"{north}/intake/default"), 202)
        assert senders[0]._send_next()
        assert Inbox(server).token("guest@example.com", "join")
