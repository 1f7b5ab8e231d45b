"""What only a database on the other end of a connection can do."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psycopg
import pytest
import sqlalchemy as sa

from tenon_model.errors import BootError, Reason, TenonError
from tenon_rpc import deadlines
from tenon_server.settings import Settings
from tenon_store.backends.postgres.errors import PostgresErrors
from tenon_store.database import CONNECTIONS, Database
from tenon_store.failures import translated
from tenon_store.locks import lock
from tenon_store.queries import Query
from tests.support.processes import eventually

ONE = Query(sa.select(sa.literal_column("1")))


@pytest.fixture
def url(postgres):
    return postgres.create_database()


@pytest.fixture
def database(url):
    with closing(Database(url, deadlines.current.get)) as database:
        yield database


def fetch(database):
    return database.fetch(ONE)


def write(database):
    with database.write() as tx:
        lock(tx, "ledger")
        return ONE.run(tx)


def take_every_connection(database):
    with ExitStack() as taking:
        for _ in range(CONNECTIONS):
            taking.enter_context(database.read())
        return taking.pop_all()


def gives_up_at_the_deadline(use, database):
    started = time.monotonic()
    with deadlines.within(0.1), pytest.raises(TenonError) as refused:
        use(database)
    return refused.value.reason is Reason.SERVICE_UNAVAILABLE and time.monotonic() - started < 20  # not the usual 30


@pytest.mark.parametrize(("use", "mode"), [(fetch, "immediate"), (write, "fast")])
def test_the_first_call_after_a_restart_succeeds(postgres, database, use, mode):
    take_every_connection(database).close()
    postgres.restart(mode)
    assert use(database) == [(1,)]


@pytest.mark.parametrize("use", [fetch, write])
def test_a_frozen_server_holds_no_call_past_its_deadline(postgres, database, use):
    use(database)
    with postgres.frozen():
        assert gives_up_at_the_deadline(use, database)
    assert use(database) == [(1,)]


def test_nor_does_a_full_pool(database):
    with take_every_connection(database):
        assert gives_up_at_the_deadline(fetch, database)


def test_nor_does_a_lock_and_the_server_stops_waiting_for_it_too(postgres, database):
    with database.write() as tx:
        lock(tx, "ledger")
        assert gives_up_at_the_deadline(write, database)
        eventually(lambda: not postgres.admin("SELECT 1 FROM pg_locks WHERE NOT granted"), 20)


@pytest.mark.parametrize("use", [fetch, write])
def test_a_call_whose_new_connection_is_refused_takes_an_open_one(postgres, url, database, use, monkeypatch):
    refused = threading.Event()

    def connect(real=database._engine.raw_connection):
        try:
            return real()
        except psycopg.OperationalError:
            refused.set()
            raise

    monkeypatch.setattr(database._engine, "raw_connection", connect)
    with ThreadPoolExecutor(1) as other:
        with database.read():
            postgres.admin(f"ALTER DATABASE {url.rpartition('/')[2]} CONNECTION LIMIT 1")
            assert gives_up_at_the_deadline(use, database)
            refused.clear()
            waiting = other.submit(use, database)
            assert refused.wait(20)
        assert waiting.result() == [(1,)]


def test_a_writer_that_falls_silent_loses_its_lock_and_cannot_commit(url, database):
    setting = "idle_in_transaction_session_timeout"
    show = Query(sa.text(f"SHOW {setting}"))
    with closing(Database(f"{url}?options=-c%20{setting}%3D2min")) as other, ExitStack() as silent:
        assert (database.fetch(show), other.fetch(show)) == ([("25s",)], [("2min",)])
        tx = silent.enter_context(other.write())
        lock(tx, "ledger")
        tx.exec_driver_sql(f"SET LOCAL {setting} = 1")
        assert write(database) == [(1,)]
        with pytest.raises(TenonError, match="did not confirm the commit"), silent:
            tx.commit()
        assert write(other) == [(1,)]


@pytest.mark.parametrize("power", ["SUPERUSER", "BYPASSRLS"])
def test_a_role_that_row_level_security_does_not_bind_stops_the_boot(postgres, url, start_stack, power):
    role = f"with_{power.lower()}"
    postgres.admin(f"CREATE ROLE {role} LOGIN {power} IN ROLE tenon")
    with pytest.raises(BootError, match=f"{role} is a superuser or has BYPASSRLS"):
        start_stack(database_url=url.replace("tenon@", f"{role}@"))


def test_a_pooler_that_drops_the_settings_of_a_connection_stops_the_boot(url, start_stack, monkeypatch):
    connect = psycopg.Connection.connect.__func__

    def connect_without_options(kind, *, options, **parameters):  # as PgBouncer does
        return connect(kind, **parameters)

    monkeypatch.setattr(psycopg.Connection, "connect", classmethod(connect_without_options))
    with pytest.raises(BootError, match="connection pooler"):
        start_stack(database_url=url)


def test_a_password_of_any_characters_joins_the_url():
    given = {"OS_DATABASE_URL": "postgres://me@host/db?sslmode=require", "OS_DATABASE_PASSWORD": "p@ss/w: %41+#"}
    url = sa.make_url(Settings.read(given).database_url)
    assert (url.password, url.host, url.query) == ("p@ss/w: %41+#", "host", {"sslmode": "require"})
    with pytest.raises(BootError, match="no password"):
        Settings.read(given | {"OS_DATABASE_URL": "postgres://me:other@host/db"})


def test_a_read_keeps_the_connections_prepared_statements(database):
    for _ in range(10):
        with database.read() as tx:
            ONE.run(tx)
    assert ("SELECT 1",) in database.fetch(Query(sa.text("SELECT statement FROM pg_prepared_statements")))


@pytest.mark.parametrize(
    ("function", "reason"),
    [(b"GetNewTransactionId", Reason.SERVICE_UNAVAILABLE), (b"index_form_tuple", Reason.INVALID_REQUEST)],
)
def test_a_server_that_guards_against_wraparound_is_unavailable_and_no_value_is_blamed(function, reason):
    error = psycopg.errors.ProgramLimitExceeded("54000", info={psycopg.pq.DiagnosticField.SOURCE_FUNCTION: function})
    assert translated(error, PostgresErrors()).reason is reason
