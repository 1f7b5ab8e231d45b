"""Assembles the marketplace."""

import grpc

from tenon.metadata.v1.installs_pb2_grpc import InstallServiceStub
from tenon.metadata.v1.packages_pb2_grpc import PackageServiceStub
from tenon_marketplace.catalog import Catalog
from tenon_marketplace.servicers.catalog import CatalogServicer
from tenon_marketplace.servicers.installer import InstallerServicer, about
from tenon_rpc.host import Service
from tenon_store.database import Database


def build(database: Database, channel: grpc.Channel) -> Service:
    catalog, installs = Catalog(database), InstallServiceStub(channel)
    servicers = {
        "CatalogService": CatalogServicer(catalog, installs, PackageServiceStub(channel)),
        "InstallerService": InstallerServicer(catalog, installs),
    }
    return Service("marketplace", servicers, check=catalog.check, refusal_details=about)
