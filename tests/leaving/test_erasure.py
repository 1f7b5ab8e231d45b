"""Erasing an organization leaves none of its values, and all of the others'."""

import gzip
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from tenon_identity.deployment import reset_password
from tenon_identity.lifecycle import eraser, erasure
from tenon_identity.tables import organizations
from tenon_store.erasure import stages
from tenon_store.tables import row_security
from tests.sign_in.test_bans import all_sent
from tests.support import approvals, deliveries, flows, jobs
from tests.support.backups import SECRET_KEY, Place
from tests.support.files import download
from tests.support.items import problems
from tests.support.leaving import add, erase, furnish, install_app, suspend
from tests.support.people import join, new_organization, new_user
from tests.support.postgres import find_binaries
from tests.support.processes import ACCOUNT, Deployment, eventually
from tests.support.receivers import MailServer, Receiver
from tests.support.records import column, create_many, define, master, read
from tests.support.sign_in import Inbox, mail_settings
from tests.support.stack import PASSWORD, ok, refused

GONE, KEPT = "zqgone", "zqkept"


@pytest.fixture
def mail():
    with MailServer() as server:
        yield server


def use_logic(stack, tenant, mark, receiver):
    owner = tenant.owner
    deliveries.subscribe(owner, receiver, mark, "note")
    ok(owner.post("/data/note", {"name": mark}, headers={"Idempotency-Key": mark}), 201)
    deliveries.settled(owner)
    ok(flows.trigger(owner, "waits", text=mark))
    ok(flows.trigger(owner, "tells", text=mark, to=tenant.member.id))
    deliveries.settled(owner, 2)
    ok(owner.post("/auth/change-email", {"newEmail": f"{mark}-new@example.com"}))
    ok(tenant.member.post("/auth/request-password-reset", {"email": tenant.member.email}))
    jobs.start_import(owner, "old", [{"name": mark, "spare": mark}])
    eventually(lambda: jobs.count(owner, "old") == 1, 8)
    add(owner, "claim", kind="big", name=mark)
    eventually(lambda: ok(owner.get("/approvals/requests"))["data"], 8)
    create_many(owner, "line", [{"name": f"{mark} {n}" * (n % 9), "deal": tenant.deal["id"]} for n in range(200)])


def rows_naming(place, text):
    return {name: found for name, rows in place.contents().items() if (found := [row for row in rows if text in row])}


@pytest.mark.parametrize("posture", ["group", "isolated"])
def test_no_value_is_left_anywhere(start_stack, database_url, mail, posture, tmp_path, monkeypatch):
    monkeypatch.setattr(stages, "BATCH", 64)
    stack = start_stack(posture=posture, database_url=database_url, OS_SECRET_KEY=SECRET_KEY, **mail_settings(mail))
    install_app(stack)
    define(stack, "old", {"name": "text", "spare": "text"})
    ok(stack.operator.put("/meta/object/claim", approvals.CLAIM))
    approvals.save_approval(stack, "big", approvals.approval({"type": "position", "value": "everyone"}))
    flows.save(stack.operator, flows.flow("waits", flows.wait("pause", "PT1H"), inputs=["text"]))
    tell = flows.node("tell", "notify", recipients="{to}", title="{text}", channels=["inbox", "email"])
    flows.save(stack.operator, flows.flow("tells", tell, inputs=["text", "to"]))
    gone, kept, place = furnish(stack, GONE), furnish(stack, KEPT), Place(stack.folder, database_url)
    with Receiver() as receiver:
        use_logic(stack, gone, GONE, receiver)
        use_logic(stack, kept, KEPT, receiver)
    all_sent(stack)
    assert [len(Inbox(mail).to(f"{GONE}-{name}@example.com")) for name in ("guest", "new", "member")] == [1, 1, 2]
    ok(stack.operator.delete("/meta/object/old"))
    join(stack, kept.member, gone.id)
    counts = ok(erase(stack, gone.id, dryRun=True))["counts"]
    assert (counts["members"], counts["accounts"], counts["records"], counts["files"]) == (3, 2, 206, 2)
    assert min(counts[name] for name in ("events", "jobs", "runs", "approvals", "notifications", "deliveries")) > 0
    marked = rows_naming(place, KEPT)

    ok(suspend(stack, gone.id))
    assert ok(erase(stack, gone.id))["state"] == "erased"

    assert rows_naming(place, GONE) == {}
    left = rows_naming(place, gone.id)
    assert {name: len(rows) for name, rows in left.items()} == {"identity_organizations": 1, "identity_audit": 1}
    assert rows_naming(place, KEPT) == marked
    place.run("backup", tmp_path / "backup")
    stored = [gzip.decompress((tmp_path / "backup").read_bytes())]
    if database_url:
        dump = [f"{find_binaries()}/pg_dump", "--enable-row-security", database_url]
        stored.append(subprocess.check_output(dump, env={"PGOPTIONS": "-c tenon.scope=*"}))
    else:  # by another process, since closing a file would end this one's locks on it
        stored.append(subprocess.check_output(["/bin/cat", *stack.folder.glob("*.db*")]))
    assert [(GONE.encode() in each, KEPT.encode() in each) for each in stored] == [(False, True)] * 2
    assert download(kept.owner, kept.scan).content == KEPT.encode() * 999
    assert column(stack.sign_in(kept.member.email), "tag") == [KEPT]
    assert stack.client().post("/auth/sign-in/email", {"email": gone.owner.email, "password": PASSWORD}).is_error
    assert problems(stack) == []
    assert new_organization(kept.owner, GONE) != gone.id
    refused(suspend(stack, gone.id, False), 409, "INVALID_STATE")


