import pytest

from tenon_identity.lifecycle import eraser
from tenon_store.jobs import worker


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(worker, "SUSPENSION_MILLISECONDS", 100)
    monkeypatch.setattr(eraser, "_POLL_SECONDS", 0.2)
