"""Tenon sets what it relies on, and names the cause where it cannot run."""

import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import tomllib
from contextlib import closing, suppress
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa
from packaging.specifiers import SpecifierSet

from tenon_model.errors import BootError, Reason, TenonError
from tenon_store.database import Database
from tenon_store.locks import lock_all
from tenon_store.queries import Query
from tenon_store.sql.fragments import Sql
from tests.support.backups import Place
from tests.support.image import ROOT
from tests.support.items import add_row
from tests.support.postgres import free_port
from tests.support.processes import eventually
from tests.support.records import column, define
from tests.support.stack import Stack, ok

# A default that would do harm, and what Tenon's sessions have instead.
SETTINGS = {
    "default_transaction_isolation": ("repeatable read", "read committed"),
    "default_transaction_read_only": ("on", "off"),
    "extra_float_digits": ("0", "1"),
    "client_encoding": ("LATIN1", "UTF8"),
    "datestyle": ("German", "ISO, YMD"),
    "timezone": ("Pacific/Apia", "UTC"),
    "standard_conforming_strings": ("off", "on"),
    "row_security": ("off", "on"),
    "array_nulls": ("off", "on"),
    "transform_null_equals": ("on", "off"),
    "quote_all_identifiers": ("on", "off"),
    "exit_on_error": ("on", "off"),
    "bytea_output": ("escape", "hex"),
    "synchronous_commit": ("off", "on"),
    "statement_timeout": ("1", "0"),
    "lock_timeout": ("1", "30s"),
    "idle_session_timeout": ("5s", "0"),
    "search_path": ("pg_catalog", "public"),
}


@pytest.fixture
def url(postgres):
    return postgres.create_database()


def name_of(url):
    return url.rpartition("/")[2]


def shown(url, *names):
    with closing(Database(url)) as database:
        return {name: database.fetch(Query(sa.text(f"SHOW {name}")))[0][0] for name in names}


def test_no_default_of_the_database_reaches_a_call_a_backup_or_a_restore(postgres, url, tmp_path):
    for name, (harmful, _) in SETTINGS.items():
        postgres.admin(f"ALTER DATABASE {name_of(url)} SET {name} = '{harmful}'")
    assert shown(url, *SETTINGS) == {name: right for name, (_, right) in SETTINGS.items()}

    place, total = Place(tmp_path / "data", url), {"aggregations": [{"function": "sum", "field": "n", "alias": "n"}]}
    with closing(Stack(place.folder, **place.settings)) as stack:
        define(stack, "note", {"name": "text", "n": "number"})
        add_row(stack.operator, "note", name="雪 \\ '", n=0.30000000000000004)
        place.run("backup", tmp_path / "file")
        place.run("restore", tmp_path / "file", "--replace")
        assert column(operator := stack.sign_in(), "note") == ["雪 \\ '"]
        assert ok(operator.post("/data/note/query", total))["records"] == [{"n": 0.30000000000000004}]


def test_the_url_adjusts_limits_but_not_what_answers_depend_on(url):
    options = "-c%20extra_float_digits%3D0%20-c%20idle_session_timeout%3D1h%20-c%20lock_timeout%3D5s"
    wanted = {"extra_float_digits": "1", "client_encoding": "UTF8", "idle_session_timeout": "1h", "lock_timeout": "5s"}
    assert shown(f"{url}?client_encoding=LATIN1&options={options}", *wanted) == wanted


@pytest.mark.parametrize("first", ["public", "own"])
def test_tables_are_found_in_the_schema_that_they_were_made_in(postgres, url, start_stack, first):
    postgres.admin("CREATE SCHEMA own AUTHORIZATION tenon", name_of(url))
    postgres.admin(f"ALTER DATABASE {name_of(url)} SET search_path = {first}")
    define(stack := start_stack(database_url=url), "note", {"name": "text"})
    add_row(stack.operator, "note", name="kept")
    postgres.admin(f"ALTER DATABASE {name_of(url)} SET search_path = own")
    stack.restart()
    assert column(stack.operator, "note") == ["kept"]
    assert shown(url, "search_path") == {"search_path": first}


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_database_that_is_not_utf8_stops_the_boot(postgres, url, start_stack, encoding):
    postgres.admin(f"CREATE DATABASE {name_of(url)}_x OWNER tenon TEMPLATE template0 ENCODING '{encoding}'")
    with pytest.raises(BootError, match=f"{encoding}, and Tenon needs UTF8"):
        start_stack(database_url=f"{url}_x")


