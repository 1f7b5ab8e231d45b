import pytest

from tests.support.records import define


@pytest.fixture
def notes(stack):
    """With the object `note`."""
    define(stack, "note", {"name": "text", "size": "number"})
    return stack
