"""Databases that were put back with their own tools, rather than with `tenon restore`."""

import itertools
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tenon.metadata.v1.history_pb2 import WatchRequest
from tenon_model.errors import Reason, TenonError
from tenon_rpc import contracts
from tenon_rpc.streams import Wait
from tenon_server.folder import DataFolder
from tests.support.items import add_row
from tests.support.postgres import find_binaries
from tests.support.processes import eventually
from tests.support.records import column, define
from tests.support.stack import ok, refused


@pytest.fixture
def stack(place, serve, file):
    """It has been restored once, from `file`."""
    stack = serve(place)
    define(stack, "note", {"name": "text"})
    place.run("backup", file)
    place.run("restore", file, "--replace")
    stack.operator = stack.sign_in()
    add_row(stack.operator, "note", name="since")
    return stack


def as_superuser(program, place, *arguments):
    url = place.url.replace("tenon@", "postgres@")
    return subprocess.run([find_binaries() / program, "--dbname", url, *arguments], capture_output=True).returncode


@pytest.mark.parametrize("kind", ["sqlite"])
def test_a_file_rebuilt_from_its_dump_is_taken_in_with_a_backup_and_its_restore(stack, place, file):
    stack.close()
    with closing(sqlite3.connect(path := place.folder / "environment.db")) as old:
        dump = "\n".join(old.iterdump())
    path.unlink()
    with closing(sqlite3.connect(DataFolder(place.folder).file(path.name))) as new:
        new.executescript(dump)
    stack.restart()
    answer = refused(stack.sign_in().get("/data/note"), 503, "SERVICE_UNAVAILABLE")
    assert "make a backup and restore that" in answer["message"]
    place.run("backup", file, "--replace")
    place.run("restore", file, "--replace")
    assert column(stack.sign_in(), "note") == ["since"]


@pytest.mark.parametrize("kind", ["postgres"])
def test_a_restore_repairs_a_database_that_has_had_its_own_dump_loaded_on_top(stack, place, file, tmp_path):
    assert as_superuser("pg_dump", place, "--format=custom", "--file", tmp_path / "dump") == 0
    as_superuser("pg_restore", place, tmp_path / "dump")  # without --clean, so tables with no key get each row twice
    place.run("restore", file, "--replace")
    assert column(stack.sign_in(), "note") == []


@pytest.fixture
def snapshot(place, tmp_path):
    """Copies the environment's database, and returns the function that puts that copy back."""
    numbers = itertools.count()

    def copy(source, target):
        with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
            old.backup(new)

    def snapshot():
        dump, live = tmp_path / f"dump-{next(numbers)}", place.folder / "environment.db"
        if not place.url:
            copy(live, dump)
            return lambda: copy(dump, live)
        assert as_superuser("pg_dump", place, "--format=custom", "--file", dump) == 0

        def put_back():
            assert as_superuser("pg_restore", place, "--clean", "--single-transaction", dump) == 0

        return put_back

    return snapshot


def fields_of(client):
    served = ok(client.get("/meta/object/note"))["item"]["fields"].keys() & {"lost", "new"}
    assert add_row(client, "note").keys() & {"lost", "new"} == served
    return served


@pytest.mark.sampled
@pytest.mark.parametrize("unseen_commits", [0, 1, 2])  # the head is behind the first server, level with it, and past it
def test_services_follow_a_database_that_was_set_back_under_them(stack, place, serve, snapshot, unseen_commits):
    other, put_back = serve(place), snapshot()
    define(stack, "note", {"name": "text", "lost": "text"})
    assert fields_of(stack.operator) == {"lost"}
    define(stack, "note", {"name": "text", "lost": "text"}, label="Not yet read by the registry")
    put_back()
    for number in range(unseen_commits):
        define(other, "note", {"name": "text", "new": "text"}, label=f"Label {number}")
    assert fields_of(stack.operator) == ({"new"} if unseen_commits else set())
    define(stack, "note", {"name": "text", "new": "text"})
    assert fields_of(other.operator) == {"new"}
    ok(stack.operator.get("/ready"))
    assert place.run("check")["problems"] == []


def test_a_watch_ends_when_its_last_commit_is_lost_though_the_revision_is_used_again(stack, snapshot):
    put_back = snapshot()
    define(stack, "note", {"name": "text", "lost": "text"})
    method = contracts.methods()["/tenon.metadata.v1.HistoryService/Watch"]
    commits = stack.node.host.steps(method, WatchRequest(after=2), {"authorization": f"Bearer {stack.operator.token}"})
    assert isinstance(next(commits), Wait)
    put_back()
    define(stack, "note", {"name": "text", "new": "text"})
    with pytest.raises(TenonError) as ended:
        next(commits)
    assert ended.value.reason is Reason.METADATA_CONFLICT


@pytest.mark.parametrize("kind", ["postgres"])
def test_old_and_new_connections_agree_on_the_stamp_that_was_put_back(stack, place, file, snapshot):
    put_back = snapshot()
    place.run("restore", file, "--replace")
    operator = stack.sign_in()
    assert column(operator, "note") == []
    put_back()
    stack.node.database("environment").close()  # identity keeps its connections
    eventually(lambda: stack.operator.get("/data/note").is_success, 20)
    assert column(stack.operator, "note") == ["since"]


@pytest.mark.parametrize("kind", ["postgres"])
@pytest.mark.parametrize("halfway", ["DROP TABLE ledger_head", "DELETE FROM ledger_head"])
def test_a_database_that_is_half_put_back_is_an_outage(stack, place, postgres, halfway):
    postgres.admin(halfway, place.url.rpartition("/")[2])
    for path in ("/ready", "/data/note", "/meta/object/note"):
        refused(stack.operator.get(path), 503, "SERVICE_UNAVAILABLE")
