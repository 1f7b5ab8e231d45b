import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tenon_model.errors import Reason, TenonError
from tenon_store.backup import archive, restoring
from tenon_store.database import Database
from tests.support.items import add_row, an_object, save
from tests.support.people import new_user
from tests.support.records import column, create_many, define, save_object
from tests.support.stack import ok, refused


def after_line(monkeypatch, wanted, action):
    """Runs `action` once, when the backup has written a line that `wanted` accepts and the line after it."""
    write, written, done = archive.ArchiveWriter.write, [None], []

    def watched(writer, line):
        write(writer, line)
        if not done and wanted(written[-1]):
            done.append(action())
        written.append(line)

    monkeypatch.setattr(archive.ArchiveWriter, "write", watched)
    return done


@pytest.mark.parametrize("during", ["ledger_", "note_"])
def test_writes_and_table_changes_go_on_and_the_backup_shows_none(place, new_place, serve, file, monkeypatch, during):
    stack = serve(place)
    operator = stack.operator
    define(stack, "note", {"size": "text", "old": "text"})
    monkeypatch.setattr("tenon_store.tables.bulk._ROWS", 3)  # so that the changes come between two batches
    create_many(operator, "note", [{"size": "007", "old": "x"}] * 7)
    ok(save_object(stack, "note", {"size": "text"}, {"force": True}))
    define(stack, "last", {"name": {"type": "text", "unique": True}})
    add_row(operator, "last", name="kept")

    def change_everything():
        add_row(operator, "note", size="1")
        define(stack, "note", {"size": "number", "more": "text"})
        define(stack, "new", {"name": "text"})
        new_user(stack, "late")
        ok(operator.delete("/meta/object/last", force=True))
        for retired in ({"object": "note", "field": "old"}, {"object": "last"}):
            if place.url:
                refused(operator.post("/meta/_purge", retired), 503, "SERVICE_UNAVAILABLE")
            else:
                ok(operator.post("/meta/_purge", retired))

    done = after_line(monkeypatch, lambda line: getattr(line, "name", "").startswith(during), change_everything)
    assert place.run("backup", file)["revision"] == 3
    assert done
    ok(operator.post("/meta/_purge", {"all": True}))

    (copy := new_place("sqlite")).run("restore", file)
    assert copy.run("check") == {"revision": 3, "problems": []}
    assert len(copy.contents()["identity_users"]) == 1
    operator = serve(copy).operator
    assert column(operator, "last") == ["kept"]
    ok(operator.post("/meta/object/note/rollback", {"toVersion": 1}))
    assert ok(operator.post("/data/note/query", {"where": {"size": "007", "old": "x"}}))["total"] == 7
    assert ok(operator.get("/data/note"))["total"] == 7


def test_backups_that_race_writers_are_each_one_moment(place, new_place, serve, file):
    stack = serve(place)
    operator, stopping, acknowledged = stack.operator, threading.Event(), []
    define(stack, "note", {"serial": "autonumber"})

    def write():
        while not stopping.is_set():
            acknowledged.extend(create_many(operator, "note", [{}] * 3))

    def change():
        for number in itertools.takewhile(lambda _: not stopping.is_set(), itertools.count()):
            save(operator, "object", an_object("churn", **{f"field_{number}": "text"}))
            assert operator.post("/meta/_purge", {"all": True}).status_code in (200, 503)

    with ThreadPoolExecutor() as pool:
        running = [pool.submit(write), pool.submit(change)]
        try:
            made = [(len(acknowledged), place.run("backup", file.with_stem(str(n)))["revision"]) for n in range(3)]
        finally:
            stopping.set()
        for each in running:
            each.result()

    for number, (at_least, revision) in enumerate(made):
        (copy := new_place("sqlite")).run("restore", file.with_stem(str(number)))
        assert copy.run("check") == {"revision": revision, "problems": []}
        restored = serve(copy).operator
        count = ok(restored.get("/data/note", top=1))["total"]
        assert (count >= at_least, count % 3) == (True, 0)
        assert int(add_row(restored, "note")["serial"]) == count + 1


def test_nothing_else_gets_into_a_new_database_during_a_restore(place, new_place, serve, file, monkeypatch):
    serve(source := new_place("sqlite"))
    source.run("backup", file)
    commit, reasons = restoring._commit, []

    def commit_and_intrude(connections):
        commit(connections)
        intruder = Database(place.url or place.folder / "identity.db")
        with pytest.raises(TenonError) as failed, intruder.read() as tx:
            tx.exec_driver_sql("SELECT * FROM identity_users")
        intruder.close()
        reasons.append(failed.value.reason)

    monkeypatch.setattr("tenon_store.database.WAIT_SECONDS", 1)
    monkeypatch.setattr(restoring, "_commit", commit_and_intrude)
    place.run("restore", file)
    assert reasons == [Reason.SERVICE_UNAVAILABLE]
