"""A batch is written in sets, and answers as its operations would one by one."""

import inspect
import random
import re
import threading

import psycopg
import pytest

from tenon_store.backends.postgres.pipeline import Pipeline
from tenon_store.tables.row_writer import RowWriter
from tests.support.items import install, lookup
from tests.support.records import CRUD, create_many, define, holder, master, summary
from tests.support.stack import ok

STAMPS = {"created_at", "updated_at"}


@pytest.fixture
def round_trips(monkeypatch):
    """Each statement that PostgreSQL is sent, but not by background work. One for many rows counts once for each."""
    sent, execute, many = [], psycopg.Cursor.execute, psycopg.Cursor.executemany

    def note(statement, times):
        if threading.current_thread() is threading.main_thread():
            sent.extend([statement] * times)

    defer = Pipeline.defer
    monkeypatch.setattr(Pipeline, "defer", lambda pipeline, q, *values: note(q, 1) or defer(pipeline, q, *values))
    monkeypatch.setattr(psycopg.Cursor, "execute", lambda c, q, *a, **k: note(q, 1) or execute(c, q, *a, **k))
    monkeypatch.setattr(
        psycopg.Cursor, "executemany", lambda c, q, rows, **k: note(q, len(rows)) or many(c, q, rows, **k)
    )
    return sent


def define_orders(stack, prefix=""):
    order, line, tag = (prefix + name for name in ("order", "line", "tag"))
    define(stack, tag, {"name": "text", "below": summary(tag, "count"), "up": lookup(tag)})
    fields = {"size": {"type": "number", "max": 90}, "code": {"type": "text", "unique": True}, "number": "autonumber"}
    fields |= {"up": {"type": "tree", "reference": order}, "tags": lookup(tag, multiple=True), "done": "boolean"}
    define(stack, order, fields, sharingModel="public_read_write")
    line_fields = {"order": master(order), "size": "number", "tag": lookup(tag, deleteBehavior="restrict")}
    define(stack, line, line_fields | {"note": {"type": "text", "requiredWhen": "parent.done == true"}})
    define(stack, order, fields | {"total": summary(line, "sum", "size")}, sharingModel="public_read_write")


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_a_batch_takes_a_few_round_trips_whatever_its_size(stack, operator, round_trips):
    define_orders(stack)
    [tag] = (record["id"] for record in create_many(operator, "tag", [{}]))

    def trips(path, body):
        round_trips.clear()
        answer = operator.post(path, body)
        assert answer.is_success, answer.text
        return len(round_trips), answer.json()

    ids = [f"o{n}" for n in range(300)]
    chain = [{"id": one, "code": one, "tags": [tag], "up": {"$ref": n - 1} if n else None} for n, one in enumerate(ids)]
    pairs = [
        {"object": "line", "data": {"order": {"$ref": n - 1}}} if n % 2 else {"object": "order"} for n in range(300)
    ]
    sized = [{"id": one, "data": {"size": n % 100} if n % 2 else {"up": None}} for n, one in enumerate(ids)]
    upserts = [{"id": one + "x" * (n % 2), "data": {"done": False, "up": None}} for n, one in enumerate(ids)]
    going_on = {"options": {"continueOnError": True}}
    for path, body, failed in [
        ("/data/order/createMany", chain, None),
        ("/data/line/createMany", [{"order": one, "tag": tag} for one in ids], None),
        ("/batch", {"operations": pairs}, None),
        ("/data/order/updateMany", {"records": sized} | going_on, 15),
        ("/data/order/batch", {"operation": "upsert", "records": upserts}, 0),
        ("/data/order/deleteMany", {"ids": [*ids, "none"]} | going_on, 1),
    ]:
        count, answer = trips(path, body)
        assert (path, answer.get("failed"), 5 < count < 40) == (path, failed, True), count
    twins = [{"data": {"code": f"c{n - (n == 200)}"}} for n in range(300)]
    count, report = trips("/data/order/batch", {"operation": "create", "records": twins} | going_on)
    assert ([result["index"] for result in report["results"] if not result["success"]], count < 150) == ([200], True)


