from types import SimpleNamespace

import pytest

from tenon_model import clock
from tests.support.people import join, new_organization, new_user


@pytest.fixture
def walled(start_stack, database_url):
    return start_stack(database_url=database_url, posture="isolated")


@pytest.fixture
def north(walled):
    """An organization with a user in each role. The operator is none of them."""
    owner = new_user(walled, "owner")
    organization_id = new_organization(owner, "north")
    others = {
        role: join(walled, new_user(walled, role), organization_id, role)
        for role in ("admin", "delegated_admin", "member")
    }
    return SimpleNamespace(id=organization_id, owner=owner, **others)


@pytest.fixture
def south(walled):
    owner = new_user(walled, "southerner")
    return SimpleNamespace(id=new_organization(owner, "south"), owner=owner)


@pytest.fixture
def time(monkeypatch):
    """Stops the clock, which then moves only by `time.passes(seconds=...)`."""
    stopped = SimpleNamespace(now=clock.now())

    def passes(seconds):
        stopped.now += round(seconds * 1000)

    stopped.passes = passes
    stopped.iso_in = lambda seconds: clock.iso(stopped.now + seconds * 1000)
    monkeypatch.setattr(clock, "now", lambda: stopped.now)
    return stopped
