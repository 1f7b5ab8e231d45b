import gzip
import json
import shutil
import sqlite3
import stat
from contextlib import closing

import psycopg
import pytest

from tenon.metadata.v1.ledger_pb2 import HeadRequest
from tenon.metadata.v1.ledger_pb2_grpc import LedgerServiceStub
from tenon_cli.databases import PARTS
from tenon_model.structs import replace
from tenon_store.database import Database
from tests.stored.expected import assert_whole
from tests.stored.make import populate
from tests.support.backups import SECRET_KEY
from tests.support.items import add_row, rows
from tests.support.records import column, create_many, define
from tests.support.stack import ok, refused
from tests.support.text_keys import without_keys

RENEWED = ("ledger_head", "identity_sessions", "identity_failures", "identity_audit")


def kept(place):
    return {name: held for name, held in place.contents().items() if name not in RENEWED}


def test_an_environment_moves_to_the_other_database_and_back_with_every_value(new_place, kind, serve, file):
    first, other, last = map(new_place, (kind, "postgres" if kind == "sqlite" else "sqlite", kind))
    stack = serve(first, "isolated")
    key, epoch = populate(stack), stack.peer(LedgerServiceStub).Head(HeadRequest()).epoch
    made = first.run("backup", file)
    assert (made["revision"], made["posture"]) == (10, "isolated")
    assert [(path, stat.S_IMODE(path.stat().st_mode)) for path in file.parent.iterdir()] == [(file, 0o600)]
    text = gzip.decompress(file.read_bytes()).decode()
    assert not any(secret in text for secret in (SECRET_KEY, key, "s3cr3t", "hush", "hunter2"))
    assert first.run("restore", file, "--verify") == other.run("restore", file) == made

    other.run("backup", file, "--replace")
    last.run("restore", file)
    assert kept(last) == kept(first)
    assert set(first.contents()["identity_audit"]) < set(last.contents()["identity_audit"])

    for restores, place in enumerate((other, last), 1):
        assert place.run("check") == {"revision": 10, "problems": []}
        restored = serve(place, "isolated")
        assert restored.peer(LedgerServiceStub).Head(HeadRequest()).epoch != epoch
        refused(restored.client(stack.operator.token).get("/packages"), 401, "UNAUTHENTICATED")
        assert len(ok(restored.operator.get("/audit", action="backup_restored"))["entries"]) == restores
        assert_whole(restored, key)


def test_text_keys_cross_to_the_other_database_and_a_backup_without_them_gets_them(new_place, kind, serve, file):
    first, other = new_place(kind), new_place("postgres" if kind == "sqlite" else "sqlite")
    stack, names = serve(first), ("earlier", "later")
    for name in names:
        define(stack, name, {"name": {"type": "text", "unique": True}})
        create_many(stack.operator, name, [{"name": text} for text in ("Zoë", "Élan", "")])
    create_many(stack.operator, "later", [{"name": ""}])
    without_keys(stack, "earlier", "name", {})
    first.run("backup", file)
    other.run("restore", file)
    assert other.run("check")["problems"] == []
    operator = serve(other).operator
    for name in names:
        assert column(operator, name, search="e", orderBy="name") == ["Élan", "Zoë"]
        assert operator.post(f"/data/{name}", {"name": "Zoe\u0308"}).status_code == 409


def test_awkward_values_and_many_batches_cross_both_ways(new_place, serve, file, monkeypatch):
    monkeypatch.setattr("tenon_store.tables.bulk._ROWS", 3)
    numbers = [2**63 - 1, -(2**63), 0.1 + 0.2, 5e-324, 1.7976931348623157e308, 1e22, -1e-7, 2**53 + 1, None]
    texts = ["\\.", "\\N", "a\r\nb\u2028", "007", "'); --", "%s :x", "é" * 3_000_000, " x ", None]
    place = new_place("sqlite")
    stack = serve(place)
    define(stack, "order", {"group": "number", "key": "textarea"})
    create_many(stack.operator, "order", [{"group": a, "key": b} for a, b in zip(numbers, texts, strict=True)])
    define(stack, "tally", {"n": "number"})
    create_many(stack.operator, "tally", [{"n": n} for n in range(10)])
    for kind in ("postgres", "sqlite"):
        place.run("backup", file, "--replace")
        (place := new_place(kind)).run("restore", file)
        operator = serve(place).operator
        assert json.dumps(column(operator, "order", "group")) == json.dumps(numbers)
        assert column(operator, "order", "key") == texts
        assert ok(operator.get("/data/tally", top=1))["total"] == 10


