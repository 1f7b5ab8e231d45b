import pytest

from tenon_store.events import retention
from tenon_store.events.verification import verify_events
from tenon_store.tables import row_security
from tenon_store.tables.catalog import events
from tests.support.events import feed, history, read_events, steps
from tests.support.items import add_row
from tests.support.records import create_many, define, delete, patch, save_object
from tests.support.stack import ok, refused


def change_log(stack, statement):
    with stack.node.database("environment").write() as tx:
        row_security.admit_all(tx)
        tx.execute(statement)
        tx.commit()


def stored(stack):
    """The whole log, as text."""
    with stack.node.database("environment").read() as tx:
        row_security.admit_all(tx)
        return repr(tx.execute(events.select()).all())


def problems(stack):
    with stack.node.database("environment").read() as tx:
        return list(verify_events(tx))


def let_days_pass(stack, days):
    feed(stack.operator)
    change_log(stack, events.update().values(at=events.c.at - days * 86_400_000))
    stack.restart()


def test_events_expire_after_30_days_unless_their_object_tracks_history(notes, operator):
    define(notes, "deal", {"name": "text"}, enable={"trackHistory": True})
    _, start = read_events(operator)
    deal, note = add_row(operator, "deal", name="kept"), add_row(operator, "note", name="fleeting")
    ok(patch(operator, "note", note, name="fleeting too"))
    (first, *_), end = read_events(operator)
    let_days_pass(notes, 29)
    assert len(feed(operator, start)) == 3
    let_days_pass(notes, 2)
    for cursor in (start, first["cursor"]):
        refused(operator.get("/events", after=cursor), 410, "CURSOR_EXPIRED")
    assert "fleeting" not in stored(notes)
    assert (history(operator, "note", note), steps(history(operator, "deal", deal))) == ([], [("create", "kept")])
    add_row(operator, "note", name="new")
    assert steps(feed(operator, end)) == steps(feed(operator)) == [("create", "new")]
    assert problems(notes) == []


def test_kept_history_never_passes_to_a_later_record_with_the_same_id(stack, operator):
    define(stack, "deal", {"name": "text"}, enable={"trackHistory": True})
    deal = add_row(operator, "deal", id="d1", name="earlier")
    define(stack, "deal", {"name": "text"})
    ok(delete(operator, "deal", deal))
    add_row(operator, "deal", id="d1", name="later")
    let_days_pass(stack, 31)
    ok(patch(operator, "deal", deal, name="today"))
    assert steps(history(operator, "deal", deal)) == [("update", "today")]


def test_history_follows_a_rename_hides_a_retired_field_and_loses_a_purged_one(notes, operator, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 2)
    note, *_ = create_many(operator, "note", [{"name": "private", "size": size} for size in range(5)])
    define(notes, "note", {"title": {"type": "text", "renamedFrom": "name"}, "size": "number"})
    assert steps(history(operator, "note", note), "title") == [("create", "private")]
    add_row(operator, "note", title="private", size=5)  # not numbered yet, on PostgreSQL
    ok(save_object(notes, "note", {"size": "number"}, {"force": True}))
    assert "private" not in str(history(operator, "note", note))
    assert "private" in stored(notes)
    ok(operator.post("/meta/_purge", {"all": True}))
    assert "private" not in stored(notes)
    define(notes, "note", {"title": "text", "size": "number"})
    assert steps(feed(operator), "size") == [("create", size) for size in range(6)]
    assert steps(history(operator, "note", note), "title") == [("create", None)]


@pytest.mark.parametrize("kind", ["secret", "password"])
def test_a_field_that_becomes_a_secret_leaves_no_value_in_the_log(notes, operator, kind):
    note = add_row(operator, "note", name="private")
    ok(patch(operator, "note", note, name="private too"))
    ok(save_object(notes, "note", {"name": kind, "size": "number"}, {"force": True}))
    ok(patch(operator, "note", note, name="private at last"))
    assert "private" not in stored(notes)
    assert len(history(operator, "note", note)) == 3


def test_dropping_an_objects_storage_blanks_its_events_and_spares_cursors(notes, operator):
    add_row(operator, "note", id="private", name="private")
    _, cursor = read_events(operator)
    ok(operator.delete("/meta/object/note", dropStorage=True))
    assert "private" not in stored(notes)
    define(notes, "note", {"name": "text"})
    add_row(operator, "note", name="new")
    assert steps(feed(operator, cursor)) == steps(feed(operator)) == [("create", "new")]
    assert problems(notes) == []


def test_the_check_notices_a_gap_a_swap_and_values_without_a_table(notes, operator):
    note = add_row(operator, "note", name="a")
    for name in "bcd":
        ok(patch(operator, "note", note, name=name))
    feed(operator)
    damage = {
        "lacks 1 event": events.delete().where(events.c.position == 2),
        "1 event ahead": events.update().where(events.c.position == 4).values(position=2),
        "2 events with the values": events.update().where(events.c.position > 1).values(table_id=0),
    }
    for found, statement in damage.items():
        assert not any(found in problem for problem in problems(notes))
        change_log(notes, statement)
        assert any(found in problem for problem in problems(notes))
