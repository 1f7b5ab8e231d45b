"""Assembles the registry."""

import grpc

from tenon.metadata.v1.ledger_pb2 import Position
from tenon.metadata.v1.ledger_pb2_grpc import LedgerServiceStub
from tenon_registry.follower import Follower
from tenon_registry.servicer import RegistryServicer
from tenon_rpc.host import Service


def build(channel: grpc.Channel) -> Service:
    follower = Follower(LedgerServiceStub(channel))

    def reach_the_head() -> None:
        follower.catch_up(Position())

    return Service(
        "registry",
        {"RegistryService": RegistryServicer(follower)},
        start=reach_the_head,
        check=reach_the_head,
        gauges={"tenon.registry.lag": follower.lag},
    )
