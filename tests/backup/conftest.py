import itertools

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


@pytest.fixture
def serve():
    started = []

    def serve(place, posture="single", **settings):
        started.append(Stack(place.folder, posture=posture, **place.settings | settings))
        return started[-1]

    yield serve
    for stack in started:
        stack.close()


@pytest.fixture
def file(tmp_path):
    (tmp_path / "backups").mkdir()
    return tmp_path / "backups" / "a.tenon"
