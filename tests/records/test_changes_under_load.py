"""What goes on, what waits and what stops while a table changes."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import psycopg
import pytest

from tenon.metadata.v1.items_pb2 import SaveItemRequest
from tenon.metadata.v1.items_pb2_grpc import ItemServiceStub
from tenon_metadata.schema_changes import editor, forecast
from tenon_model.admission import context
from tenon_model.errors import Reason, TenonError
from tenon_records.access.transactions import Transactions
from tenon_rpc.messages import to_json
from tenon_store.database import CONNECTIONS
from tenon_store.tables import bulk, ddl
from tenon_store.tables.row_writer import RowWriter
from tests.support.items import problems
from tests.support.processes import eventually
from tests.support.records import column, create_many, define, delete, patch, save_object, summary
from tests.support.stack import ok, refused

ROWS = 30
FIELDS = {
    "name": "text",
    "size": {"type": "text", "unique": True},
    "note": "text",
    "box": {"type": "lookup", "reference": "box"},
}
NUMBERED = FIELDS | {"size": {"type": "number", "unique": True}}
on_postgres = pytest.mark.parametrize("database_url", ["postgres"], indirect=True)


@pytest.fixture(autouse=True)
def items(stack, monkeypatch):
    """A table that counts as large, and takes several batches."""
    monkeypatch.setattr(forecast, "MANY_ROWS", ROWS)
    monkeypatch.setattr(bulk, "_ROWS", 5)
    define(stack, "other", {"name": "text"})
    define(stack, "box", {"name": "text"})
    define(stack, "item", FIELDS)
    define(stack, "box", {"name": "text", "items": summary("item", "count")})
    [box] = create_many(stack.operator, "box", [{"name": "b"}])
    rows = [{"name": "n", "size": str(size), "box": box["id"]} for size in range(ROWS)]
    create_many(stack.operator, "item", rows)


@pytest.fixture
def threads():
    with ThreadPoolExecutor(2 * CONNECTIONS + 1) as pool:
        yield pool


@contextmanager
def held_after(monkeypatch, module, name):
    """Whoever calls the function stops after it, until the block ends. Gives an event for their arrival."""
    real, arrived, released = getattr(module, name), threading.Event(), threading.Event()

    def held(*arguments, **options):
        result = real(*arguments, **options)
        arrived.set()
        assert released.wait(60)
        return result

    monkeypatch.setattr(module, name, held)
    try:
        yield arrived
    finally:
        released.set()


@contextmanager
def slow_query(database_url):
    with psycopg.connect(database_url) as connection:
        [(table,)] = connection.execute("SELECT tablename FROM pg_tables WHERE tablename ~ '^item_[0-9]+$'")
        connection.execute(f"SELECT count(*) FROM {table}")
        yield


@pytest.fixture
def waits(monkeypatch):
    """Gains an entry whenever a write begins to wait for a change."""
    begun, real = [], Transactions.await_guards
    monkeypatch.setattr(Transactions, "await_guards", lambda *arguments: begun.append(1) or real(*arguments))
    return begun


@pytest.fixture
def pauses(monkeypatch):
    """Gains an entry whenever a change has not had a lock."""
    made, real = [], editor.Patience.pause
    monkeypatch.setattr(editor.Patience, "pause", lambda self: made.append(real(self)))
    return made


def add(stack, name, /, **values):
    return create_many(stack.operator, name, [values])[0]


def columns_ever_made(database_url):
    with psycopg.connect(database_url) as connection:
        return connection.execute("SELECT relnatts FROM pg_class WHERE relname ~ '^item_[0-9]+$'").fetchone()[0]


def sizes(stack):
    return set(column(stack.operator, "item", "size"))


@pytest.mark.parametrize(
    ("fields", "step"),
    [
        (NUMBERED, (ddl, "create_index")),
        (FIELDS | {"name": "secret"}, (bulk, "write")),
        (FIELDS | {"kind": {"type": "text", "required": True, "defaultValue": "x"}}, (bulk, "write")),
        (FIELDS | {"size": "text", "code": {"type": "text", "unique": True}}, (ddl, "create_index")),
        (FIELDS | {"note": {"type": "email", "unique": True}}, (ddl, "create_index")),
    ],
    ids=["conversion", "secret", "fill", "indexes", "text keys"],
)
def test_reads_go_on_while_a_change_works(stack, threads, monkeypatch, fields, step):
    with held_after(monkeypatch, *step) as arrived:
        change = threads.submit(save_object, stack, "item", fields)
        assert arrived.wait(30)
        assert sizes(stack) == set(map(str, range(ROWS)))
        assert column(stack.operator, "box", "items") == [ROWS]
    ok(change.result())
    assert problems(stack) == []


@on_postgres
def test_writes_that_wait_for_a_change_hold_up_no_other_object(stack, threads, monkeypatch):
    added = range(ROWS, ROWS + 2 * CONNECTIONS)
    with held_after(monkeypatch, bulk, "write") as arrived:
        change = threads.submit(save_object, stack, "item", NUMBERED)
        assert arrived.wait(30)
        writes = [threads.submit(stack.operator.post, "/data/item", {"size": str(size)}) for size in added]
        for _ in range(10):
            ok(stack.operator.post("/data/other", {"name": "n"}), 201)
            assert len(sizes(stack)) == ROWS
        assert not any(write.done() for write in writes)
    ok(change.result())
    assert [write.result().status_code for write in writes] == [201] * len(added)
    assert sizes(stack) == set(range(added.stop))


@on_postgres
@pytest.mark.parametrize(
    "fields", [FIELDS | {"new": "text"}, NUMBERED, FIELDS | {"size": "text"}], ids=["add", "convert", "drop index"]
)
def test_a_change_behind_a_slow_query_holds_up_nobody(stack, database_url, threads, monkeypatch, pauses, fields):
    monkeypatch.setattr(editor, "_CHEAP_SECONDS", 60)
    with slow_query(database_url):
        change = threads.submit(save_object, stack, "item", fields)
        eventually(lambda: pauses)
        ok(stack.operator.post("/data/item", {"size": str(ROWS)}), 201)
        assert len(sizes(stack)) == ROWS + 1
        define(stack, "other", {"name": "text", "more": "text"})
        assert not change.done()
    ok(change.result())
    assert problems(stack) == []


@on_postgres
def test_writes_that_only_read_a_changing_object_go_on(stack, threads, monkeypatch, waits):
    define(stack, "tag", {"item": {"type": "lookup", "reference": "item"}})
    [box], items = column(stack.operator, "box", "id"), column(stack.operator, "item", "id")
    with held_after(monkeypatch, ddl, "create_index") as arrived:
        change = threads.submit(save_object, stack, "item", NUMBERED)
        assert arrived.wait(30)
        add(stack, "tag", item=items[0])
        assert ok(patch(stack.operator, "box", {"id": box}, name="c"))["record"]["items"] == ROWS
        ok(delete(stack.operator, "box", add(stack, "box", name="empty")))
        assert not waits
    ok(change.result())
    assert (column(stack.operator, "tag", "item"), problems(stack)) == (items[:1], [])


@on_postgres
@pytest.mark.parametrize(("behavior", "left"), [("cascade", []), ("set_null", [None] * ROWS)])
def test_a_delete_with_dependants_in_a_changing_object_waits(stack, threads, monkeypatch, waits, behavior, left):
    link = {"box": FIELDS["box"] | {"deleteBehavior": behavior}}
    define(stack, "item", FIELDS | link)
    [box] = column(stack.operator, "box", "id")
    with held_after(monkeypatch, ddl, "create_index") as arrived:
        change = threads.submit(save_object, stack, "item", NUMBERED | link)
        assert arrived.wait(30)
        deletion = threads.submit(delete, stack.operator, "box", {"id": box})
        eventually(lambda: waits)
        add(stack, "box", name="meanwhile")
        assert not deletion.done()
    ok(change.result())
    ok(deletion.result())
    assert (column(stack.operator, "item", "box"), problems(stack)) == (left, [])


@on_postgres
def test_a_target_keeps_its_records_once_a_change_has_tested_lookups_to_them(stack, threads, monkeypatch, waits):
    target = add(stack, "other", name="wanted")
    add(stack, "item", note=target["id"])
    with held_after(monkeypatch, ddl, "create_index") as arrived:
        linked = FIELDS | {"note": {"type": "lookup", "reference": "other"}}
        change = threads.submit(save_object, stack, "item", linked)
        assert arrived.wait(30)
        add(stack, "other", name="meanwhile")
        deletion = threads.submit(delete, stack.operator, "other", target)
        eventually(lambda: waits)
    ok(change.result())
    ok(deletion.result())
    assert (set(column(stack.operator, "item", "note")), problems(stack)) == ({None}, [])


@on_postgres
def test_a_change_tests_lookups_after_the_deletes_under_way(stack, threads, monkeypatch, pauses):
    target = add(stack, "other", name="wanted")
    add(stack, "item", note=target["id"])
    with held_after(monkeypatch, RowWriter, "write") as arrived:
        deletion = threads.submit(delete, stack.operator, "other", target)
        assert arrived.wait(30)
        linked = FIELDS | {"note": {"type": "lookup", "reference": "other"}}
        change = threads.submit(save_object, stack, "item", linked)
        eventually(lambda: pauses)
    ok(deletion.result())
    refused(change.result(), 409, "DESTRUCTIVE_CHANGE")


@on_postgres
@pytest.mark.parametrize("cheap_seconds", [0, 60], ids=["keeps its work", "starts again"])
def test_a_change_commits_after_the_writes_that_read_its_object(stack, threads, monkeypatch, pauses, cheap_seconds):
    monkeypatch.setattr(editor, "_CHEAP_SECONDS", cheap_seconds)
    with held_after(monkeypatch, RowWriter, "write") as arrived:
        write = threads.submit(add, stack, "box", name="slow")
        assert arrived.wait(30)
        change = threads.submit(save_object, stack, "item", FIELDS | {"name": {"type": "text", "maxLength": 5}})
        eventually(lambda: pauses)
        assert not change.done()
    ok(change.result())
    assert write.result()["id"] in column(stack.operator, "box", "id")


def test_a_default_fills_a_field_that_stops_being_unique(stack):
    create_many(stack.operator, "item", [{"name": "gap"}] * 2)
    define(stack, "item", FIELDS | {"size": {"type": "text", "required": True, "defaultValue": "x"}})
    assert (column(stack.operator, "item", "size").count("x"), problems(stack)) == (2, [])


@on_postgres
def test_a_change_gives_up_on_a_table_that_stays_in_use(stack, database_url, monkeypatch):
    monkeypatch.setattr(editor, "GIVE_UP_SECONDS", 0.1)
    with slow_query(database_url):
        refused(save_object(stack, "item", NUMBERED), 503, "SERVICE_UNAVAILABLE")
    assert "0" in sizes(stack)


@on_postgres
def test_changes_that_store_nothing_leave_columns_that_the_next_one_takes(stack, database_url):
    before = columns_ever_made(database_url)
    for _ in range(2):
        ok(save_object(stack, "item", NUMBERED, {"dryRun": True}))
        refused(save_object(stack, "item", FIELDS | {"name": "number"}), 409, "DESTRUCTIVE_CHANGE")
    assert (columns_ever_made(database_url), problems(stack)) == (before + 2, [])
    define(stack, "item", FIELDS | {"weight": "number"})
    assert (columns_ever_made(database_url), set(column(stack.operator, "item", "weight"))) == (before + 2, {None})
    define(stack, "item", NUMBERED | {"weight": "number"})
    assert (columns_ever_made(database_url), sizes(stack), problems(stack)) == (before + 3, set(range(ROWS)), [])


@pytest.mark.parametrize("end", ["deadline", "client"])
def test_a_change_does_no_more_work_once_nobody_waits_for_it(stack, monkeypatch, end):
    batches, ended, write = [], [], bulk.write

    def slow_write(*arguments):
        batches.append(write(*arguments))
        if end == "client":
            call.cancel()
        ended.append(eventually(lambda: context.effective_deadline() <= time.monotonic(), 10))

    monkeypatch.setattr(bulk, "write", slow_write)
    fields = {name: {"type": body} if isinstance(body, str) else body for name, body in NUMBERED.items()}
    item = to_json({"name": "item", "sharingModel": "public_read_write", "fields": fields})
    with grpc.insecure_channel(stack.grpc_address) as channel:
        call = ItemServiceStub(channel).SaveItem.future(
            SaveItemRequest(type="object", name="item", item=item),
            timeout=2 if end == "deadline" else 300,
            metadata=[("authorization", f"Bearer {stack.operator.token}")],
        )
        eventually(call.done)
    define(stack, "other", {"name": "text", "more": "text"})
    ok(stack.operator.post("/data/item", {"size": "large"}), 201)
    assert len(batches) == len(ended) <= 1
    assert "0" in sizes(stack)


def test_one_long_statement_of_a_change_is_stopped_too(stack, monkeypatch):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    monkeypatch.setattr(ddl, "create_index", lambda tx, *_: tx.exec_driver_sql(endless))
    item = to_json({"name": "other", "sharingModel": "private", "fields": {"name": {"type": "text", "unique": True}}})
    with pytest.raises(TenonError) as late:
        stack.operator.stub(ItemServiceStub).SaveItem(
            SaveItemRequest(type="object", name="other", item=item), timeout=1
        )
    assert late.value.reason is Reason.SERVICE_UNAVAILABLE
    assert len(create_many(stack.operator, "other", [{"name": "same"}] * 2)) == 2


def test_the_plan_says_how_many_rows_are_rewritten(stack, database_url):
    def rewritten(fields):
        return ok(save_object(stack, "item", FIELDS | fields, {"dryRun": True}))["plan"]["rewrittenRows"]

    ok(stack.operator.post("/data/item", {"note": "1"}), 201)
    assert rewritten({"new": "text", "name": {"type": "text", "maxLength": 5}}) == 0
    assert rewritten({"note": "number"}) == 1
    assert rewritten({"size": "number"}) == (ROWS if database_url else ROWS + 1)  # SQLite, to drop its text keys
    assert rewritten({"size": "number", "new": {"type": "text", "required": True, "defaultValue": "x"}}) == ROWS + 1
