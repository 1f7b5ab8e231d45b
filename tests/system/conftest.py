import pytest

from tests.support.image import install_wheel


@pytest.fixture(scope="session")
def program(tmp_path_factory, worker_id, postgres):
    """The image's `tenon` command, for `Compose`, which also needs PostgreSQL to be installed."""
    own = tmp_path_factory.getbasetemp()
    return install_wheel((own if worker_id == "master" else own.parent) / "image")
