import pytest

from tests.support.tables import Tables


@pytest.fixture
def tables(database):
    return Tables(database)
