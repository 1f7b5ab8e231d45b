import pytest

from tenon_store.jobs.worker import JobWorker
from tests.records.conftest import walled  # noqa: F401


@pytest.fixture(autouse=True)
def workers(monkeypatch):
    """The job workers of the test's own stacks. They have no thread, so the test runs each step itself."""
    made = []
    monkeypatch.setattr(JobWorker, "start", lambda worker: made.append(worker))
    return made


@pytest.fixture
def run_steps(workers):
    """Runs that many steps, or by default all that are due."""

    def run(count=1000):
        for _ in range(count):
            if workers[-1].run_next():
                break

    return run
