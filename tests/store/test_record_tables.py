import threading
import time

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tenon_model.errors import Reason
from tenon_model.objects.field_types import FIELD_TYPES
from tenon_model.objects.values import MASK
from tenon_store.files import tables as files
from tenon_store.jobs import tables as jobs
from tenon_store.tables import catalog, guards, row_security
from tests.support.raw_rows import insert_unchecked
from tests.support.tables import Tables, define, refused

SAMPLES = {
    "text": "héllo \\ ' \" %s :x",
    "email": "a@b.co",
    "url": "https://example.com/a",
    "phone": "+1 (555) 010-0000",
    "number": 0.1,
    "boolean": False,
    "date": "2020-04-08",
    "datetime": "2020-04-08T23:30:00.120Z",
    "time": "09:30:00",
    "option": "a",
    "reference": "some_id",
    "file": "file_1",
    "json": {"b": [363228830310334464, None], "a": 1.5},
    "composite": {"a": 1},
    "record": {"a": {"b": 1}},
    "repeater": [{"a": 1}],
    "vector": [0.25, 1],
    "location": {"lat": 1.5, "lng": -2, "name": "here"},
    "address": {"city": "Oslo", "floor": 3},
}


@pytest.fixture
def tables(database):
    return Tables(database)


@pytest.fixture
def new_york(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "America/New_York")
        time.tzset()
        yield
    time.tzset()


def select(tables, name, field, where=lambda column: sa.true()):
    table = tables.table(name)
    with tables.database.read() as tx:
        row_security.admit_all(tx)
        column = table.columns[field]
        return [record[field] for record in table.select(tx, where(column), order_by=[column])]


def test_the_migrations_equal_the_models(tables):
    with tables.database.read() as tx:
        options = {
            "version_table": "storage_version",
            "include_name": lambda name, *_: name not in ("jobs_version", "files_version"),
        }
        assert (
            compare_metadata(
                MigrationContext.configure(tx, opts=options), [catalog.metadata, jobs.metadata, files.metadata]
            )
            == []
        )


@pytest.mark.usefixtures("new_york")
def test_every_stored_type_reads_back_as_it_was_written(tables):
    stored = {name: kind for name, kind in FIELD_TYPES.items() if name not in ("formula", "summary")}
    tables.save(define("all", {name: {"type": name, "reference": "sys_user"} for name in stored}))
    given = {
        name: [SAMPLES[kind.kind]] if kind.multiple else SAMPLES[kind.kind]
        for name, kind in stored.items()
        if kind.kind in SAMPLES
    }
    tables.add("all", given | {"password": "hunter2", "secret": "hunter2"})
    [record] = tables.records("all")
    expected = given | {"password": MASK, "secret": MASK, "autonumber": "0001"}
    assert repr({name: record[name] for name in expected}) == repr(expected)
    assert len(expected) == 47
    assert "hunter2" not in str(tables.raw("all"))


def test_numbers_stay_exact_and_compare_as_numbers(tables):
    numbers = [-(2**63), -1.5, 5e-324, 0.1, 0.30000000000000004, 9, 10, 2**53, 2**53 + 1, 2**63 - 1, 1e300]
    tables.save(define("thing", {"x": "number"}))
    tables.fill("thing", "x", numbers[::-1])
    assert repr(select(tables, "thing", "x")) == repr(numbers)
    stored = tables.database.backend.dialect.number
    assert select(tables, "thing", "x", lambda x: x == stored(2**53 + 1)) == [2**53 + 1]
    assert select(tables, "thing", "x", lambda x: (x > stored(0.3)) & (x < stored(9.5))) == [0.30000000000000004, 9]


def test_text_sorts_by_code_point(tables):
    texts = sorted(["a", "B", "é", "Z", "_", "a b", "ab", "\uffee", "😀"])
    tables.save(define("thing", {"x": "text"}))
    tables.fill("thing", "x", texts[::-1])
    assert select(tables, "thing", "x") == texts


def test_keywords_and_the_longest_names_work(tables):
    one, two = "f" * 62 + "a", "f" * 62 + "b"
    unique = {"type": "text", "unique": True}
    fields = {"group": "text", "key": "text", "type": "text", "xmin": "text", one: unique, two: unique}
    for name in ("order", "sqlite", "sqlite_master", "pg_class", "storage_tables", "o" * 63):
        tables.save(define(name, fields))
        tables.add(name, {"group": "b", one: "1", two: "1"})
        tables.add(name, {"group": "a", one: "2"})
        assert select(tables, name, "group", lambda group: group < "c") == ["a", "b"]
        refused(tables.add, name, {two: "1"}, reason=Reason.UNIQUE_VIOLATION)


@pytest.mark.parametrize(
    "definition",
    [
        define("thing", {"code": {"type": "text", "unique": True}}),
        define("thing", {"code": "text"}, indexes=[{"fields": ["code"], "unique": True}]),
    ],
)
def test_unique_holds_per_organization_and_names_its_field(tables, definition):
    tables.save(definition)
    tables.fill("thing", "code", ["A", "A", None, None, None])
    with pytest.raises(Exception, match="has the same code"):
        tables.add("thing", {"code": "A"}, "t2")


def test_the_longest_value_that_may_be_indexed_fits_the_index(tables):
    names = list("abcdefgh")
    tables.save(define("thing", dict.fromkeys(names, "text"), indexes=[{"fields": names, "unique": True}]))
    values = {
        name: "".join(chr(0x100 + (place * 37 + ord(name) * 211) % 1500) for place in range(125)) for name in names
    }
    tables.add("thing", values, "o" * 250)
    assert tables.values("thing", "h") == [values["h"]]


def test_autonumbers_count_per_organization_and_series(tables):
    tables.save(define("thing", {"x": "text", "n": {"type": "autonumber", "autonumberFormat": "{x}-{00}"}}))
    tables.fill("thing", "x", "aaab")
    assert tables.values("thing", "n") == ["a-01", "a-01", "a-02", "b-01"]


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_postgres_hides_the_rows_outside_a_transactions_scope(tables):
    tables.save(define("thing", {"x": "text"}))
    tables.fill("thing", "x", ["one", "two"])
    table = tables.table("thing")
    for organizations, seen in ((["t2"], ["two"]), (None, []), (["t1", "t2"], ["one", "two"]), (["*"], []), ([], [])):
        with tables.database.read() as tx:
            if organizations is not None:
                row_security.admit(tx, organizations)
            assert [record["x"] for record in table.select(tx, sa.true())] == seen
    with tables.database.write() as tx:
        row_security.admit(tx, ["t1"])
        with pytest.raises(sa.exc.ProgrammingError, match="row-level security"):
            tx.execute(table.table.insert(), table.encoded(tx, {"id": "x", "organization_id": "t2"}))


def test_a_table_change_waits_for_a_record_transaction_and_then_sees_its_row(tables):
    tables.save(define("thing", {"x": "text"}))
    issues = []
    required = define("thing", {"x": {"type": "text", "required": True}})
    change = threading.Thread(target=lambda: issues.extend(refused(tables.save, required)))
    with tables.database.write() as tx:
        assert guards.try_share(tx, ["thing"], 1, guards.for_writing("thing", deletes=False))
        change.start()
        change.join(0.2)
        row_security.admit(tx, ["t1"])
        insert_unchecked(tx, tables.table("thing"), {"id": "late", "organization_id": "t1"}, 0)
        tx.commit()
    change.join()
    assert [issue["recordIds"] for issue in issues] == [["late"]]
