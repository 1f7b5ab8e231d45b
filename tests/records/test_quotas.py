import pytest

from tenon_model import clock, limits
from tenon_store.tables import row_security
from tenon_store.tables.catalog import events, requests, uncounted, usage
from tenon_store.usage import counts
from tenon_store.usage.counts import Usage
from tests.support.events import feed
from tests.support.items import add_row, problems
from tests.support.jobs import named, start_import
from tests.support.people import activate, join, new_key, new_organization, new_user
from tests.support.processes import eventually
from tests.support.records import create_many, define, delete, master, patch, save_object
from tests.support.stack import ok, refused

FIELDS = {"name": "text", "size": "number", "done": "boolean", "extra": "json", "token": "secret"}


@pytest.fixture
def north(walled):
    define(walled, "note", FIELDS)
    return walled.north


def used(client):
    return ok(client.get("/usage"))


def set_quota(stack, owner, size):
    return ok(stack.operator.put(f"/quotas/{owner.organization}", {"quotaBytes": size}))


def change(stack, *statements):
    with stack.node.database("environment").write() as tx:
        row_security.admit_all(tx)
        for statement in statements:
            tx.execute(statement)
        tx.commit()


def keyed(key):
    return {"headers": {"Idempotency-Key": key}}


def test_the_operator_sees_every_use_and_an_admin_their_own(walled, north):
    own = new_organization(walled.operator, "own")
    add_row(north, "note", name="é" * 500)
    mine = used(north)
    assert (mine["quotaBytes"], mine["usedBytes"]) == (2**30, mine["recordBytes"])
    assert (mine["historyAllowanceBytes"], mine["historyBytes"]) == (10 * 2**30, mine["eventBytes"])
    assert 1_256 < mine["recordBytes"] < 1_600
    first = ok(walled.operator.get("/quotas", pageSize=2))
    last = ok(walled.operator.get("/quotas", pageSize=2, pageToken=first["nextPageToken"]))
    listed = {each["organizationId"]: each for each in first["organizations"] + last["organizations"]}
    assert (listed[north.organization], listed[own]["quotaBytes"], last["nextPageToken"]) == (mine, None, "")
    assert listed[walled.south.organization]["usedBytes"] == 0
    member = join(walled, new_user(walled, "member"), north.organization)
    for outsider in (member, walled.south, new_key(walled, walled.operator)):
        refused(outsider.get("/usage", organizationId=north.organization), 403, "PERMISSION_DENIED")
    for body in ({}, {"quotaBytes": -1}, {"quotaBytes": 1, "unlimited": True}):
        refused(walled.operator.put(f"/quotas/{own}", body), 400, "VALIDATION_ERROR")


def test_over_its_quota_an_organization_reads_and_deletes_and_grows_by_no_door(walled, north):
    define(walled, "link", {"note": {"type": "lookup", "reference": "note"}})
    note = add_row(north, "note", name="first")
    add_row(north, "link", note=note["id"])
    before = used(north)["usedBytes"]
    set_quota(walled, north, before - 1)
    refusal = north.post("/data/note", {"name": "more"})
    refused(refusal, 403, "QUOTA_EXCEEDED")
    assert refusal.json()["used"] > before > refusal.json()["limit"]
    refused(patch(north, "note", note, name="a longer one"), 403, "QUOTA_EXCEEDED")
    refused(north.post("/data/note/createMany", [{"name": "a"}, {"name": "b"}]), 403, "QUOTA_EXCEEDED")
    ok(north.post("/data/note/deleteMany", {"ids": ["a", "b"]}, **keyed("misses")))
    refused(north.post("/data/note/import/upload", content=b'{"name":"a"}'), 403, "QUOTA_EXCEEDED")
    assert used(north)["usedBytes"] == before
    add_row(walled.south, "note", name="elsewhere")
    ok(north.get(f"/data/note/{note['id']}"))
    ok(north.delete(f"/data/note/{note['id']}", **keyed("delete")))
    set_quota(walled, north, 2**20)
    add_row(north, "note", name="again")
    assert problems(walled) == []


def test_a_delete_or_a_shorter_value_frees_room_at_once(walled, north):
    first, second = create_many(north, "note", [{"name": "x" * 5_000}] * 2)
    set_quota(walled, north, 4_000)
    ok(patch(north, "note", first, name="still over the quota"))
    refused(north.post("/data/note", {}), 403, "QUOTA_EXCEEDED")
    ok(delete(north, "note", second))
    add_row(north, "note", name="x" * 2_000)
    left = used(north)
    assert left["usedBytes"] < 4_000 < left["historyBytes"] < left["historyAllowanceBytes"] == 64 * 2**20
    set_quota(walled, north, 2**63 - 1)
    assert used(north)["historyAllowanceBytes"] == 2**63 - 1


