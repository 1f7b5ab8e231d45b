from contextlib import closing

import pytest

from tenon_store.database import Database
from tests.support.tables import Tables


@pytest.fixture
def database(database_url, tmp_path, sqlite_template):
    """Already migrated."""
    if not database_url:
        sqlite_template.copy_to(tmp_path / "data")
    with closing(Database(database_url or tmp_path / "data" / "environment.db")) as database:
        yield database


@pytest.fixture
def tables(database):
    return Tables(database)
