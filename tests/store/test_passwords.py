"""Hashing passwords leaves the processor to other work."""

import os
import sys
from types import SimpleNamespace

import pytest

from tenon_store import passwords


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux gives each thread a priority.")
def test_a_hash_has_a_lower_priority_and_its_caller_keeps_its_own(monkeypatch):
    own = os.nice(0)
    monkeypatch.setattr(passwords, "hasher", SimpleNamespace(hash=lambda _: os.nice(0), verify=lambda *_: os.nice(0)))
    assert passwords.hash_password("a") == passwords.verify_password("", "a") == min(own + 8, 19)
    assert os.nice(0) == own