def random_operation(rng, name, action):
    def some(prefix):
        return f"{prefix}{rng.randrange(10)}"

    values = {
        "tag": {"name": some("n"), "up": some("t")},
        "order": {
            "size": rng.randrange(95),
            "code": some("c"),
            "up": some("o"),
            "tags": [some("t"), some("t")],
            "done": rng.random() < 0.2,
        },
        "line": {"size": rng.random() * 9 // 0.5, "tag": some("t"), "note": "n"},
    }[name]
    data = {key: value if rng.random() < 0.8 else None for key, value in values.items() if rng.random() < 0.4}
    if name == "line" and action != "update":
        data["order"] = some("o")
    return {"action": action, "id": some(name[0]), "data": {} if action == "delete" else data}


@pytest.mark.parametrize("seed", range(2))
def test_a_batch_answers_and_stores_what_its_operations_would_one_by_one(stack, operator, seed):
    rng, names = random.Random(seed), ("tag", "order", "line")
    for prefix in "a_", "b_":
        define_orders(stack, prefix)
    member = holder(stack, {"*": CRUD})

    def plain(record):
        return record and {name: value for name, value in record.items() if name not in STAMPS}

    def report(caller, name, action, operations):
        records = [{"id": operation["id"], "data": operation["data"]} for operation in operations]
        body = {"operation": action, "records": records, "options": {"continueOnError": True}}
        results = ok(caller.post(f"/data/{name}/batch", body))["results"]
        return [plain(result.get("data")) if result["success"] else result["errors"][0]["code"] for result in results]

    def transaction(caller, prefix, steps):
        answer = caller.post(
            "/batch", {"operations": [step | {"object": prefix + name} for name, step in steps]}
        ).json()
        return list(map(plain, answer["results"])) if "results" in answer else (answer["index"], answer["code"])

    for _ in range(10):
        caller, name = rng.choice([operator, operator, member]), rng.choice(names)
        action = rng.choice(["create", "upsert", "upsert", "update", "delete"])
        operations = [random_operation(rng, name, action) for _ in range(4 if action == "delete" else 9)]
        in_turn = [result for one in operations for result in report(caller, f"b_{name}", action, [one])]
        assert report(caller, f"a_{name}", action, operations) == in_turn, operations

        # Across objects: the steps that pass in turn pass together, and the first that does not is the refusal.
        passed, answers = [], []
        for name in rng.choices(names, k=7):
            step = name, random_operation(rng, name, rng.choice(["upsert"] * 5 + ["create", "update", "delete"]))
            if isinstance(answer := transaction(caller, "b_", [step]), list):
                passed.append(step)
                answers += answer
            else:
                doomed = ("tag", {"action": "update", "id": "none"})
                assert transaction(caller, "a_", [*passed, step, doomed]) == (len(passed), answer[1]), (passed, step)
        assert transaction(caller, "a_", passed) == answers, passed
    for name in names:
        stored = [list(map(plain, ok(operator.get(f"/data/{prefix}{name}"))["records"])) for prefix in ("a_", "b_")]
        assert stored[0] == stored[1] != []


@pytest.mark.parametrize(("order", "expected"), [("ab", ["UNIQUE_VIOLATION", True]), ("ba", [True, True])])
def test_a_unique_value_passes_only_to_a_later_record_of_a_batch(stack, operator, order, expected):
    define(stack, "item", {"code": {"type": "text", "unique": True}})
    create_many(operator, "item", [{"id": "b", "code": "b"}, {"id": "a", "code": "a"}])
    records = [{"id": one, "data": {"code": {"a": "b", "b": "c"}[one]}} for one in order]
    report = ok(operator.post("/data/item/updateMany", {"records": records, "options": {"continueOnError": True}}))
    assert [result["success"] or result["errors"][0]["code"] for result in report["results"]] == expected


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_only_the_row_writer_changes_a_record_table(stack, operator, monkeypatch):
    define_orders(stack)
    changes = []

    def watch(owner, name):
        real = getattr(owner, name)

        def watched(cursor, query, *arguments, **options):
            if found := re.match(r"(INSERT INTO|UPDATE|DELETE FROM) ([a-z]+)_\d+ ", str(query)):
                through = any(frame.frame.f_code is RowWriter.write.__code__ for frame in inspect.stack(0))
                changes.append((found[1][:6], found[2], through))
            return real(cursor, query, *arguments, **options)

        monkeypatch.setattr(owner, name, watched)

    watch(psycopg.Cursor, "execute")
    watch(psycopg.Cursor, "executemany")
    watch(Pipeline, "defer")
    seed = {"object": "tag", "externalId": "name", "records": [{"id": "t", "name": "seeded"}]}
    install(
        operator,
        {"manifest": {"id": "com.example.tags", "version": "1.0.0", "name": "Tags", "type": "app"}, "data": [seed]},
    )
    create_many(operator, "order", [{"id": "o", "tags": ["t"]}, {"id": "p"}])
    ok(operator.post("/data/line", {"order": "o"}), 201)
    ok(operator.delete("/data/tag/t"))
    ok(operator.post("/data/order/deleteMany", {"ids": ["o", "p"]}))
    verbs = [("INSERT", "tag"), ("INSERT", "order"), ("INSERT", "line"), ("DELETE", "tag"), ("UPDATE", "order")]
    assert changes == [(*verb, True) for verb in [*verbs, ("DELETE", "order"), ("DELETE", "line")]]
