import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from typer.testing import CliRunner

from tenon.records.v1.events_pb2 import WatchEventsRequest
from tenon.records.v1.events_pb2_grpc import EventServiceStub
from tenon_cli.main import app
from tenon_client import Client
from tenon_client.events import EventWatch, FieldChange
from tenon_model import clock, limits
from tenon_model.errors import Reason, TenonError
from tenon_records.events import feed, monitor
from tests.support.items import add_row
from tests.support.people import new_organization, new_user
from tests.support.records import CRUD, define, holder, patch
from tests.support.stack import Stack, ok

GRANTS = "/data/sys_user_permission_set"


def watch(stack, user, **request):
    """In process, where a stream moves only when it is read. Its first page has been."""
    pages = EventServiceStub(stack.node.public).WatchEvents(
        WatchEventsRequest(from_now=True, **request), metadata=[("authorization", f"Bearer {user.token}")]
    )
    assert not next(pages).events
    return closing(pages)


def names(page):
    return [json.loads(event.changes["name"].after.text) for event in page.events]


def test_a_write_wakes_its_organizations_watches_without_a_poll_and_no_others(start_stack, database_url, monkeypatch):
    monkeypatch.setattr(monitor, "_POLL_SECONDS", 600)
    stack = start_stack(database_url=database_url, posture="isolated")
    define(stack, "note", {"name": "text"})
    north, south = new_user(stack, "north"), new_user(stack, "south")
    for owner in (north, south):
        new_organization(owner, owner.email[:5])
    readers, page = [], feed.Feed.page
    with watch(stack, north) as northern, watch(stack, south) as southern, ThreadPoolExecutor(1) as pool:
        for owner, pages in ((north, northern), (south, southern)):
            add_row(owner, "note", name="first")
            assert names(next(pages)) == ["first"]
        monkeypatch.setattr(feed.Feed, "page", lambda *given: readers.append(given[1].user_id) or page(*given))
        waiting = pool.submit(next, northern)
        for number in range(5):
            add_row(south, "note", name=str(number))
            assert names(next(southern)) == [str(number)]
        assert readers.count(north.id) <= 1
        add_row(north, "note", name="own")
        assert names(waiting.result(10)) == ["own"]


def test_a_watch_shows_nothing_by_a_right_that_was_lost(stack, operator):
    define(stack, "note", {"name": "text"})
    define(stack, "memo", {"name": "text"})
    reader = holder(stack, {"memo": CRUD})
    ok(operator.put("/meta/permission/notes", {"name": "notes", "objects": {"note": CRUD}}))
    given = ok(operator.post(GRANTS, {"user_id": reader.id, "permission_set_id": "notes"}), 201)
    with watch(stack, reader) as pages:
        add_row(operator, "note", name="allowed")
        assert names(next(pages)) == ["allowed"]
        ok(operator.delete(f"{GRANTS}/{given['id']}"))
        add_row(operator, "note", name="too late")
        add_row(operator, "memo", name="still allowed")
        assert names(next(pages)) == ["still allowed"]


def test_a_ban_ends_an_open_watch(stack, operator):
    define(stack, "note", {"name": "text"})
    reader = holder(stack, {"note": CRUD})
    with watch(stack, reader) as pages:
        ok(operator.post("/auth/admin/ban-user", {"userId": reader.id}))
        add_row(operator, "note", name="too late")
        with pytest.raises(TenonError) as ended:
            next(pages)
    assert ended.value.reason is Reason.UNAUTHENTICATED


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_one_organization_cannot_take_all_the_streams(start_stack, database_url, monkeypatch):
    monkeypatch.setattr(limits, "OPEN_STREAMS", 16)
    stack = start_stack(posture="isolated")
    north, south = new_user(stack, "north"), new_user(stack, "south")
    for owner in (north, south):
        new_organization(owner, owner.email[:5])
    with ExitStack() as watches:
        for _ in range(7):
            watches.enter_context(watch(stack, north))
        with pytest.raises(TenonError) as failed:
            watch(stack, north)
        assert failed.value.reason is Reason.TOO_MANY_REQUESTS
        watches.enter_context(watch(stack, south))
    with watch(stack, north):
        pass


