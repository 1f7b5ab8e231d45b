"""Assembles the marketplace."""

import grpc

from tenon.metadata.v1.installs_pb2_grpc import InstallServiceStub
from tenon_marketplace.installer import InstallerServicer, about
from tenon_rpc.host import Service


def build(channel: grpc.Channel) -> Service:
    servicers = {"InstallerService": InstallerServicer(InstallServiceStub(channel))}
    return Service("marketplace", servicers, refusal_details=about)
