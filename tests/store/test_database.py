import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from tenon_model.errors import BootError, Reason, TenonError
from tenon_store.database import Database
from tenon_store.locks import lock
from tenon_store.migrations import migrate
from tenon_store.queries import Query, parameter

counter = sa.Table("counter", sa.MetaData(), sa.Column("value", sa.BigInteger))
ABOVE = Query(sa.select(counter.c.value).where(counter.c.value > parameter("floor")).limit(5))

REVISION = """
import sqlalchemy as sa
from alembic import op
revision, down_revision = {revision!r}, {previous!r}
def upgrade():
    op.create_table({table!r}, sa.Column("id", sa.Integer))
    {then}
"""


def start_counter(database):
    with database.write() as tx:
        counter.create(tx)
        tx.execute(counter.insert().values(value=0))
        tx.commit()


def tables(database):
    with database.read() as tx:
        return set(sa.inspect(tx).get_table_names())


def add_revision(folder, revision, previous, table, then="pass"):
    folder.mkdir(exist_ok=True)
    text = REVISION.format(revision=revision, previous=previous, table=table, then=then)
    (folder / f"{revision}_{table}.py").write_text(text)


def test_a_write_that_does_not_commit_leaves_no_table(database):
    with database.write() as tx:
        counter.create(tx)
    assert tables(database) == set()


def test_a_write_is_not_committed_past_its_deadline(database_url, database, tmp_path):
    deadline = time.monotonic() + 3600
    with closing(Database(database_url or tmp_path / "test.db", lambda: deadline)) as hurried, hurried.write() as tx:
        counter.create(tx)
        deadline = time.monotonic()
        with pytest.raises(TenonError, match="was not stored"):
            tx.commit()
    assert tables(database) == set()


def test_a_read_sees_one_snapshot(database):
    start_counter(database)
    with database.read() as reader:
        assert ABOVE.run(reader, floor=-1) == [(0,)]
        with database.write() as tx:
            tx.execute(counter.update().values(value=1))
            tx.commit()
        assert ABOVE.run(reader, floor=-1) == [(0,)]
    assert database.fetch(ABOVE, floor=-1) == [(1,)]


def test_a_transaction_that_has_ended_cannot_reach_the_next_callers_connection(database):
    start_counter(database)
    with database.read() as tx:
        pass
    with pytest.raises(sa.exc.ResourceClosedError):
        ABOVE.run(tx, floor=-1)


def test_a_lock_makes_writers_take_turns(database):
    start_counter(database)

    def increment(_):
        with database.write() as tx:
            lock(tx, "counter")
            tx.execute(counter.update().values(value=tx.scalar(sa.select(counter.c.value)) + 1))
            tx.commit()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(increment, range(40)))
    assert database.fetch(ABOVE, floor=0) == [(40,)]


def test_an_outage_is_a_refusal_and_the_next_call_reconnects(postgres):
    database = Database(postgres.create_database())
    start_counter(database)
    postgres.stop()
    try:
        with pytest.raises(TenonError) as refused:
            database.fetch(ABOVE, floor=-1)
    finally:
        postgres.start()
    assert refused.value.reason is Reason.SERVICE_UNAVAILABLE
    assert database.fetch(ABOVE, floor=-1) == [(0,)]
    database.close()


def test_a_failed_migration_leaves_nothing(database, tmp_path):
    add_revision(tmp_path / "v", "0001", None, "first")
    add_revision(tmp_path / "v", "0002", "0001", "second", then="1 / 0")
    with pytest.raises(ZeroDivisionError):
        migrate(database, "demo", tmp_path / "v")
    assert tables(database) == set()


def test_replicas_migrate_together_and_refuse_a_newer_format(database, tmp_path):
    add_revision(tmp_path / "old", "0001", None, "first")
    add_revision(tmp_path / "new", "0001", None, "first")
    add_revision(tmp_path / "new", "0002", "0001", "second")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: migrate(database, "demo", tmp_path / "new"), range(4)))
    assert tables(database) == {"first", "second", "demo_version"}
    with pytest.raises(BootError, match="newer Tenon"):
        migrate(database, "demo", tmp_path / "old")


def test_a_single_read_on_sqlite_gives_the_rows_and_the_stamp_of_one_moment(tmp_path):
    class Overtaken(Query):
        def run_raw(self, *arguments):
            with closing(sqlite3.connect(tmp_path / "test.db")) as restore:
                restore.executescript("BEGIN; UPDATE counter SET value = 1; PRAGMA user_version = 7; COMMIT")
            return super().run_raw(*arguments)

    met = []
    with closing(Database(tmp_path / "test.db", meet_stamp=met.append)) as database:
        start_counter(database)
        assert (database.fetch(Overtaken(sa.select(counter.c.value))), met[-1]) == ([(0,)], "0")
        assert (database.fetch(ABOVE, floor=-1), met[-1]) == ([(1,)], "7")
