"""Hot statements on PostgreSQL: prepared, and sent several to a round trip."""

from contextlib import closing

import psycopg
import pytest
import sqlalchemy as sa

from tenon_store.backends import backend_of
from tenon_store.backends.postgres import connection, pipeline
from tenon_store.backends.postgres.connection import driver_of
from tenon_store.database import Database
from tenon_store.queries import Query
from tenon_store.savepoints import savepoint
from tenon_store.sql.fragments import Sql

ADD = "INSERT INTO numbers VALUES (%s)"
ALL = Query(sa.text("SELECT n FROM numbers ORDER BY n"))
OFTEN = range(8)


@pytest.fixture
def database(postgres, monkeypatch):
    monkeypatch.setattr(connection, "_FRESH_SECONDS", 600)
    with closing(Database(postgres.create_database())) as database:
        with database.write() as tx:
            tx.exec_driver_sql("CREATE TABLE numbers (n bigint PRIMARY KEY)")
            tx.commit()
        yield database


def test_a_deferred_statement_runs_before_whatever_follows_it(database):
    with database.write() as tx:
        driver_of(tx).defer(ADD, [1])
        assert ALL.run(tx) == [(1,)]
        driver_of(tx).defer(ADD, [2])
        assert tx.exec_driver_sql("SELECT count(*) FROM numbers").scalar() == 2
        driver_of(tx).defer(ADD, [3])
        tx.commit()
    assert database.fetch(ALL) == [(1,), (2,), (3,)]


def test_a_rollback_drops_what_was_deferred_and_a_savepoint_keeps_what_came_before(database):
    with database.write() as tx:
        driver_of(tx).defer(ADD, [1])
    with database.write() as tx:
        driver_of(tx).defer(ADD, [2])
        with pytest.raises(LookupError), savepoint(tx, LookupError):  # noqa: PT012
            driver_of(tx).defer(ADD, [3])
            raise LookupError
        tx.commit()
    assert database.fetch(ALL) == [(2,)]


def test_a_deferred_statement_that_fails_stops_the_commit(database):
    with pytest.raises(Exception, match="numbers_pkey"), database.write() as tx:  # noqa: PT012
        for _ in OFTEN:
            driver_of(tx).defer(ADD, [1])
        tx.commit()
    with database.write() as tx:
        for number in OFTEN:
            driver_of(tx).rows(ADD, [number])
        tx.commit()
    assert len(database.fetch(ALL)) == len(OFTEN)


@pytest.mark.parametrize("undoing", ["ROLLBACK TO made", "DROP TABLE twin", None])
def test_a_table_that_is_made_again_with_other_types_meets_no_old_statement(database, undoing):
    def use(tx, kind, value):
        tx.exec_driver_sql(f"SAVEPOINT made; CREATE TABLE twin (v {kind})")
        for _ in OFTEN:
            assert driver_of(tx).rows("INSERT INTO twin VALUES (%s) RETURNING v", ["7"]) == [(value,)]
            assert tx.exec_driver_sql("SELECT %s", (1,)).scalar() == 1  # psycopg has prepared statements too

    with database.write() as tx:
        use(tx, "text", "7")
        if undoing:
            tx.exec_driver_sql(undoing)
            use(tx, "bigint", 7)
    with database.write() as tx:
        use(tx, "double precision", 7.0)


def test_the_prepared_statements_are_bounded(database, monkeypatch):
    monkeypatch.setattr(pipeline, "_PREPARED", 3)
    with database.read() as tx:
        for number in [*range(10), 0]:
            assert {driver_of(tx).rows(f"SELECT {number} + %s", [1])[0] for _ in OFTEN} == {(number + 1,)}
        assert len(driver_of(tx).rows("SELECT name FROM pg_prepared_statements WHERE name LIKE 'tenon%%'", [])) == 3


def test_values_stay_values_whatever_their_size_and_text(database):
    values = ("%s $1 '; --", "é" * 3_000_000, b"\0\xff", None, 2**40, 0.1, True, ["a", "b"])
    with database.read() as tx:
        for _ in OFTEN:
            select = Sql("SELECT ?::text, ?::text, ?, ?::text, ?, ?, ?, ?::text[]", values)
            assert backend_of(tx).executor.run(tx, select) == [values]
        assert driver_of(tx).rows("SELECT %(a)s::text, %(b)s, %(a)s::text, '%%'", {"b": 1, "a": "x"}) == [
            ("x", 1, "x", "%")
        ]
        with pytest.raises(psycopg.DataError):
            driver_of(tx).rows("SELECT %s::text", ["\0"])
        assert ALL.run(tx) == []


def test_a_transaction_begins_on_another_connection_if_the_server_has_just_ended_its_own(database, postgres):
    [(pid,)] = database.fetch(Query(sa.text("SELECT pg_backend_pid()")))
    postgres.admin(f"SELECT pg_terminate_backend({pid}, 30000)")
    with database.read() as tx:
        assert ALL.run(tx) == []
