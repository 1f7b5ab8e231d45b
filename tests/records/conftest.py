import pytest

from tests.support.people import new_organization, new_user


@pytest.fixture
def walled(start_stack, database_url):
    """Under `isolated`, with the owners `north` and `south` of two organizations. The operator is in neither."""
    stack = start_stack(database_url=database_url, posture="isolated")
    for name in ("north", "south"):
        owner = new_user(stack, name)
        owner.organization = new_organization(owner, name)
        setattr(stack, name, owner)
    return stack
