import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tenon_records.access.request_scope import RequestScope
from tenon_records.access.statements import Statements
from tenon_store.tables import guards
from tenon_store.tables.row_writer import RowWriter
from tests.support.items import add_row, lookup, save
from tests.support.people import grant, new_user
from tests.support.records import column, create_many, define, delete, master, patch, save_object
from tests.support.stack import ok, refused


def together(count, work):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


def once(monkeypatch, holder, name, intrusion):
    """Runs `intrusion` on another thread just after the next call of `holder.name`."""
    real = getattr(holder, name)

    def interrupted(*arguments):
        monkeypatch.setattr(holder, name, real)
        result = real(*arguments)
        together(1, lambda _: intrusion())
        return result

    monkeypatch.setattr(holder, name, interrupted)


@pytest.mark.parametrize("guarded", [False, True])
def test_a_write_whose_definition_changes_under_it_lands_under_the_new_one(stack, operator, monkeypatch, guarded):
    define(stack, "item", {"size": "text"})
    ok(operator.get("/data/item"))
    if not guarded:
        for name in "try_share", "try_share_at":
            monkeypatch.setattr(guards, name, lambda *_: True)
    once(monkeypatch, RequestScope, "enter", lambda: define(stack, "item", {"size": "number"}))
    add_row(operator, "item", size="7")
    assert column(operator, "item", "size") == [7 if guarded else None]


@pytest.mark.parametrize("moment", [(RequestScope, "enter"), (Statements, "__init__")], ids=["planned", "begun"])
def test_a_read_that_races_a_purge_or_a_dropped_table_gets_one_state_or_the_other(stack, operator, monkeypatch, moment):
    def purge():
        ok(save_object(stack, "item", {"name": "text"}, {"force": "true"}))
        ok(operator.post("/meta/_purge", {"object": "item"}))

    define(stack, "item", {"name": "text", "size": "number"})
    add_row(operator, "item", name="a", size=1)
    once(monkeypatch, *moment, purge)
    [record] = ok(operator.get("/data/item"))["records"]
    assert (record["name"], record.get("size", 1)) == ("a", 1)

    once(monkeypatch, *moment, lambda: ok(operator.delete("/meta/object/item", dropStorage="true")))
    answer = operator.get("/data/item")
    assert ok(answer)["total"] == 1 if answer.is_success else refused(answer, 404, "OBJECT_NOT_FOUND")


def test_a_read_that_is_planned_from_the_last_snapshot_obeys_the_newest_rights(stack, operator):
    define(stack, "item", {"name": "text"})
    path = f"/data/item/{add_row(operator, 'item', name='a')['id']}"
    reader = new_user(stack, "reader")
    statuses = []
    for number, allowed in enumerate((False, True, False)):
        rights = {"item": {"allowRead": allowed, "viewAllRecords": allowed}}
        save(operator, "permission", {"name": "reading", "label": "Reading", "objects": rights})
        if not number:
            ok(grant(operator, reader, "reading"), 201)
        statuses.append(reader.get(path).status_code)
    assert statuses == [403, 200, 403]


def test_of_updates_with_one_version_exactly_one_wins(stack, operator):
    define(stack, "item", {"size": "number"})
    record = add_row(operator, "item")
    path, headers = f"/data/item/{record['id']}", {"If-Match": record["updated_at"]}
    statuses = together(8, lambda n: operator.patch(path, {"size": n}, headers=headers).status_code)
    assert sorted(statuses) == [200] + [409] * 7
    assert column(operator, "item", "size") == [statuses.index(200)]


def test_lookups_stay_valid_while_their_targets_are_deleted(stack, operator):
    define(stack, "team", {"name": "text"})
    define(stack, "task", {"team": master("team"), "spare": lookup("team")})
    home = add_row(operator, "team")["id"]
    for team in create_many(operator, "team", [{}] * 15):
        writes = [
            lambda team=team: operator.post("/data/task", {"team": team["id"]}),
            lambda team=team: delete(operator, "team", team),
            lambda team=team: operator.post("/data/task", {"team": home, "spare": team["id"]}),
        ]
        assert set(together(6, lambda n, writes=writes: writes[n % 3]().status_code)) <= {200, 201, 400, 404}
    assert set(column(operator, "task", "team")) <= {home}
    assert set(column(operator, "task", "spare")) <= {None}


def test_batches_that_cross_each_other_all_commit(stack, operator):
    for name in "left", "right":
        define(stack, name, {"size": "number", "n": "autonumber"})
    rows = [(name, record["id"]) for name in ("left", "right") for record in create_many(operator, name, [{}] * 10)]

    def batch(number):
        operations = [{"object": name, "action": "update", "id": key, "data": {"size": number}} for name, key in rows]
        operations += [{"object": name} for name in ("left", "right")]
        random.Random(number).shuffle(operations)
        return operator.post("/batch", {"operations": operations}).status_code

    assert together(40, batch) == [200] * 40
    assert len({*column(operator, "left", "size"), *column(operator, "right", "size")} - {None}) == 1
    assert sorted(column(operator, "left", "n")) == [f"{n:04}" for n in range(1, 51)]


def test_a_deadlock_that_the_lanes_leave_is_retried(start_stack, postgres, monkeypatch):
    stack = start_stack(database_url=postgres.create_database())
    define(stack, "item", {"code": {"type": "text", "unique": True}, "next": lookup("item")})
    pair = create_many(stack.operator, "item", [{"code": "a"}, {"code": "b"}])
    barrier, real, attempts = threading.Barrier(2), RowWriter._update, []

    def update(*arguments):
        """Each has pinned the other's record by now, and next needs its own alone."""
        attempts.append(1)
        if len(attempts) <= 2:
            barrier.wait(10)
        real(*arguments)

    monkeypatch.setattr(RowWriter, "_update", update)
    answers = together(2, lambda n: patch(stack.operator, "item", pair[n], code=str(n), next=pair[1 - n]["id"]))
    assert ([answer.status_code for answer in answers], len(attempts)) == ([200, 200], 3)
