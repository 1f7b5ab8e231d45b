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
from tenon_store.database import Database


def build(database: Database, channel: grpc.Channel) -> Service:
    installs = InstallServiceStub(channel)

    def seal(artifact: str) -> str:
        return str(installs.SealArtifact(SealArtifactRequest(artifact=Json(text=artifact))).artifact.text)

    catalog = Catalog(database, seal)
    servicers = {
        "CatalogService": CatalogServicer(catalog, installs, PackageServiceStub(channel)),
        "InstallerService": InstallerServicer(catalog, installs),
    }
    return Service("marketplace", servicers, start=catalog.seal_stored, check=catalog.check, refusal_details=about)
