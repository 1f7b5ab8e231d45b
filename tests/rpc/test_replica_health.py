from contextlib import closing

import grpc
import pytest

from tenon.identity.v1.resolver_pb2 import ResolveRequest
from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon.identity.v1.sessions_pb2 import SignInRequest
from tenon.identity.v1.sessions_pb2_grpc import SessionServiceStub
from tenon.metadata.v1.ledger_pb2 import SnapshotRequest
from tenon.metadata.v1.ledger_pb2_grpc import LedgerServiceStub
from tenon_model.errors import TenonError
from tenon_rpc import replicas
from tenon_rpc.call_streams import sending
from tenon_rpc.channel import Channel
from tenon_rpc.host import Host
from tests.support.processes import eventually
from tests.support.stack import OPERATOR, PASSWORD


def test_peers_avoid_a_replica_that_has_lost_its_database_until_every_one_has(postgres, start_stack):
    urls = [postgres.create_database() for _ in range(2)]
    addresses = ",".join(start_stack(database_url=url).grpc_address for url in urls)

    def allow(url, allowed):
        name = url.rpartition("/")[2]
        postgres.admin(f"ALTER DATABASE {name} ALLOW_CONNECTIONS {allowed}")
        postgres.admin(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'")

    with closing(Channel(Host(), {"identity": addresses})) as peer:

        def sign_in():
            return SessionServiceStub(peer).SignIn(SignInRequest(email=OPERATOR, password=PASSWORD)).user.id

        def who_answers():
            """Each replica has an operator of its own."""
            try:
                return {sign_in() for _ in range(6)}
            except TenonError:
                return set()

        eventually(lambda: len(who_answers()) == 2, 20)
        allow(urls[0], False)
        eventually(lambda: len(who_answers()) == 1, 20)

        allow(urls[1], False)
        with pytest.raises(TenonError, match="database"):
            sign_in()
        for url in urls:
            allow(url, True)
        assert sign_in()  # at once, with no wait for a health check
        eventually(lambda: len(who_answers()) == 2, 20)


@pytest.mark.parametrize("carried", [False, True], ids=["alone", "on a call stream"])
def test_a_call_to_a_replica_that_has_just_stopped_being_ready_goes_through(start_stack, monkeypatch, carried):
    stack = start_stack(OS_SERVICE_TOKEN=(token := "t" * 32))
    monkeypatch.setattr(stack.node.host, "healthy", lambda _name: False)
    monkeypatch.setattr(replicas, "connectivity", lambda *_, **__: grpc.ChannelConnectivity.READY)
    monkeypatch.setattr(sending, "_BUSY_SECONDS", 600 if carried else 0)
    with closing(Channel(Host(), dict.fromkeys(("identity", "metadata"), stack.grpc_address), token)) as peer:
        for _ in range(2):
            assert ResolverServiceStub(peer).Resolve(ResolveRequest(credential=stack.operator.token)).email == OPERATOR
        assert next(LedgerServiceStub(peer).Snapshot(SnapshotRequest())).position.epoch