def test_past_its_allowance_of_history_an_organization_only_reads_and_deletes(walled, north, monkeypatch):
    total = {"type": "summary", "summaryOperations": {"object": "line", "field": "size", "function": "sum"}}
    define(walled, "line", {"note": master("note"), "size": "number"})
    ok(save_object(walled, "note", FIELDS | {"total": total}))
    first, second = create_many(north, "note", [{"name": "x" * 5_000}] * 2)
    line = add_row(north, "line", note=first["id"], size=1)
    monkeypatch.setattr(limits, "HISTORY_QUOTAS", 0)
    monkeypatch.setattr(limits, "LEAST_HISTORY_BYTES", 10_000)
    for refusal in (
        north.post("/data/note", {}),
        patch(north, "note", first, name="short"),
        north.post("/data/note/import/upload", content=b'{"name":"a"}'),
    ):
        refused(refusal, 403, "QUOTA_EXCEEDED")
        assert (refusal.json()["resource"], refusal.json()["limit"]) == ("history", 10_000)
    ok(delete(north, "line", line))
    ok(north.post("/data/note/deleteMany", {"ids": [first["id"], "a", "b"]}, **keyed("misses")))
    assert (north.get(f"/data/note/{first['id']}").status_code, used(north)["answerBytes"]) == (404, 0)
    for _ in range(2):
        ok(north.delete(f"/data/note/{second['id']}", **keyed("delete")))
    assert (used(north)["recordBytes"], problems(walled)) == (0, [])


def test_the_operator_corrects_wrong_counts(walled, north):
    new_organization(walled.operator, "own")
    add_row(north, "note", name="first")
    right = used(north)
    change(walled, usage.update().values(records=usage.c.records + 7, events=0))
    for outsider in (north, new_key(walled, walled.operator)):
        refused(outsider.post("/usage/recount", {}), 403, "PERMISSION_DENIED")
    assert [ok(walled.operator.post("/usage/recount", {}))["corrected"] for _ in range(2)] == [2, 0]
    assert (used(north), problems(walled)) == (right, [])


def test_churn_counts_until_its_events_and_answers_expire(walled, north):
    note = ok(north.post("/data/note", {"name": "x" * 200}, **keyed("create")), 201)
    ok(delete(north, "note", note))
    left = used(north)
    assert (left["recordBytes"], left["eventBytes"] > 900, left["answerBytes"] > 256) == (0, True, True)
    feed(north)
    change(walled, events.update().values(at=1), requests.update().values(expires_at=clock.now() - 1))
    walled.restart()
    assert (used(north)["historyBytes"], problems(walled)) == (0, [])


def test_the_counts_stay_right_through_every_kind_of_change(walled, north):
    define(walled, "line", {"note": master("note"), "name": "text"})
    values = {"name": "12", "size": 1.5, "done": True, "extra": {"é": [1]}, "token": "hush"}
    notes = create_many(north, "note", [values, values, {}])
    ok(walled.south.post("/data/note", values, **keyed("south")), 201)
    add_row(north, "line", note=notes[0]["id"], name="child")
    ok(patch(north, "note", notes[1], name="7", size=None, token="a longer secret"))
    job = start_import(north, "line", [*named(2), {"note": notes[1]["id"]}])
    eventually(lambda: ok(north.get(f"/jobs/{job}"))["finishedAt"])
    assert (used(north)["jobBytes"] > 0, problems(walled)) == (True, [])
    for fields in (
        FIELDS | {"name": "number"},
        FIELDS | {"name": "number", "code": {"type": "text", "required": True, "defaultValue": "none"}},
        FIELDS | {"serial": "autonumber"},
        {"name": "secret"},
    ):
        ok(save_object(walled, "note", fields, {"force": "true"}))
        assert problems(walled) == []
    ok(delete(north, "note", notes[0]))
    ok(walled.operator.delete("/meta/object/line"))
    assert problems(walled) == []
    before = used(north)
    ok(walled.operator.post("/meta/_purge", {"all": True}))
    after = used(north)
    assert (after["recordBytes"] < before["recordBytes"], after["jobBytes"], problems(walled)) == (True, 0, [])


def test_a_row_outside_the_wall_counts_for_its_last_writer(walled):
    def records_of(organization_id):
        return ok(walled.operator.get("/usage", organizationId=organization_id))["recordBytes"]

    user, first = walled.north, walled.north.organization
    define(walled, "tag", {"name": "text"}, tenancy={"enabled": False})
    tag = add_row(user, "tag", name="first")
    size, second = records_of(first), new_organization(user, "second")
    ok(patch(user, "tag", tag, name="second"))
    assert (records_of(first), records_of(second), problems(walled)) == (0, size + 1, [])
    activate(user, first)
    set_quota(walled, user, 0)
    refused(user.post("/data/tag", {"name": "more"}), 403, "QUOTA_EXCEEDED")
    ok(delete(user, "tag", tag))
    assert (records_of(second), problems(walled)) == (0, [])


def test_a_check_finds_a_wrong_count_and_an_upgrade_counts_what_is_stored(walled, north):
    add_row(north, "note", name="first")
    right = used(north)
    change(walled, usage.delete())
    assert len(problems(walled)) == 2
    change(walled, uncounted.insert().values(mark="all"))
    walled.restart()
    assert (used(north), problems(walled)) == (right, [])


def test_an_open_transaction_holds_up_no_other_writer_of_the_same_count(start_stack, postgres):
    database = start_stack(database_url=postgres.create_database()).node.database("environment")
    for _ in range(3):
        with database.write() as first, database.write() as second:
            for tx in (first, second):
                counts.add(tx, "north", 1, Usage(records=5))
            first.commit()
            second.commit()
    with database.read() as tx:
        assert counts.of_table(tx, 1) == {"north": Usage(records=30)}
        assert len(tx.execute(usage.select().filter_by(table_id=1)).all()) == 2
