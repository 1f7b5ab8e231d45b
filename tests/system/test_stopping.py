from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from tenon.metadata.v1.history_pb2 import WatchRequest
from tenon.metadata.v1.history_pb2_grpc import HistoryServiceStub
from tenon_model.errors import TenonError
from tenon_store.database import Database
from tenon_store.locks import lock
from tests.support.compose import Compose
from tests.support.items import P, an_object, create_package, put
from tests.support.processes import DEFAULT_WORKERS, PATIENCE_SECONDS, Deployment, eventually
from tests.support.stack import OPERATOR, PASSWORD, ok

WAITING = "SELECT 1 FROM pg_locks JOIN pg_database d ON d.oid = database WHERE NOT granted AND datname = '{}'"


def statuses(channel, service=""):
    answers = HealthStub(channel).Watch(HealthCheckRequest(service=service), timeout=PATIENCE_SECONDS)
    return (HealthCheckResponse.ServingStatus.Name(answer.status) for answer in answers)


def stop_during_a_write(server, operator, processes, postgres, url):
    create_package(operator, P)  # the registry has yet to read this commit, and will have to call metadata for it
    commits = operator.stub(HistoryServiceStub).Watch(WatchRequest())
    assert next(commits).revision == 1
    with (
        ThreadPoolExecutor(1) as pool,
        closing(Database(url)) as database,
        grpc.insecure_channel(server.addresses["metadata"]) as channel,
    ):
        health = statuses(channel)
        assert next(health) == "SERVING"
        with database.write() as tx:
            lock(tx, "ledger")
            saving = pool.submit(put, operator, "object", an_object("gadget"), P)
            eventually(lambda: postgres.admin(WAITING.format(url.rpartition("/")[2])))
            for process in processes:
                process.process.terminate()
            assert next(health) == "NOT_SERVING"
            with pytest.raises(TenonError, match="stopping"):
                next(commits)
            assert [process.process.poll() for process in processes] == [None] * len(processes)
        ok(saving.result())
        assert list(health) == []
    assert {process.process.wait(PATIENCE_SECONDS) for process in processes} == {0}


def test_one_process_turns_unhealthy_ends_its_streams_and_finishes_its_requests(tmp_path, postgres):
    url = postgres.create_database()
    settings = {"OS_DATABASE_URL": url, "OS_PLATFORM_OWNER_EMAIL": OPERATOR, "OS_PLATFORM_OWNER_PASSWORD": PASSWORD}
    with Deployment(tmp_path, **settings | DEFAULT_WORKERS) as deployment:
        stop_during_a_write(deployment, deployment.sign_in(), [deployment.processes["all"]], postgres, url)


def test_so_do_the_gateway_and_the_only_replica_of_metadata(tmp_path, program):
    with Compose(tmp_path, program) as compose:
        password = compose.secrets_of("metadata")["environment-password"]
        url = compose.settings("metadata")["OS_DATABASE_URL"].replace("@", f":{password}@")
        processes = [*compose.replicas["gateway"], *compose.replicas["metadata"]]
        stop_during_a_write(compose, compose.sign_in_as_operator(), processes, compose.postgres, url)


def test_a_health_watch_follows_the_database(start_stack, postgres):
    stack = start_stack(database_url=postgres.create_database())
    with grpc.insecure_channel(stack.grpc_address) as channel:
        assert next(statuses(channel, "nothing")) == "SERVICE_UNKNOWN"
        health = statuses(channel, "tenon.metadata.v1.ItemService")
        assert next(health) == "SERVING"
        with postgres.frozen():
            assert next(health) == "NOT_SERVING"
        assert next(health) == "SERVING"
