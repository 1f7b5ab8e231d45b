import os

import pytest
from argon2 import PasswordHasher
from argon2.profiles import CHEAPEST
from hypothesis import HealthCheck, settings

from tenon_store import passwords
from tenon_store.database import Database
from tests.support.postgres import Postgres, find_binaries
from tests.support.stack import Stack

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# The real algorithm at its lowest cost. Tests that start `tenon serve` as a process pay the full one.
passwords.hasher = PasswordHasher.from_parameters(CHEAPEST)


@pytest.fixture(scope="session")
def postgres():
    binaries = find_binaries()
    if binaries is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("PostgreSQL's initdb was not found. On Debian: apt-get install postgresql")
    server = Postgres(binaries)
    yield server
    server.destroy()


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    """Runs the test twice: with None for SQLite, and with the URL of an empty PostgreSQL database."""
    return request.getfixturevalue("postgres").create_database() if request.param == "postgres" else None


@pytest.fixture
def database(database_url, tmp_path):
    database = Database(database_url or tmp_path / "test.db")
    yield database
    database.close()


@pytest.fixture
def start_stack(tmp_path):
    """Starts Tenon with the given options, on SQLite unless they name a `database_url`."""
    started = []

    def start(**options):
        started.append(Stack(tmp_path / f"data-{len(started)}", **options))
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
