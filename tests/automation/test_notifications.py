import pytest
import sqlalchemy as sa

from tenon_automation import tables
from tenon_automation.notifications.inbox import Inboxes
from tenon_automation.purges import PurgeFollower
from tenon_automation.store import Store
from tenon_model import clock, limits
from tests.automation.test_run_upkeep import chores  # noqa: F401
from tests.support.approvals import CLAIM, add, furnish, titles
from tests.support.deliveries import deliveries, settled
from tests.support.flows import flow, node, save, trigger
from tests.support.receivers import MailServer
from tests.support.record_flows import a_step, eventually, on_change
from tests.support.stack import Stack, ok, refused


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with MailServer() as mail:
        settings = {"OS_SMTP_URL": mail.url, "OS_EMAIL_FROM": "tenon@example.com"}
        stack = furnish(Stack(tmp_path_factory.mktemp("inbox"), posture="isolated", **settings))
        stack.mail = mail
        yield stack
        stack.close()


def notify(stack, client, topic, *before, **config):
    """The node's outputs and warnings."""
    keep = node("keep", "assignment", assignments={"sent": "{tell}"})
    tell = node("tell", "notify", topic=topic, **config)
    save(stack.operator, flow(topic, *before, tell, keep, outputs=["sent"], runAs="system"))
    result = ok(trigger(client, topic))
    steps = ok(client.get(f"/automation/{topic}/runs/{result['runId']}"))["steps"]
    return result["output"]["sent"] | {"warnings": steps[-2].get("warnings", [])}


def read(object_name, record_id):
    return node("read", "get_record", objectName=object_name, filter={"id": record_id}, outputVariable="found")


def test_every_form_of_recipient_finds_members_of_the_runs_organization_once(world):
    ann, bob, cy, stranger = world.ann, world.bob, world.cy, world.stranger
    named = [ann.id, f"user:{ann.id}", bob.email, "role:owner", f"owner_of:diary:{add(cy, 'diary')}"]
    sent = notify(world, world.admin, "forms", recipients=[*named, stranger.id, "team:none"], title="Hello")
    assert (sent["delivered"], sent["failed"], len(sent["warnings"])) == (4, 2, 1)
    assert [titles(each, "forms") for each in (ann, bob, cy, world.admin, stranger)] == [["Hello"]] * 4 + [[]]
    save(world.operator, flow("nobody", node("tell", "notify", recipients="{missing}", title="Hello")))
    refused(trigger(world.admin, "nobody"), 400, "FLOW_FAILED")
    unowned = node("found", "assignment", assignments={"owner": None})
    sent = notify(world, world.admin, "unowned", unowned, recipients="{owner}", title="Hello")
    assert (sent["delivered"], sent["failed"], len(sent["warnings"])) == (0, 1, 1)


def test_each_reader_has_their_own_read_marks_and_pages(world):
    ann, bob = world.ann, world.bob
    ids = [
        notify(world, world.admin, "marks", recipients=[ann.id, bob.id], title=each)["notificationId"] for each in "abc"
    ]
    assert ok(world.cy.post("/notifications/read", {"ids": ids}))["readCount"] == 0
    assert ok(ann.post("/notifications/read", {"ids": []}))["readCount"] == 0
    assert ok(ann.post("/notifications/read", {"ids": ids[:1]})) == {"success": True, "readCount": 1}
    assert (titles(ann, "marks", read="true"), titles(bob, "marks", read="false")) == (["a"], ["c", "b", "a"])
    first = ok(ann.get("/notifications", type="marks", limit=1))
    assert (first["unreadCount"], titles(ann, "marks", cursor=first["cursor"])) == (2, ["b", "a"])
    ok(ann.post("/notifications/read/all"))
    assert ok(ann.get("/notifications"))["unreadCount"] == 0


def test_a_notification_shows_only_while_its_reader_may_read_what_it_quotes(world):
    ann, bob, admin = world.ann, world.bob, world.admin
    both, diary = [ann.id, bob.id], add(ann, "diary", name="mine")
    notify(world, admin, "about", recipients=both, title="Look", sourceObject="diary", sourceId=diary)
    notify(world, admin, "quoting", read("diary", diary), recipients=both, title="{found.name}")
    assert ok(ann.get("/notifications", type="about"))["notifications"][0]["actionUrl"] == f"/diary/{diary}"
    assert (titles(ann, "quoting"), titles(bob, "quoting"), titles(bob, "about")) == (["mine"], [], [])
    ok(admin.patch(f"/data/diary/{diary}", {"owner_id": bob.id}))
    assert ok(ann.get("/notifications", type="about")) == {"notifications": [], "unreadCount": 0}
    assert titles(bob, "about") == ["Look"]

    claim = read("claim", add(admin, name="open", salary=7))
    copy = node("copy", "assignment", assignments={"text": "{found.salary * 2}"})
    for title in "{found.name}", "{found.salary}", "{text}", "{read.record}":
        notify(world, admin, "fields", claim, copy, recipients=[ann.id, admin.id], title=title)
    assert (titles(ann, "fields"), len(titles(admin, "fields"))) == (["open"], 4)


def test_a_deletion_is_told_to_those_who_could_read_the_record(world):
    tell = a_step(
        "notify", topic="gone", recipients=[world.ann.id, world.bob.id], title="{name}", channels=["inbox", "email"]
    )
    on_change(world, "gone", "diary", "after-delete", tell, run_as="system")
    ok(world.ann.delete(f"/data/diary/{add(world.ann, 'diary', name='old')}"))
    assert eventually(lambda: titles(world.ann, "gone")) == ["old"]
    assert titles(world.bob, "gone") == []
    assert sorted(each["status"] for each in settled(world.admin, 2, source="gone")) == ["dead", "delivered"]


