from contextlib import closing

import pytest

from tenon.metadata.v1.ledger_pb2 import HeadRequest
from tenon.metadata.v1.ledger_pb2_grpc import LedgerServiceStub
from tenon.registry.v1.registry_pb2 import GetItemRequest
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_model.errors import TenonError
from tenon_rpc.channel import Channel
from tests.support.items import P, an_object, create_package, save

TOKEN = "t" * 32


def test_a_peer_recalls_the_registrys_answer_only_for_the_position_that_it_named(start_stack):
    stack = start_stack(OS_SERVICE_TOKEN=TOKEN)
    create_package(stack.operator, P)
    with closing(Channel(None, {"registry": stack.grpc_address}, TOKEN)) as channel:
        registry = RegistryServiceStub(channel)

        def read(at):
            return registry.GetItem(GetItemRequest(at=at, type="object", name="gadget")).item.text

        for label in ("First", "Second"):
            save(stack.operator, "object", an_object("gadget") | {"label": label}, P)
            head = stack.peer(LedgerServiceStub).Head(HeadRequest())
            assert label in read(head)
            assert label in read(None)

        stack.close()
        assert "Second" in read(head)
        with pytest.raises(TenonError, match="did not answer"):
            read(None)
