"""Assembles the marketplace."""

import grpc

from tenon.api.v1.json_pb2 import Json
from tenon.metadata.v1.installs_pb2 import SealArtifactRequest
from tenon.metadata.v1.installs_pb2_grpc import InstallServiceStub
from tenon.metadata.v1.packages_pb2_grpc import PackageServiceStub
from tenon_marketplace.catalog import Catalog
from tenon_marketplace.servicers.catalog import CatalogServicer
from tenon_marketplace.servicers.installer import InstallerServicer, about
from tenon_rpc.host import Service
from tenon_rpc.workers import Workers
from tenon_store.database import Database


def build(database: Database, channel: grpc.Channel, workers: Workers) -> Service:
    installs = InstallServiceStub(channel)

    def seal(artifact: str) -> str:
        return str(installs.SealArtifact(SealArtifactRequest(artifact=Json(text=artifact))).artifact.text)

    catalog = Catalog(database, seal)
    servicers = {
        "CatalogService": CatalogServicer(catalog, installs, PackageServiceStub(channel)),
        "InstallerService": InstallerServicer(catalog, installs),
    }
    start = catalog.seal_stored if workers.is_first else lambda: None
    return Service("marketplace", servicers, start=start, check=catalog.check, refusal_details=about)
