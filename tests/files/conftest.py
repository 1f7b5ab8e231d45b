import pytest

from tenon_model import clock
from tenon_records.files.collector import FileCollector
from tests.records.conftest import walled  # noqa: F401


@pytest.fixture(autouse=True)
def collect(monkeypatch):
    """Runs the last stack's collector, which has no thread, so many hours from now."""
    made, now = [], clock.now
    monkeypatch.setattr(FileCollector, "start", lambda collector: made.append(collector))

    def run(hours=0):
        with monkeypatch.context() as patched:
            patched.setattr(clock, "now", lambda: now() + hours * 3_600_000)
            made[-1].collect()

    return run
