import pytest

from tenon_model import limits
from tests.support.events import feed, history, read_events, steps
from tests.support.items import add_row
from tests.support.records import create_many, define, delete, master, patch
from tests.support.stack import ok, refused


def test_a_history_says_who_changed_what_newest_first(notes, operator):
    note = add_row(operator, "note", name="a", size=1.5)
    changed = ok(patch(operator, "note", note, name="b", size=1.5))["record"]
    refused(patch(operator, "note", note, size="no number"), 400, "VALIDATION_FAILED")
    update, create = history(operator, "note", note)
    assert update == {
        "id": update["id"],
        "object": "note",
        "recordId": note["id"],
        "organizationId": note["organization_id"],
        "at": changed["updated_at"],
        "actorId": note["created_by"],
        "action": "update",
        "cause": "request",
        "changes": {"name": {"before": "a", "after": "b"}},
    }
    assert create["changes"]["size"] == {"before": None, "after": 1.5}
    ok(delete(operator, "note", note))
    assert steps(history(operator, "note", note)) == [("delete", "b"), ("update", "b"), ("create", "a")]
    for unknown in ("nothing", "%00"):
        assert operator.get(f"/data/note/{unknown}/history").status_code in (400, 404)


def test_a_history_is_paged_and_ends_where_the_id_was_another_records(notes, operator):
    ok(delete(operator, "note", add_row(operator, "note", id="n1", name="earlier")))
    note = add_row(operator, "note", id="n1", name="0")
    for number in range(1, 5):
        ok(patch(operator, "note", note, name=str(number)))
    pages = [ok(operator.get("/data/note/n1/history", pageSize=2))]
    ok(patch(operator, "note", note, name="meanwhile"))
    while token := pages[-1].get("nextPageToken"):
        pages.append(ok(operator.get("/data/note/n1/history", pageSize=2, pageToken=token)))
    assert [[name for _, name in steps(page["entries"])] for page in pages] == [["4", "3"], ["2", "1"], ["0"]]
    other = add_row(operator, "note")
    refused(
        operator.get(f"/data/note/{other['id']}/history", pageToken=pages[0]["nextPageToken"]), 400, "INVALID_REQUEST"
    )
    refused(operator.get("/events", after=pages[0]["nextPageToken"]), 400, "INVALID_REQUEST")


def test_the_feed_resumes_from_a_page_or_an_event_and_narrows_to_an_object(notes, operator):
    define(notes, "memo", {"name": "text"})
    empty, start = read_events(operator)
    for name in "abc":
        add_row(operator, "memo", name=name.upper())
        add_row(operator, "note", name=name)
    everything, end = read_events(operator, start, pageSize=2)
    assert (empty, [name for _, name in steps(everything)]) == ([], list("AaBbCc"))
    assert len(ok(operator.get("/events", pageSize=2))["events"]) == 2
    assert steps(feed(operator, everything[1]["cursor"], object="note", pageSize=1)) == [
        ("create", "b"),
        ("create", "c"),
    ]
    now = ok(operator.get("/events", fromNow=True))
    add_row(operator, "note", name="d")
    assert now["events"] == []
    assert steps(feed(operator, now["cursor"])) == steps(feed(operator, end)) == [("create", "d")]
    refused(operator.get("/events", object="nothing"), 404, "OBJECT_NOT_FOUND")
    for odd in (
        {"after": "1"},
        {"after": "é" * 60},
        {"after": end[:-4]},
        {"after": end, "fromNow": True},
        {"limit": -1},
    ):
        refused(operator.get("/events", **odd), 400, "INVALID_REQUEST")


def test_a_cascade_has_events_and_a_refused_transaction_has_none(notes, operator):
    define(notes, "line", {"name": "text", "note": master("note")})
    define(notes, "pin", {"note": {"type": "lookup", "reference": "note"}})
    note = add_row(operator, "note", name="a")
    add_row(operator, "line", name="l", note=note["id"])
    add_row(operator, "pin", note=note["id"])
    _, cursor = read_events(operator)
    operations = [{"object": "note", "data": {"name": "b"}}, {"object": "line", "data": {"note": "nothing"}}]
    assert not operator.post("/batch", {"operations": operations}).is_success
    ok(delete(operator, "note", note))
    assert sorted((each["object"], each["action"], each["cause"]) for each in feed(operator, cursor)) == [
        ("line", "delete", "cascade"),
        ("note", "delete", "request"),
        ("pin", "update", "cascade"),
    ]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_large_events_end_a_page_early_and_one_too_large_says_so(notes, operator, monkeypatch):
    monkeypatch.setattr(limits, "EVENT_PAGE_BYTES", 2_000)
    create_many(operator, "note", [{"name": "x" * size, "size": size} for size in (1_200, 1_200, 3_000)])
    assert len(ok(operator.get("/events"))["events"]) == 1
    *_, last = events = feed(operator)
    assert [size for _, size in steps(events, "size")] == [1_200, 1_200, 3_000]
    assert last["changes"]["name"] == {"tooLarge": True}
