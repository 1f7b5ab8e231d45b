import itertools

import psycopg
import pytest

from tests.support.backups import Place
from tests.support.stack import Stack


@pytest.fixture
def new_place(request, tmp_path):
    numbers = itertools.count()

    def new_place(kind):
        url = request.getfixturevalue("postgres").create_database() if kind == "postgres" else None
        return Place(tmp_path / f"place-{next(numbers)}", url)

    return new_place


@pytest.fixture(params=["sqlite", "postgres"])
def kind(request):
    return request.param


@pytest.fixture
def place(new_place, kind):
    return new_place(kind)


def _is_empty(url):
    with psycopg.connect(url) as connection:
        return not connection.execute("SELECT FROM pg_tables WHERE schemaname = 'public'").fetchall()


@pytest.fixture
def serve(request):
    """Starts Tenon at a place. One that is still empty gets Tenon's tables from the template."""
    started = []

    def serve(place, posture="single", **settings):
        if not place.url and not place.folder.exists():
            request.getfixturevalue("sqlite_template").copy_to(place.folder)
        elif place.url and _is_empty(place.url):
            request.getfixturevalue("postgres_template").copy_to(place.url)
        started.append(Stack(place.folder, posture=posture, **place.settings | settings))
        return started[-1]

    yield serve
    for stack in started:
        stack.close()


@pytest.fixture
def file(tmp_path):
    (tmp_path / "backups").mkdir()
    return tmp_path / "backups" / "a.tenon"
