"""What comments and preferences leave behind, through outages and removals."""

import json

import pytest

from tenon_automation.servicers.mentions import MentionServicer
from tenon_identity.authentication import removal
from tenon_identity.organizations.handover_dispatcher import HandoverDispatcher
from tenon_identity.tables import removals
from tenon_model import clock
from tenon_model.errors import Reason, TenonError
from tenon_records.write.mentions import MentionSender
from tenon_store.erasure import stages
from tenon_store.tables import row_security
from tenon_store.tables.catalog import comments, preferences
from tests.support.approvals import add, titles
from tests.support.records import column
from tests.support.stack import ok


@pytest.fixture
def workers(monkeypatch):
    """The test takes these threads' turns for them. It must come before `world`."""
    found = {}
    for kind in (MentionSender, HandoverDispatcher):
        monkeypatch.setattr(kind, "start", lambda self: found.update({type(self): self}))
    notify, delete = MentionServicer.notify_mentioned, MentionServicer.delete_mentions

    def unless_down(handler):
        def handle(self, request, call):
            if found.get("down"):
                raise TenonError(Reason.SERVICE_UNAVAILABLE, "Down.")
            return handler(self, request, call)

        return handle

    monkeypatch.setattr(MentionServicer, "notify_mentioned", unless_down(notify))
    monkeypatch.setattr(MentionServicer, "delete_mentions", unless_down(delete))
    return found


def pass_time(monkeypatch):
    now = clock.now
    monkeypatch.setattr(clock, "now", lambda: now() + 61_000)


def stored(world, table, name, service="records"):
    with world.node.database_of(service).read() as tx:
        row_security.admit_all(tx)
        return [row[name] for row in tx.execute(table.select()).mappings()]


def mention(client, record_id, *users):
    named = json.dumps([each.id for each in users])
    return add(client, "sys_comment", thread_id=f"claim:{record_id}", body="Look", mentions=named)


def test_a_mention_outlasts_an_outage_and_a_suspension_and_arrives_once(workers, world, monkeypatch):
    ann, bob, cy, record_id = world.ann, world.bob, world.cy, add(world.ann)

    def told_later():
        pass_time(monkeypatch)
        workers[MentionSender].send_due()
        return [len(titles(each, "collab.mention")) for each in (world.admin, bob, cy)]

    def suspend(suspended):
        ok(world.operator.post("/auth/organization/suspend", {"organizationId": world.north, "suspended": suspended}))

    mention(ann, record_id, world.admin)
    workers["down"] = True
    edited = mention(ann, record_id, bob)
    ok(ann.patch(f"/data/sys_comment/{edited}", {"mentions": json.dumps([bob.id, cy.id])}))
    ok(ann.delete(f"/data/sys_comment/{mention(ann, record_id, cy)}"))
    assert told_later() == [1, 0, 0]
    workers["down"] = False
    suspend(True)
    pass_time(monkeypatch)
    workers[MentionSender].send_due()
    suspend(False)
    assert titles(bob, "collab.mention") == []
    assert told_later() == told_later() == [1, 1, 1]
    assert stored(world, comments, "notify_at") == [None, None]


def test_a_removed_user_leaves_no_name_and_no_preference(workers, world, monkeypatch):
    ann, bob, record_id = world.ann, world.bob, add(world.bob)
    monkeypatch.setattr(stages, "BATCH", 1)
    for client in (ann, ann, ann, world.cy):
        mention(client, record_id, bob)
        add(client, "sys_user_preference", key=str(len(column(client, "sys_user_preference", "key"))), value=1)
    workers["down"] = True
    ok(world.operator.post("/auth/admin/remove-user", {"userId": ann.id, "newOwnerId": bob.id}))
    assert sorted(column(bob, "sys_comment", "author_name"), key=bool) == [None, None, None, "cy"]
    assert stored(world, preferences, "created_by") == [world.cy.id]
    pass_time(monkeypatch)
    workers[HandoverDispatcher].forget()
    workers["down"] = False
    workers[HandoverDispatcher].forget()
    assert titles(bob, "collab.mention") == ["cy mentioned you"]
    assert stored(world, removals, "user_id", "identity") == []
    with world.node.database_of("identity").write() as tx:
        removal.queue_all(tx)
        assert tx.execute(removals.select()).all() == [(ann.id, 0)]
