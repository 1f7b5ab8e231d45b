import pytest

from tenon_store.usage.measuring import verify_usage
from tests.support.approvals import furnish


@pytest.fixture
def world(start_stack, database_url):
    """Under `isolated`. A `claim` is open to its organization, but for its salary; a `diary` is its owner's."""
    stack = furnish(start_stack(database_url=database_url, posture="isolated"))
    yield stack
    assert list(verify_usage(stack.node.database_of("records"))) == []
