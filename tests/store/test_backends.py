"""The conformance suite: what every database back end must do. Each test runs on both."""

from contextlib import closing

import pytest
import sqlalchemy as sa

from tenon_model.errors import Reason, TenonError
from tenon_store.backends import backend_of
from tenon_store.backends.base.dialect import RowLock
from tenon_store.backends.base.errors import Failure
from tenon_store.backends.base.schema import IndexedColumn
from tenon_store.backends.declarations import SERIAL
from tenon_store.column_types import ColumnType
from tenon_store.database import Database
from tenon_store.queries import Query
from tenon_store.sql.fragments import Sql, all_of, bound, sql
from tenon_store.tables import ddl

COLUMNS = {"name": ColumnType.TEXT, "amount": ColumnType.NUMERIC, "tags": ColumnType.TEXT, "day": ColumnType.TEXT}
ROWS = [
    ("a", "Zoë", 0.1, '["x","Y"]', "2021-01-03"),
    ("b", "zoo_1", 0.2, '["y"]', "2021-01-04"),
    ("c", "100% [a]*", 2**62 + 1, "[]", "2021-12-31T23:59:59.000Z"),
    ("d", None, -9, None, None),
]
ID, NAME, AMOUNT, TAGS, DAY = map(Sql, ("id", *COLUMNS))
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"


@pytest.fixture
def backend(database):
    """With the table `t`."""
    with database.write() as tx:
        ddl.create_table(tx, "t", COLUMNS)
        database.backend.bulk.load(tx, "t", ["id", *COLUMNS], [ROWS[:1], ROWS[1:]], numbers=[2])
        ddl.create_index(tx, "t", "by_name", ddl.TableIndex(("name", "day"), ("name", "day"), True, True))
        tx.commit()
    return database.backend


@pytest.fixture
def other(database_url, tmp_path):
    """The same database, as another process has it."""
    with closing(Database(database_url or tmp_path / "test.db")) as database:
        yield database


def run(tx, statement, *parts):
    return backend_of(tx).executor.run(tx, sql(statement, *parts))


def ids(tx, where):
    return "".join(key for (key,) in run(tx, "SELECT id FROM t WHERE {} ORDER BY id", where))


def failure_of(database, statement):
    with database.write() as tx, pytest.raises(database.backend.errors.raised) as caught:
        database.backend.executor.run(tx, statement)
    return caught.value


def test_conditions_match_the_same_rows(database, backend):
    dialect = backend.dialect
    numbers = [dialect.number(number) for number in (0.1, 2**62 + 1, 2**62)]
    cases = [
        (dialect.among(ID, []), ""),
        (dialect.among(ID, ["b"]), "b"),
        (dialect.among(ID, ["a", "c", "?", "%s"]), "ac"),
        (dialect.among(AMOUNT, numbers), "ac"),
        (sql("amount > {}", bound(dialect.number(0.15))), "bc"),
        (sql("name < {}", bound("a")), "ac"),
        (dialect.contains(NAME, "% ["), "c"),
        (dialect.starts_with(NAME, "Zo"), "a"),
        (dialect.like(NAME, "z%"), "b"),
        (dialect.like(NAME, "_o_"), "a"),
        (dialect.like(NAME, r"100\% [a]*"), "c"),
        (dialect.like(NAME, r"%\_%"), "b"),
        (dialect.starts_with(dialect.folded(NAME), "zo"), "ab"),
        (dialect.some_element(TAGS, sql("{} = {}", dialect.element, bound("y"))), "b"),
        (sql("{} = 4", dialect.byte_length(NAME)), "a"),
        (all_of([dialect.among(ID, ["a", "d"]), dialect.beside_key(Sql("name <> 'x'"))]), "a"),
    ]
    with database.read() as tx:
        assert [ids(tx, where) for where, _ in cases] == [expected for _, expected in cases]
        assert run(tx, "SELECT id FROM t ORDER BY {} DESC LIMIT 1", dialect.sorted_after_range(ID)) == [("d",)]


