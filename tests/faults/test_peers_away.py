import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tenon.metadata.v1.items_pb2 import SaveItemRequest
from tenon.metadata.v1.items_pb2_grpc import ItemServiceStub
from tenon_model.errors import Reason, TenonError
from tenon_rpc.messages import to_json
from tests.support import artifacts
from tests.support.items import an_object, names, put, rows, save
from tests.support.processes import Process, eventually
from tests.support.stack import ok, refused


@contextmanager
def down(process):
    process.kill()
    yield
    process.start()
    process.wait_until_ready()


def test_with_identity_or_the_registry_down_or_hung_writes_are_503_and_store_nothing(apart):
    """The HTTP client gives up after 60 s, long before the 300 s that a write may take."""
    operator = apart.sign_in()
    request = SaveItemRequest(type="page", name="refused", item=to_json({}))
    writes = [
        lambda: put(operator, "page", {"name": "refused"}),
        lambda: artifacts.send(operator, artifacts.artifact("shop", objects=[an_object("shop_order")])),
        lambda: artifacts.release(operator, artifacts.artifact("shop")),
        lambda: operator.post("/data/gadget", {"name": "refused"}),
    ]
    for number, (name, away) in enumerate(itertools.product(("identity", "registry"), (down, Process.frozen))):
        # A definition that records has not yet seen. With one that it has, it needs no registry.
        head = save(operator, "object", an_object("gadget") | {"label": str(number)})["seq"]
        with away(apart.processes[name]), ThreadPoolExecutor(len(writes)) as pool:
            answers = [pool.submit(write) for write in writes]
            with pytest.raises(TenonError) as late:
                operator.stub(ItemServiceStub).SaveItem(request, timeout=1)
            assert late.value.reason is Reason.SERVICE_UNAVAILABLE
            for answer in answers:
                assert name in refused(answer.result(), 503, "SERVICE_UNAVAILABLE")["message"]

        for path in ("/data/gadget", "/marketplace/packages", "/meta/page"):
            eventually(lambda path=path: operator.get(path).is_success)
        eventually(lambda: artifacts.release(operator, artifacts.artifact("probe"), dryRun=True).is_success)
        assert save(operator, "page", {"name": "home", "label": str(number)})["seq"] == head + 1
        assert (names(operator, "page"), names(operator, "object"), rows(operator, "gadget")) == (
            ["home"],
            ["gadget"],
            [],
        )
        assert ok(operator.get("/marketplace/packages"))["packages"] == []
