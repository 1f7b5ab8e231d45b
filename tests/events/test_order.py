import copy
import itertools
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tenon_model import clock
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.layout import StoredObject
from tenon_store.backup.records import layouts
from tenon_store.events import reading, sequencer
from tenon_store.events.log import Cause, RecordChange, append
from tenon_store.tables import row_security
from tests.support.events import breaches, feed, read_events, steps
from tests.support.items import add_row, item, rows
from tests.support.records import create_many, delete, patch
from tests.support.stack import Stack, ok


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_an_event_that_commits_after_a_later_one_is_not_missed_and_holds_nobody_up(notes, operator):
    note = add_row(operator, "note", name="a")
    _, cursor = read_events(operator)
    with notes.node.database("environment").write() as slow:
        row_security.admit_all(slow)
        stored = StoredObject(ObjectDefinition.of(item(operator, "object", "note")), *layouts(slow))
        change = RecordChange(note["id"], note, {"name": "slow"})
        append(slow, stored, [change], actor_id=None, cause=Cause.REQUEST, at=clock.now())
        add_row(operator, "note", name="quick")
        seen, cursor = read_events(operator, cursor)
        assert steps(seen) == [("create", "quick")]
        slow.commit()
    assert steps(feed(operator, cursor)) == [("update", "slow")]


def test_a_reader_that_changes_replicas_under_concurrent_writers_sees_each_event_once_and_in_order(
    notes, operator, database_url, monkeypatch
):
    monkeypatch.setattr(sequencer, "BATCH", 3)
    other = Stack(notes.folder, database_url)
    replicas = [operator, other.client(operator.token)]
    shared = create_many(operator, "note", [{"name": f"shared {number}"} for number in range(3)])

    def write(writer):
        chance = random.Random(writer)
        for number in range(12):
            client, name = chance.choice(replicas), f"{writer} {number}"
            ok(patch(client, "note", chance.choice(shared), name=name))
            if number % 4 == 0:
                own = create_many(client, "note", [{"name": name}] * 3)
                ok(delete(client, "note", own[0]))

    seen, cursor = [], None
    try:
        with ThreadPoolExecutor(4) as pool:
            writers = [pool.submit(write, writer) for writer in range(4)]
            for client in itertools.cycle(replicas):
                finished = all(writer.done() for writer in writers)
                more, cursor = read_events(client, cursor, pageSize=7)
                seen += more
                if finished:
                    break
            [writer.result() for writer in writers]
    finally:
        other.close()

    records = {row["id"]: row["name"] for row in rows(operator, "note")}
    assert len(seen) == 3 + 4 * (12 + 3 * 4)
    assert list(breaches(seen, records, "name")) == []
    first, second = [place for place, each in enumerate(seen) if each["recordId"] == shared[0]["id"]][1:3]
    for spoil in (
        lambda events: events.pop(first),
        lambda events: events.pop(),
        lambda events: events.append(events[-1]),
        lambda events: events.insert(first, events.pop(second)),
    ):
        spoiled = copy.copy(seen)
        spoil(spoiled)
        assert list(breaches(spoiled, records, "name"))


def test_one_organizations_reader_does_not_scan_anothers_events(notes, operator):
    create_many(operator, "note", [{}] * 600)
    ok(operator.get("/events", fromNow=True))
    database = notes.node.database("environment")
    with database.write() as tx:
        row_security.admit_all(tx)
        tx.exec_driver_sql("ANALYZE storage_events")
        [organization] = reading.organizations_between(tx, 1, 600)
        row_security.admit(tx, [organization])
        text, constants = reading.FOLLOWING._for(tx.dialect)
        explain = "EXPLAIN QUERY PLAN " if tx.dialect.name == "sqlite" else "EXPLAIN "
        parameters = constants | {"organization": organization, "after": 5, "count": 10}
        plan = str(tx.connection.cursor().execute(explain + text, parameters).fetchall())
    assert "storage_events_by_organization" in plan
    assert "Sort" not in plan
    assert "TEMP B-TREE" not in plan
    assert "(organization_id,position)>" in plan or "Index Cond: ((ROW(organization_id" in plan
