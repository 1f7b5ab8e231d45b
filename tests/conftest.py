import gc
import os
import tempfile
from functools import cache

import pytest
import typer.testing
from argon2 import PasswordHasher
from argon2.profiles import CHEAPEST
from hypothesis import HealthCheck, settings

from tenon_store import passwords
from tenon_store.database import Database
from tests.faults.effort import LONG
from tests.support.postgres import Postgres, find_binaries
from tests.support.sampling import left_out
from tests.support.shared_statements import share_compiled_statements
from tests.support.stack import Stack
from tests.support.templates import PostgresTemplate, SqliteTemplate

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# The real algorithm at its lowest cost. A `tenon serve` that is not `forked` pays the full one.
passwords.hasher = PasswordHasher.from_parameters(CHEAPEST)

share_compiled_statements()

# CliRunner would build every command's parser again for each call.
typer.testing._get_command = cache(typer.testing._get_command)

_SHARED_MEMORY = "/dev/shm"
_running_postgres = []


def pytest_configure(config):
    config.addinivalue_line("markers", "empty_database: `database_url` names a database without Tenon's tables")
    config.addinivalue_line("markers", "sampled: a run that names no path takes only some of its cases to PostgreSQL")
    # Most of the time that a test spends on SQLite would go to waiting for the disk. `make faults` does wait for it.
    if not LONG and "TMPDIR" not in os.environ and _can_hold_the_tests_files(_SHARED_MEMORY):
        os.environ["TMPDIR"] = tempfile.tempdir = _SHARED_MEMORY


def _can_hold_the_tests_files(folder):
    """Some of them are programs."""
    if not os.access(folder, os.W_OK):
        return False
    found = os.statvfs(folder)
    return found.f_bavail * found.f_frsize > 6 * 2**30 and not found.f_flag & os.ST_NOEXEC


def pytest_collection_modifyitems(config, items):
    if config.args_source is not pytest.Config.ArgsSource.ARGS:
        unwanted = left_out(items)
        config.hook.pytest_deselected(items=list(unwanted))
        items[:] = [item for item in items if item not in unwanted]


def pytest_collection_finish():
    """As `tenon serve` does after its start: no garbage collection need look at the modules and the tests again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture
def no_collections():
    gc.disable()
    yield
    gc.enable()


@pytest.fixture(scope="session")
def postgres():
    binaries = find_binaries()
    if binaries is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("PostgreSQL's initdb was not found. On Debian: apt-get install postgresql")
    options = "-c max_connections=300 -c autovacuum=off -c full_page_writes=off"
    _running_postgres.append(server := Postgres(binaries, options=options))
    yield server
    _running_postgres.pop().destroy()


@pytest.fixture(scope="module", autouse=True)
def _dropping_databases():
    """Hundreds of them would fill gigabytes."""
    yield
    for server in _running_postgres:
        server.drop_databases()


@pytest.fixture(scope="session")
def postgres_template(postgres):
    return PostgresTemplate(postgres)


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    return SqliteTemplate(tmp_path_factory.mktemp("template"))


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    """Runs the test twice: with None for SQLite, and with the URL of a new PostgreSQL database.

    It has Tenon's tables, without rows, if the test uses `sqlite_template`, as a stack does, and is not marked
    `empty_database`.
    """
    if request.param == "sqlite":
        return None
    migrated = "sqlite_template" in request.fixturenames and not request.node.get_closest_marker("empty_database")
    return request.getfixturevalue("postgres_template" if migrated else "postgres").create_database()


@pytest.fixture
def database(database_url, tmp_path):
    database = Database(database_url or tmp_path / "test.db")
    yield database
    database.close()


@pytest.fixture
def start_stack(tmp_path, sqlite_template):
    """Starts Tenon with the given options, on SQLite unless they name a `database_url`."""
    started = []

    def start(**options):
        folder = tmp_path / f"data-{len(started)}"
        if not options.get("database_url") and not folder.exists():
            sqlite_template.copy_to(folder)
        started.append(Stack(folder, **options))
        return started[-1]

    yield start
    for stack in started:
        stack.close()


@pytest.fixture
def stack(start_stack, database_url):
    """An empty environment under `single`, once on each database."""
    return start_stack(database_url=database_url)


@pytest.fixture
def operator(stack):
    return stack.operator
