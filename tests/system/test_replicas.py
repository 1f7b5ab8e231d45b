import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tenon.metadata.v1.items_pb2 import GetItemRequest
from tenon.metadata.v1.items_pb2_grpc import ItemServiceStub
from tenon_model.errors import BootError, TenonError
from tenon_rpc.services import SERVICES
from tenon_server.settings import Settings
from tests.support.compose import SERVING, Compose
from tests.support.items import P, an_object, create_package, put, save
from tests.support.processes import eventually
from tests.support.stack import ok, refused

LABELS = (f"Label {number}" for number in itertools.count())


def visit_every_service(operator):
    """The statuses of a write, and of reads that must see it."""
    label = next(LABELS)
    answers = [
        put(operator, "object", an_object("gadget") | {"label": label}, P),
        read := operator.get("/meta/object/gadget"),
        operator.get("/data/gadget"),
        operator.get("/marketplace/packages"),
    ]
    statuses = {answer.status_code for answer in answers}
    assert statuses != {200} or read.json()["item"]["label"] == label
    return statuses


def all_is_well(operator):
    return all(visit_every_service(operator) == {200} for _ in range(4))


def test_two_replicas_of_each_service_outlast_the_loss_of_either(tmp_path, program):
    """One deployment goes through every trial, since it is twelve processes to start."""
    with closing(Compose(tmp_path, program, replicas=dict.fromkeys(SERVING, 2))) as compose:
        start_before_the_database(compose)
        operator = compose.sign_in_as_operator()
        create_package(operator, P)
        save(operator, "object", an_object("gadget"), P)
        assert all_is_well(operator)

        kill_the_first_replicas(compose, operator)
        stop_the_second_replicas_under_traffic(compose, operator)
        freeze_a_replica(compose, operator)
        restart_the_database(compose, operator)
        assert compose.run("metadata", "check").returncode == 0


def start_before_the_database(compose):
    """So the replicas also migrate their empty databases at the same moment."""
    compose.prepare()
    compose.postgres.stop()
    compose.start(*reversed(SERVING))
    compose.replicas["gateway"][0].wait_until_ready()
    assert refused(compose.client().get("/ready"), 503, "SERVICE_UNAVAILABLE")["services"] == list(SERVICES)
    for name in ("identity", "metadata", "marketplace", "automation"):
        for replica in compose.replicas[name]:
            eventually(lambda replica=replica: "The database did not answer" in replica.log.read_text())
    compose.postgres.start()
    compose.wait_until_ready()


def kill_the_first_replicas(compose, operator):
    for name in SERVICES:
        compose.replicas[name][0].kill()
    eventually(lambda: all_is_well(operator))  # once the closed connections are noticed
    for name in SERVICES:
        compose.replicas[name][0].start()
    compose.wait_until_ready()
    time.sleep(2)  # well past the longest pause between two attempts to connect


def stop_the_second_replicas_under_traffic(compose, operator):
    done = threading.Event()

    def traffic():
        return {status for _ in iter(done.is_set, True) for status in visit_every_service(operator)}

    with ThreadPoolExecutor(1) as pool:
        statuses = pool.submit(traffic)
        try:
            assert {compose.replicas[name][1].stop() for name in SERVICES} == {0}
        finally:
            done.set()
        assert statuses.result() == {200}


def freeze_a_replica(compose, operator):
    compose.replicas["metadata"][1].start()
    compose.replicas["metadata"][1].wait_until_ready()
    items = operator.stub(ItemServiceStub)

    def answers():
        try:
            return items.GetItem(GetItemRequest(type="object", name="gadget"), timeout=0.5).name == "gadget"
        except TenonError:
            return False

    with compose.replicas["metadata"][0].frozen():
        eventually(lambda: not answers())
        eventually(lambda: all(answers() for _ in range(20)))
    assert all_is_well(operator)


def restart_the_database(compose, operator):
    compose.postgres.restart()
    assert all_is_well(operator)

    compose.postgres.stop()
    assert visit_every_service(operator) == {503}
    assert not any(map(compose.grpc.healthy, SERVICES))
    compose.postgres.start()
    assert all_is_well(operator)
    ok(operator.get("/ready"))


def test_an_address_lists_replicas_as_people_type_them():
    assert Settings.read({"OS_RECORDS_ADDRESS": " a:1, [::1]:2,a:1, "}).address_of("records") == "a:1,[::1]:2"
    for mistaken in ("records", "http://records:50051", "a:1 b:2", "a:70000"):
        with pytest.raises(BootError, match=r"OS_RECORDS_ADDRESS.*HOST:PORT"):
            Settings.read({"OS_RECORDS_ADDRESS": mistaken})