def test_mail_is_retried_under_one_id_and_keeps_users_text_as_text(world):
    template = {"name": "due", "label": "Due", "subject": "Due: {{name}}", "bodyHtml": "<p>{{{name}}}</p><p>Soon</p>"}
    ok(world.operator.put("/meta/email_template/due", template))
    name, mail = "<b>&\r\nBcc: x@example.com", world.mail
    mail.envelopes.clear()
    mail.replies[world.ann.email] = "451 Later"
    config = {"template": "due", "templateData": {"name": "{found.name}"}, "channels": ["email"]}
    sent = notify(
        world, world.admin, "mailed", read("claim", add(world.ann, name=name)), recipients=world.ann.id, **config
    )
    assert (sent["delivered"], sent["enqueued"]) == (0, 1)
    eventually(lambda: deliveries(world.admin, source="mailed")[0]["error"])
    mail.replies.clear()
    [delivery], [message] = settled(world.admin, source="mailed"), mail.messages
    assert (delivery["kind"], message["Message-ID"]) == ("mail", f"<{delivery['id']}@example.com>")
    assert (message["To"], message["Bcc"], mail.envelopes[0].rcpt_tos) == (world.ann.email, None, [world.ann.email])
    assert "<p>&lt;b&gt;&amp;" in message.get_body(["html"]).get_content()
    assert message.get_body(["plain"]).get_content().splitlines() == ["<b>& Bcc: x@example.com", "Soon"]


def test_a_link_is_a_path_or_a_web_address(world):
    found = read("claim", add(world.ann, name="javascript:alert(1)"))
    for link in "{found.name}", "/find/{found.name}":
        notify(world, world.admin, "links", found, recipients=world.ann.id, title="Go", actionUrl=link)
    listed = ok(world.ann.get("/notifications", type="links"))["notifications"]
    assert [each.get("actionUrl") for each in listed] == ["/find/javascript%3Aalert%281%29", None]


def test_purges_and_limits_reach_the_inbox_and_no_mail_server_is_needed(chores, stack, monkeypatch):  # noqa: F811
    operator = stack.operator
    ok(operator.put("/meta/object/claim", CLAIM))
    found, me = read("claim", add(operator, name="kept", kind="purged")), {"recipients": "{$User.Id}"}

    def count():
        with Store(stack.node.database_of("automation"), stack.node.cipher()).read(None) as tx:
            return tx.scalar(sa.select(sa.func.count()).select_from(tables.notifications))

    for title in "first", "{found.name}", "{found.kind}":
        sent = notify(stack, operator, "upkeep", found, title=title, channels=["inbox", "email"], **me)
        assert (sent["delivered"], sent["enqueued"], sent["failed"]) == (1, 0, 1)
        assert "OS_SMTP_URL" in sent["warnings"][0]
    ok(operator.put("/meta/object/claim", CLAIM | {"fields": {"name": {"type": "text"}}}, force="true"))
    assert (titles(operator, "upkeep"), count()) == (["kept", "first"], 3)
    ok(operator.post("/meta/_purge", {"all": True}))
    chores[PurgeFollower]()
    assert count() == 2
    monkeypatch.setattr(limits, "INBOX_NOTIFICATIONS", 1)
    chores[Inboxes]()
    assert (titles(operator, "upkeep"), count()) == (["kept"], 1)
    later = clock.now() + (limits.NOTIFICATION_DAYS + 1) * 86_400_000
    monkeypatch.setattr(clock, "now", lambda: later)
    chores[Inboxes]()
    assert count() == 0


def test_a_hidden_value_stays_hidden_through_a_script_a_subflow_or_a_loop(world):
    ann, admin, claim_id = world.ann, world.admin, add(world.admin, name="open", salary=7)
    claim, both = read("claim", claim_id), [world.ann.id, world.admin.id]

    def script(source, **config):
        return node("work", "script", body={"language": "js", "source": source}, outputVariable="text", **config)

    for field in ("name", "salary"):
        token = f"{{found.{field}}}"
        keep = node("keep", "assignment", assignments={"out": token})
        fetch = save(world.operator, flow(f"fetch_{field}", claim, keep, outputs=["out"], runAs="system"))
        tell = node("tell", "notify", topic="passed", recipients=both, title="{said}")
        inner = save(world.operator, flow("inner", tell, inputs=["said"]))
        for title, *before in (
            ("{text}", claim, script("return input.x + ''", inputs={"x": token})),
            ("{work.result}", claim, script(f"const {{found}} = ctx.variables; return found.{field} + ''")),
            ("{text.out}", node("call", "subflow", flowName=fetch, outputVariable="text")),
            ("{item}", claim, node("each", "loop", collection=[token], body={"nodes": [node("idle", "decision")]})),
        ):
            notify(world, admin, "passed", *before, recipients=both, title=title)
        call = node("call", "subflow", flowName=inner, input={"said": token})
        ok(trigger(admin, save(world.operator, flow("outer", claim, call, runAs="system"))))
    assert (titles(ann, "passed"), sorted(titles(admin, "passed"))) == (["open"] * 5, ["7"] * 5 + ["open"] * 5)


def test_a_record_that_was_read_without_its_id_is_followed_too(world):
    claim = read("claim", add(world.admin, name="open", salary=7))
    claim["config"]["fields"] = ["name", "salary"]
    for title in "{found.name}", "{found.salary}":
        notify(world, world.admin, "narrow", claim, recipients=[world.ann.id, world.admin.id], title=title)
    assert (titles(world.ann, "narrow"), len(titles(world.admin, "narrow"))) == (["open"], 2)
