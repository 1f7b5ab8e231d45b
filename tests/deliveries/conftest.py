import pytest

from tenon_automation.deliveries import outbox
from tests.support.receivers import Receiver


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def quick_retries(monkeypatch):
    """Three attempts, with no pause to speak of."""
    monkeypatch.setattr(outbox, "RETRY_SECONDS", (0.01, 0.01))