@pytest.mark.parametrize(
    ("change", "cause"),
    [("SET session_replication_role = replica", "session_replication_role"), ("OWNER TO postgres", "owner")],
)
def test_so_does_one_without_foreign_keys_or_of_another_role(postgres, url, start_stack, change, cause):
    postgres.admin("REVOKE CREATE ON SCHEMA public FROM PUBLIC", name_of(url))
    postgres.admin(f"ALTER DATABASE {name_of(url)} {change}")
    with pytest.raises(BootError, match=cause):
        start_stack(database_url=url)


def test_so_does_an_old_postgresql(url, start_stack, monkeypatch):
    monkeypatch.setattr(psycopg.ConnectionInfo, "server_version", 130_016)
    with pytest.raises(BootError, match="PostgreSQL 13, and Tenon needs 14"):
        start_stack(database_url=url)


def test_so_does_an_old_sqlite(start_stack, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(BootError, match=r"SQLite 3\.34\.1, and Tenon needs 3\.35"):
        start_stack()


@pytest.mark.parametrize("setting", ["", "ignore_startup_parameters = options"])
def test_so_does_pgbouncer(postgres, url, start_stack, setting):
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("PgBouncer was not found. On Debian: apt-get install pgbouncer")
    port = free_port()

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        (configuration := Path(folder) / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=tenon\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n{setting}\n"
        )
        configuration.chmod(0o644)
        with subprocess.Popen([program, "--quiet", configuration], user=postgres.user) as pooler:
            try:
                eventually(listens)
                with pytest.raises(BootError, match="connection pooler"):
                    start_stack(database_url=url.replace(f":{postgres.port}/", f":{port}/"))
            finally:
                pooler.kill()


@pytest.mark.parametrize("minor", [10, 11, 14, 15])
def test_make_refuses_the_pythons_that_the_package_does(tmp_path, minor):
    (tmp_path / "sitecustomize.py").write_text(f"import sys; sys.version_info = (3, {minor}, 0)")
    command = ["make", "--silent", "supported-python", f"PYTHON=PYTHONPATH={tmp_path} {sys.executable}"]
    made = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    supported = SpecifierSet(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"])
    refused = f"3.{minor}" not in supported
    assert (made.returncode != 0, f"Python 3.{minor}." in made.stderr) == (refused, refused)


def test_a_full_lock_table_is_named_and_is_no_outage(url):
    with closing(Database(url)) as database:
        with pytest.raises(TenonError, match="max_locks_per_transaction") as refusal, database.write() as tx:
            lock_all(tx, dict.fromkeys(map(str, range(100_000)), False))
        assert refusal.value.reason is Reason.STORAGE_FULL
        with database.write() as tx:
            lock_all(tx, {"one": False})


@pytest.mark.parametrize(("size", "is_kept"), [(1000, True), (9_000_000, False)])
def test_a_connection_that_has_carried_a_large_value_is_closed_with_its_buffers(database, size, is_kept):
    with database.write() as tx:
        first, select = tx.connection.dbapi_connection, Sql("SELECT CAST(? AS TEXT)", ("x" * size,))
        assert database.backend.executor.run_within(tx, select, 1, 2 * size).complete
        tx.commit()
    with database.read() as tx:
        assert (tx.connection.dbapi_connection is first) == is_kept


@pytest.mark.parametrize("ending", ["commit", "rollback"])
def test_sqlites_log_shrinks_after_a_large_write_or_once_its_readers_have_gone(tmp_path, ending):
    def write(size):
        with database.write() as tx:
            tx.exec_driver_sql("CREATE TABLE IF NOT EXISTS large (value)")
            tx.exec_driver_sql(f"INSERT INTO large VALUES (zeroblob({size}))")
            getattr(tx, ending)()
        return (tmp_path / "a.db-wal").stat().st_size

    with closing(Database(tmp_path / "a.db")) as database:
        assert write(20_000_000) < 100_000
        with database.write() as tx:
            tx.exec_driver_sql("CREATE TABLE other (value)")
            tx.commit()
        with database.read() as reader:
            reader.exec_driver_sql("SELECT * FROM other").all()
            assert write(20_000_000) > 10_000_000
        assert write(1) < 100_000