def test_sums_are_exact_and_periods_follow_iso(database, backend):
    dialect = backend.dialect
    totals = [dialect.aggregate(name, AMOUNT, computed=False) for name in ("sum", "avg", "count_distinct")]
    periods = [dialect.period(DAY, name) for name in ("day", "week", "month", "quarter", "year")]
    with database.read() as tx:
        assert list(map(float, run(tx, "SELECT {}, {}, {} FROM t WHERE id < 'c'", *totals)[0])) == [0.3, 0.15, 2]
        assert run(tx, "SELECT {}, {}, {} FROM t WHERE id = ''", *totals) == [(0, None, 0)]
        assert run(tx, "SELECT {}, {}, {}, {}, {} FROM t WHERE id IN ('a', 'c', 'd') ORDER BY id", *periods) == [
            ("2021-01-03", "2020-W53", "2021-01", "2021-Q1", "2021"),
            ("2021-12-31", "2021-W52", "2021-12", "2021-Q4", "2021"),
            (None,) * 5,
        ]


def test_a_statement_gives_its_rows_or_none(database, backend):
    with database.write() as tx:
        for lock in RowLock:
            assert run(tx, f"SELECT id FROM t WHERE id = 'a'{backend.dialect.locking(lock)}") == [("a",)]
        assert run(tx, "DELETE FROM t WHERE id = {}", bound("a")) == []
        backend.executor.discard_plans(tx)
        assert run(tx, "DELETE FROM t WHERE id = {} RETURNING name", bound("b")) == [("zoo_1",)]


def test_a_time_limit_stops_a_statement(database, backend):
    with database.read() as tx:
        with pytest.raises(backend.errors.raised) as caught, backend.executor.time_limit(tx, 0.01):
            run(tx, ENDLESS)
        tx.rollback()
    assert backend.errors.classify(caught.value) is Failure.TIMED_OUT


def test_errors_are_classified_alike(database, backend):
    many = 300_000
    cases = {
        Sql("INSERT INTO t (id) VALUES ('a')"): Failure.UNIQUE_VIOLATION,
        Sql("INSERT INTO t (id) VALUES (NULL)"): Failure.BAD_DATA,
        Sql("SELECT 1 FROM absent"): Failure.UNDEFINED_TABLE,
        Sql("SELECT absent FROM t"): Failure.UNDEFINED_COLUMN,
        Sql(f"SELECT 1 IN ({', '.join('?' * many)})", (1,) * many): Failure.TOO_COMPLEX,
        Sql("SELEKT"): None,
    }
    assert [backend.errors.classify(failure_of(database, statement)) for statement in cases] == list(cases.values())
    assert not backend.errors.is_outage(failure_of(database, Sql("SELEKT")))
    assert backend.errors.classify(ValueError("no such table")) is None


def test_a_unique_violation_names_its_index_also_through_sqlalchemy(database, backend):
    insert = "INSERT INTO t (id, name, day) VALUES ('{}', '{}', '2021-01-03')"
    with database.write() as tx, pytest.raises(sa.exc.IntegrityError) as wrapped:
        tx.exec_driver_sql(insert.format("e", "Zoë"))
    errors = [wrapped.value, *(failure_of(database, Sql(insert.format(*row))) for row in (("e", "Zoë"), ("a", "x")))]
    assert [backend.errors.violates(error, "t", "by_name", ["name", "day"]) for error in errors] == [True, True, False]
    assert "Zoë" not in backend.errors.summary(wrapped.value)


def test_a_missing_table_of_tenons_own_is_an_outage(database):
    with pytest.raises(TenonError) as caught:
        database.fetch(Query(sa.text("SELECT 1 FROM absent")))
    assert caught.value.reason is Reason.SERVICE_UNAVAILABLE


def test_a_reader_keeps_its_snapshot_and_a_writer_rolls_back_unless_it_commits(database, backend, other):
    with database.read() as reader:
        assert ids(reader, Sql("TRUE")) == "abcd"
        backend.backups.hold_snapshot(reader, ["t"])
        for key in "ab":
            with other.write() as tx:
                run(tx, "DELETE FROM t WHERE id = {}", bound(key))
                if key == "a":
                    tx.commit()
        assert ids(reader, Sql("TRUE")) == "abcd"
    with database.read() as tx:
        assert ids(tx, Sql("TRUE")) == "bcd"