def test_postgres_gets_the_indexes_and_policies_that_it_would_have_made_itself(new_place, serve, file):
    def shapes(place):
        with psycopg.connect(place.url) as connection:
            policies = connection.execute("SELECT tablename, qual FROM pg_policies ORDER BY 1").fetchall()
            indexes = connection.execute("SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'").fetchall()
            columns = "SELECT table_name, column_name, data_type, collation_name FROM information_schema.columns"
            columns += " WHERE table_name <> 'restore_stamp'"
            unscoped = {connection.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name, _ in policies}
            return policies, set(indexes), set(connection.execute(columns)), unscoped

    source, native, restored = map(new_place, ("sqlite", "postgres", "postgres"))
    for place in (source, native):
        populate(serve(place, "isolated"))
    source.run("backup", file)
    restored.run("restore", file)
    assert shapes(restored) == shapes(native)
    assert shapes(restored)[-1] == {0}


def test_sqlite_gets_the_indexes_and_statistics_that_it_would_have_made_itself(new_place, serve, file):
    def indexes(place):
        with closing(sqlite3.connect(place.folder / "environment.db")) as connection:
            return set(connection.execute("SELECT sql, stat FROM sqlite_schema JOIN sqlite_stat1 ON idx = name"))

    source, native, restored = map(new_place, ("postgres", "sqlite", "sqlite"))
    for place in (source, native):
        populate(serve(place, "isolated"))
    source.run("backup", file)
    restored.run("restore", file)
    assert indexes(restored) == indexes(native) != set()


def test_replacing_needs_the_option_and_spares_other_tables(place, serve, file):
    stack = serve(place)
    define(stack, "note", {"name": "text"})
    add_row(stack.operator, "note", name="kept")
    place.run("backup", file)
    add_row(stack.operator, "note", name="lost")
    define(stack, "later", {"name": "text"})

    stack.close()
    with closing(Database(place.url or place.folder / "catalog.db")) as database, database.write() as tx:
        tx.exec_driver_sql("CREATE TABLE catalog_of_ours AS SELECT 1 AS one")
        tx.commit()
    before = place.contents()
    assert place.refusal("restore", file).startswith("DESTRUCTIVE_CHANGE")
    assert place.contents() == before

    place.run("restore", file, "--replace")
    assert place.contents()["catalog_of_ours"] == ["{'one': 1}"]
    assert place.run("check") == {"revision": 1, "problems": []}
    assert [row["name"] for row in rows(serve(place).operator, "note")] == ["kept"]


def test_a_backup_of_older_tables_is_loaded_as_it_was_and_then_migrated(place, new_place, serve, file, monkeypatch):
    source = new_place("sqlite")
    serve(source)
    source.run("backup", file)

    [schema] = PARTS["identity"].schemas
    versions = shutil.copytree(schema.versions, file.parent / "versions")
    latest = max(path.name[:4] for path in versions.glob("[0-9]*.py"))
    (versions / "9999_later.py").write_text(
        f"from alembic import op\nrevision, down_revision = '9999', '{latest}'\n"
        "def upgrade():\n"
        "    op.execute('ALTER TABLE identity_users RENAME COLUMN name TO full_name')\n"
        "    op.execute('UPDATE identity_users SET full_name = upper(full_name)')\n"
    )
    monkeypatch.setattr(PARTS["identity"], "schemas", (replace(schema, versions=versions),))
    place.run("restore", file)
    [user] = place.contents()["identity_users"]
    assert "'full_name': 'OPERATOR'" in user
    assert "version of Tenon that last ran" in source.refusal("backup", file, "--replace")


@pytest.mark.parametrize("name", PARTS)
def test_no_table_is_left_out(new_place, serve, name):
    stack = serve(place := new_place("sqlite"))
    stack.close()
    for other in PARTS.keys() - {name}:
        (place.folder / f"{other}.db").unlink()
    declared = {table for schema in PARTS[name].schemas for table in (*schema.tables.tables, f"{schema.name}_version")}
    assert place.contents().keys() == declared


def test_a_check_without_the_secret_key_asks_for_it_and_generates_none(place, serve):
    serve(place)
    assert "needs the environment's secret key" in place.refusal("check", OS_SECRET_KEY=None)
    assert not (place.folder / "secret.key").exists()
