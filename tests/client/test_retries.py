"""The client repeats a call whose answer was lost, unless a repeat could write twice."""

from contextlib import closing

import pytest

from tenon_client import Client, Options, errors
from tests.support.items import an_artifact, an_object, revision
from tests.support.processes import ACCOUNT, Deployment
from tests.support.proxy import LossyProxy
from tests.support.records import column, define


@pytest.fixture
def proxy(stack):
    with closing(LossyProxy(stack.grpc_address)) as proxy:
        yield proxy


@pytest.fixture
def tenon(stack, proxy):
    with Client(proxy.address, stack.operator.token) as client:
        client.whoami()
        yield client


def test_a_write_whose_answer_is_lost_happens_once(operator, proxy, tenon):
    proxy.lose("gadget")
    receipt = tenon.packages.install(
        an_artifact("com.example.a", objects=[an_object("gadget")]), Options(if_revision=0)
    )
    assert (proxy.lost, receipt.plan.revision, revision(operator)) == (1, 1, 1)

    proxy.lose("Anvil", times=2)
    record = tenon.records.create("gadget", {"name": "Anvil"})
    assert (proxy.lost, column(operator, "gadget", "id")) == (2, [record["id"]])

    proxy.lose("Anvil")
    assert (list(tenon.records.query("gadget")), proxy.lost) == ([record], 1)

    proxy.lose(record["id"])
    tenon.records.delete("gadget", record["id"], if_match=record["updated_at"])
    assert (proxy.lost, column(operator, "gadget")) == (1, [])


def test_a_write_that_keeps_no_request_id_is_sent_once(proxy, tenon):
    proxy.lose("for the nightly job")
    with pytest.raises(errors.ServiceUnavailableError):
        tenon.keys.create("for the nightly job")
    assert len(list(tenon.keys.all())) == 1


def test_a_write_that_is_given_up_names_the_id_to_repeat_it_with(stack, proxy, tenon):
    define(stack, "gadget", {"name": "text"})
    proxy.lose("Anvil", times=99)
    with Client(proxy.address, stack.operator.token) as other, pytest.raises(errors.ServiceUnavailableError) as failure:
        other.records.create("gadget", {"name": "Anvil"})
    proxy.lose("", times=0)
    request_id = failure.value.details["requestId"]
    record = tenon.records.create("gadget", {"name": "Anvil"}, request_id=request_id)
    assert column(stack.operator, "gadget", "id") == [record["id"]]
    with pytest.raises(errors.RequestIdReusedError):
        tenon.items.save("page", "home", {"label": "Home"}, Options(request_id=request_id))


def test_a_write_happens_once_if_the_server_is_killed_before_it_answers(tmp_path):
    with (
        Deployment(tmp_path, forked=True, **ACCOUNT) as server,
        closing(LossyProxy(server.addresses["records"])) as proxy,
    ):
        operator, process = server.sign_in(), server.processes["all"]

        def restart():
            process.kill()
            process.start()
            server.wait_until_ready()

        with Client(proxy.address, operator.token) as tenon:
            tenon.items.save("object", "gadget", an_object("gadget"))
            proxy.lose("Anvil", then=restart)
            record = tenon.records.create("gadget", {"name": "Anvil"})
        assert (proxy.lost, column(operator, "gadget", "id")) == (1, [record["id"]])
