import pytest

from tests.support.browser import Visitor, chromium
from tests.support.processes import ACCOUNT, Deployment
from tests.support.stack import EXAMPLES


@pytest.fixture(scope="module")
def browser():
    """Not for the whole run: while Playwright is open, its event loop keeps other tests from running theirs."""
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """`tenon serve` with the example apps, as `make run` starts it."""
    packages = ["--package", EXAMPLES / "library.json", "--package", EXAMPLES / "library-fines.json"]
    with Deployment(tmp_path_factory.mktemp("examples"), packages, **ACCOUNT) as deployment:
        yield deployment


@pytest.fixture
def visit(browser):
    """Opens a new profile on a deployment. The test fails if one of its pages met a problem."""
    visitors = []

    def open_profile(deployment, **options):
        visitors.append(Visitor(browser, deployment, **options))
        return visitors[-1]

    yield open_profile
    for visitor in visitors:
        visitor.context.close()
    assert [problem for visitor in visitors for problem in visitor.problems] == []