def test_the_clients_watch_gets_another_replicas_writes_and_resumes_after_an_outage(notes, operator, database_url):
    other, outages = Stack(notes.folder, database_url), []

    def come_back(error):
        outages.append(error.reason)
        notes.node.host.stopping.clear()

    with closing(other), Client(notes.grpc_address, operator.token) as tenon:
        writer = other.client(operator.token)
        add_row(writer, "note", name="before the watch")
        events = tenon.events.watch("note", on_outage=come_back)
        note = add_row(writer, "note", name="a")
        first = next(events)
        ok(patch(writer, "note", note, name="b"))
        assert next(events).changes == {"name": FieldChange("a", "b")}
        notes.node.host.stopping.set()
        ok(patch(writer, "note", note, name="c"))
        assert next(events).changes == {"name": FieldChange("b", "c")}
        assert outages == [Reason.SERVICE_UNAVAILABLE]
        events.close()
        assert [each.action for each in tenon.events.since(first.cursor)] == ["update", "update"]
        assert list(tenon.events.since(events.cursor)) == []
        assert [each.changes["name"].after for each in tenon.events.history("note", note["id"])] == ["c", "b", "a"]


@pytest.fixture
def command(notes, operator, tmp_path):
    def run(*arguments, status=0):
        settings = {
            "TENON_SERVER": notes.grpc_address,
            "TENON_TOKEN": operator.token,
            "TENON_CONFIG_DIR": str(tmp_path),
        }
        result = CliRunner().invoke(app, arguments, env=settings, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_commands_print_a_history_and_resume_from_a_cursor(operator, command):
    def run(*arguments):
        return command(*arguments).stdout

    note = add_row(operator, "note", name="a")
    ok(patch(operator, "note", note, name="\x1b[2J"))
    assert r"name: 'a' -> '\x1b[2J'" in run("history", "note", note["id"])
    created, updated = map(json.loads, run("events", "--json").splitlines())
    resumed = json.loads(run("events", "note", "--watch", "--after", created["cursor"], "-n", "1", "--json"))
    assert (resumed["id"], resumed["changes"]["name"]["before"]) == (updated["id"], "a")


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize("milliseconds", [0, 120])
def test_the_commands_write_a_time_as_rest_does(operator, command, monkeypatch, milliseconds):
    instant = clock.now() // 1000 * 1000 + milliseconds
    monkeypatch.setattr(clock, "now", lambda: instant)
    note = add_row(operator, "note", name="a")
    [entry] = json.loads(command("history", "note", note["id"], "--json").stdout)
    assert entry["at"] == json.loads(command("events", "--json").stdout)["at"] == note["created_at"]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_poll_that_finds_nothing_still_moves_its_cursor_on(notes, operator, command, monkeypatch):
    """One that stayed behind other objects' events would expire with them."""
    monkeypatch.setattr(limits, "PAGE_SIZE", 2)
    define(notes, "deal", {"name": "text"})
    for name in "abc":
        add_row(operator, "note", name=name)
    with Client(notes.grpc_address, operator.token) as tenon:
        events = tenon.events.since(object_name="note")
        assert [each.changes["name"].after for each in events] == ["a", "b", "c"]
        add_row(operator, "deal", name="passed over")
        quiet = tenon.events.since(events.cursor, "note")
        assert list(quiet) == []
        polls = [command("events", "note", "--after", events.cursor, *form) for form in ([], ["--json"])]
        assert [each.stdout for each in polls] == ["", ""]
        add_row(operator, "note", name="d")
        for cursor in (quiet.cursor, *(each.stderr.split()[-1] for each in polls)):
            assert [each.changes["name"].after for each in tenon.events.since(cursor)] == ["d"]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_command_says_where_to_go_on_unless_its_cursor_was_refused(operator, command, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    assert "--after" not in command("events", "--watch", "--after", "junk", status=1).stderr
    add_row(operator, "note", name="before the watch")
    with monkeypatch.context() as patched:
        patched.setattr(EventWatch, "__next__", interrupt)
        cursor = command("events", "--watch", status=130).stderr.split()[-1]
    add_row(operator, "note", name="meanwhile")
    resumed = json.loads(command("events", "--after", cursor, "--json").stdout)
    assert resumed["changes"]["name"]["after"] == "meanwhile"