def test_rows_outside_the_wall_stay_unless_their_master_goes(start_stack, database_url):
    install_app(stack := start_stack(posture="isolated", database_url=database_url))
    outside, lookup = (
        {"tenancy": {"enabled": False}},
        lambda name, **keys: {"type": "lookup", "reference": name, **keys},
    )
    define(stack, "remark", {"name": "text", "tag": master("tag")}, **outside)
    define(stack, "board", {"name": "text", "one": lookup("tag"), "all": lookup("tag", multiple=True)}, **outside)
    define(stack, "pin", {"remark": lookup("remark", deleteBehavior="cascade")})
    gone, kept = furnish(stack, GONE), furnish(stack, KEPT)
    pin = add(kept.owner, "pin", remark=add(gone.owner, "remark", name=GONE, tag=gone.tag["id"])["id"])
    add(kept.owner, "remark", name=KEPT, tag=kept.tag["id"])
    board = add(gone.owner, "board", name="for all", one=gone.tag["id"], all=[gone.tag["id"]])
    assert ok(erase(stack, gone.id, dryRun=True))["counts"]["sharedRecords"] == 2
    ok(suspend(stack, gone.id))
    assert ok(erase(stack, gone.id))["state"] == "erased"
    left = read(kept.owner, "board", board)
    assert (left["name"], left["one"], left["all"]) == ("for all", None, [])
    assert (column(kept.owner, "remark"), read(kept.owner, "pin", pin)["remark"]) == ([KEPT], None)
    assert not any(
        f"'{GONE}'" in row or f'"{GONE}"' in row
        for rows in rows_naming(Place(stack.folder, database_url), GONE).values()
        for row in rows
    )
    assert problems(stack) == []


def test_an_erasure_that_is_stopped_after_any_batch_goes_on_by_itself(start_stack, monkeypatch, tmp_path):
    install_app(stack := start_stack(posture="isolated", OS_SECRET_KEY=SECRET_KEY))
    gone, place = furnish(stack, GONE), Place(stack.folder)
    ok(suspend(stack, gone.id))
    turns, take_turn = [0, 0], eraser.Eraser._take_turn

    def forgetful(self, organization_id, progress):
        """Loses its place after 1 batch, then after 2, and so on."""
        take_turn(self, organization_id, progress)
        turns[0] += 1
        if turns[0] > turns[1] and turns[1] < 70:
            turns[:] = 0, turns[1] + 7
            progress.__dict__.clear()

    monkeypatch.setattr(stages, "_TURN_SECONDS", 0)
    monkeypatch.setattr(eraser, "_WAIT_SECONDS", 0)
    with monkeypatch.context() as stalled:
        stalled.setattr(eraser.Eraser, "_erase_records", lambda *_: "never")
        assert ok(erase(stack, gone.id))["state"] == "erasing"
        place.run("backup", tmp_path / "midway")
        stack.close()
    place.run("restore", tmp_path / "midway", "--replace")
    monkeypatch.setattr(eraser.Eraser, "_take_turn", forgetful)
    stack.restart()
    stack.operator = stack.sign_in()
    eventually(lambda: ok(erase(stack, gone.id))["state"] == "erased", 30)
    assert rows_naming(place, GONE) == {}


