from tenon_records.events import monitor
from tests.support.events import feed, history, read_events, steps
from tests.support.items import add_row
from tests.support.people import new_key
from tests.support.records import define, patch
from tests.support.stack import ok, refused


def test_after_a_restore_only_a_cursor_from_before_the_backup_goes_on(place, serve, file):
    stack = serve(place)
    key = new_key(stack, stack.operator)
    define(stack, "note", {"name": "text"})
    add_row(key, "note", name="seen")
    _, kept = read_events(key)
    add_row(key, "note", name="unseen")
    place.run("backup", file)
    add_row(key, "note", name="lost")
    _, lost = read_events(key)
    place.run("restore", file, "--replace")
    for name in "abc":  # the head is behind the cursor, level with it, and past it
        refused(key.get("/events", after=lost), 409, "CURSOR_CONFLICT")
        add_row(key, "note", name=name)
    assert [name for _, name in steps(feed(key, kept))] == ["unseen", "a", "b", "c"]
    assert place.run("check")["problems"] == []


def test_the_log_and_its_cursors_move_to_the_other_database(place, new_place, kind, serve, file, monkeypatch):
    monkeypatch.setattr(monitor, "_UNWATCHED_SECONDS", 600)  # so that PostgreSQL's last event has no position yet
    stack = serve(place)
    define(stack, "note", {"name": "text"})
    note = add_row(stack.operator, "note", name="a")
    _, cursor = read_events(stack.operator)
    ok(patch(stack.operator, "note", note, name="b"))
    place.run("backup", file)
    other = new_place("postgres" if kind == "sqlite" else "sqlite")
    other.run("restore", file)
    operator = serve(other).operator
    ok(patch(operator, "note", note, name="c"))
    assert steps(feed(operator, cursor)) == [("update", "b"), ("update", "c")]
    assert [name for _, name in steps(history(operator, "note", note))] == ["c", "b", "a"]
    assert other.run("check")["problems"] == []
