import pytest

from tests.support.processes import ACCOUNT, Deployment
from tests.system.conftest import program  # noqa: F401


@pytest.fixture
def together(tmp_path, database_url):
    """A real `tenon serve`, once on each database."""
    with Deployment(tmp_path, forked=True, **ACCOUNT, OS_DATABASE_URL=database_url or "") as deployment:
        yield deployment


@pytest.fixture
def apart(tmp_path, postgres):
    """Six processes."""
    urls = {name: postgres.create_database() for name in ("identity", "marketplace", "metadata", "automation")}
    with Deployment(tmp_path, database_urls=urls | {"records": urls["metadata"]}, forked=True) as deployment:
        yield deployment