def test_a_restore_and_a_late_write_are_erased_again(start_stack, tmp_path):
    install_app(stack := start_stack(posture="isolated", OS_SECRET_KEY=SECRET_KEY))
    gone, place = furnish(stack, GONE), Place(stack.folder)
    place.run("backup", tmp_path / "before")
    ok(suspend(stack, gone.id))
    ok(erase(stack, gone.id))
    place.run("restore", tmp_path / "before", "--replace")
    stack.operator = stack.sign_in()
    assert ok(erase(stack, gone.id))["state"] == "erased"
    assert rows_naming(place, GONE) == {}

    with stack.node.database("environment").write() as tx:
        row_security.admit_all(tx)
        [table] = [name for name in sa.inspect(tx).get_table_names() if name.startswith("tag_")]
        [wall] = [each["name"] for each in sa.inspect(tx).get_columns(table) if each["name"].startswith("organiz")]
        tx.exec_driver_sql(f"INSERT INTO {table} (id, {wall}) VALUES ('{GONE}', '{gone.id}')")
        tx.commit()
    with stack.node.database("identity").write() as tx:
        tx.execute(organizations.update().values(due_at=0))
        tx.commit()
    eventually(lambda: not rows_naming(place, GONE))


def test_an_account_goes_with_the_last_two_of_its_organizations(start_stack, monkeypatch):
    monkeypatch.setattr(stages, "_TURN_SECONDS", 0)
    monkeypatch.setattr(eraser, "_WAIT_SECONDS", 0)
    stack = start_stack(posture="isolated")
    owner = new_user(stack, GONE)
    both = [new_organization(owner, name) for name in ("north", "south")]
    with monkeypatch.context() as stalled:
        stalled.setattr(eraser.Eraser, "_begin", lambda *_: False)
        for each in both:
            ok(suspend(stack, each))
            ok(erase(stack, each))
        with stack.node.database("identity").read() as tx:
            assert [erasure.count(tx, each, frozenset())["accounts"] for each in both] == [1, 1]
    eventually(lambda: all(ok(erase(stack, each))["state"] == "erased" for each in both))
    assert rows_naming(Place(stack.folder), GONE) == {}


def test_an_account_whose_password_was_reset_on_the_server_goes_too_unless_it_is_an_operator(start_stack):
    stack = start_stack(posture="isolated")
    owner, database = new_user(stack, GONE), stack.node.database("identity")
    north = new_organization(owner, "north")
    operator = ok(stack.operator.get("/auth/get-session"))["user"]["id"]
    ok(stack.operator.post("/auth/organization/add-member", {"userId": operator, "organizationId": north}))
    reset_password(database, owner.email)
    with database.read() as tx:
        assert [erasure.count(tx, north, frozenset(listed))["accounts"] for listed in ([], [owner.email])] == [1, 0]

    ok(suspend(stack, north))
    eventually(lambda: ok(erase(stack, north))["state"] == "erased")

    assert rows_naming(Place(stack.folder), GONE) == {}


def test_an_erasure_goes_on_after_its_process_is_killed(tmp_path):
    with Deployment(tmp_path / "server", forked=True, OS_TENANCY_POSTURE="isolated", **ACCOUNT) as server:
        server.operator, process = server.sign_in(), server.processes["all"]
        define(server, "tag", {"name": "text"})
        gone = new_organization(owner := new_user(server, GONE), GONE)
        add(owner, "tag", name=GONE)
        ok(suspend(server, gone))
        with closing(sqlite3.connect(server.data / "environment.db")) as records, ThreadPoolExecutor(1) as pool:
            records.execute("BEGIN IMMEDIATE")  # so that it cannot end before the kill
            pool.submit(erase, server, gone)
            eventually(lambda: "organization_erased" in server.operator.get("/audit").text)
            process.kill()
        assert rows_naming(Place(server.data), GONE)
        process.start()
        server.wait_until_ready()
        eventually(lambda: ok(erase(server, gone))["state"] == "erased")
    assert [file.name for file in server.data.glob("*.db*") if GONE.encode() in file.read_bytes()] == []