def test_shared_locks_go_together_and_each_lock_ends_with_its_transaction(database, other):
    locks = database.backend.locks
    with database.write() as tx, other.read() as reader:
        locks.take(tx, {"shared": True, "alone": False})
        assert locks.try_take(tx, {"alone": False})
        assert locks.try_take(reader, {"shared": True, "free": False})
    with other.write() as tx:
        assert locks.try_take(tx, {"shared": False, "alone": False})


def test_a_lock_that_is_held_is_not_had(postgres):
    with closing(Database(postgres.create_database())) as database, database.write() as tx, database.write() as second:
        locks = database.backend.locks
        locks.take(tx, {"shared": True, "alone": False})
        assert not locks.try_take(second, {"free": True, "alone": True})
        assert not locks.try_take(second, {"shared": False})


def test_row_security_hides_rows_exactly_if_it_reports_the_table(database, backend):
    security, seen = backend.row_security, []
    with database.write() as tx:
        security.enable(tx, "t", "name")
        with security.suspended(tx, "t"):
            backend.bulk.load(tx, "t", ["id", "name"], [[("e", "Zoë")]], numbers=[])
        protected = security.protected_tables(tx)
        seen.append(ids(tx, Sql("TRUE")))
        for organizations in (["Zoë"], None, []):
            security.admit(tx, organizations)
            seen.append(ids(tx, Sql("TRUE")))
        security.disable(tx, "t")
        assert (ids(tx, Sql("TRUE")), security.protected_tables(tx) or None) == ("abcde", None)
    assert (protected, seen) in [({"t"}, ["", "ae", "abcde", ""]), (None, ["abcde"] * 4)]


def test_the_catalog_gives_back_what_was_declared(database, backend):
    with database.read() as tx:
        assert list(backend.schema.columns(tx, "t").items()) == [("id", ColumnType.TEXT), *COLUMNS.items()]
        indexed = [each for each in backend.schema.indexed_columns(tx, "t") if each.index_name == "by_name"]
    assert indexed == [IndexedColumn("by_name", True, True, "name"), IndexedColumn("by_name", True, True, "day")]


def test_rows_come_back_as_they_were_loaded_and_updated(database, backend):
    with database.write() as tx:
        changed = {"amount": ColumnType.NUMERIC, "name": ColumnType.TEXT}
        backend.bulk.update(tx, "t", changed, ["id"], [(1e-7, None, "a"), (None, "\t\\N", "d")])
        with backend.bulk.stream(tx, "SELECT id, name, amount, name IS NULL FROM t ORDER BY id") as streamed:
            rows = backend.bulk.decoded(list(streamed), booleans=[3], numbers=[2])
    assert repr(list(map(tuple, rows))) == repr(
        [("a", None, 1e-7, True), (*ROWS[1][:3], False), (*ROWS[2][:3], False), ("d", "\t\\N", None, False)]
    )


def test_a_serial_goes_on_after_a_load(database):
    table = sa.Table("numbered", sa.MetaData(), sa.Column("n", SERIAL, primary_key=True))
    with database.write() as tx:
        table.create(tx)
        database.backend.bulk.load(tx, "numbered", ["n"], [[(2**40,)]], numbers=[])
        database.backend.bulk.advance_serial(tx, table.c.n)
        assert tx.scalar(table.insert().returning(table.c.n)) == 2**40 + 1


def test_a_restore_sees_other_connections_and_its_stamp_reaches_them(database_url, tmp_path, database, backend):
    met = []
    with closing(Database(database_url or tmp_path / "test.db", meet_stamp=met.append)) as service:
        service.fetch(Query(sa.text("SELECT 1 FROM t")))
        with closing(Database(database_url or tmp_path / "test.db")) as command, command.write() as tx:
            assert not backend.backups.try_exclude_others(tx)
        with closing(Database(database_url or tmp_path / "test.db")) as command, command.write() as tx:
            backend.backups.take_over(tx)
            backend.backups.write_stamp(tx, 7, needs_restart=False)
            tx.commit()
            backend.backups.hand_back(tx)
        with service.read():
            assert met == ["0", "7"]
