from contextlib import closing

import pytest

from tenon.identity.v1.sessions_pb2 import SignInRequest
from tenon.identity.v1.sessions_pb2_grpc import SessionServiceStub
from tenon_model.errors import TenonError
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
