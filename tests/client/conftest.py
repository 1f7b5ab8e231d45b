import pytest

from tenon_client import Client


@pytest.fixture
def tenon(stack):
    with Client(stack.grpc_address, stack.operator.token) as client:
        yield client
