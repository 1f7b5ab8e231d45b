"""InstallerService."""

from typing import Any

import msgspec
from google.protobuf.message import Message

from tenon.marketplace.v1 import installer_pb2 as pb
from tenon.metadata.v1 import installs_pb2
from tenon.metadata.v1.installs_pb2_grpc import InstallServiceStub
from tenon_marketplace.catalog import Catalog
from tenon_marketplace.installing import install
from tenon_model import limits
from tenon_rpc.call import Call


class _Named(msgspec.Struct):
    """As much of an artifact as says which package it is, whether it is nested or flat."""

    id: str | None = None
    manifest: "_Named | None" = None


def about(request: Message) -> dict[str, Any]:
    """The package that a request is about."""
    package_id = getattr(request, "package_id", "")
    if isinstance(request, pb.InstallRequest) and request.HasField("manifest"):
        try:
            named = msgspec.json.decode(request.manifest.text, type=_Named)
            package_id = (named.manifest or named).id or ""
        except (msgspec.DecodeError, RecursionError):
            package_id = ""
    return {"manifestId": package_id[: limits.KEY_LENGTH] or None}


class InstallerServicer:
    """The handlers of InstallerService."""

    def __init__(self, catalog: Catalog, metadata: InstallServiceStub) -> None:
        self._catalog, self._metadata = catalog, metadata

    def install(self, request: pb.InstallRequest, call: Call) -> pb.InstallResponse:
        done = install(self._catalog, self._metadata, request, call)
        main = done.main
        return pb.InstallResponse(
            manifest_id=main.package_id,
            version=main.version,
            version_id=main.version,
            installed_at=main.installed_at,
            hot_loaded=True,
            upgraded_from=main.previous_version or None,
            seeded=done.seeded,
            translations_loaded=sum(
                change.type == "translation" and change.action in ("create", "update")
                for change in done.receipt.plan.changes
            ),
            packages=done.packages,
            receipt=done.receipt,
        )

    def list_installs(self, request: pb.ListInstallsRequest, call: Call) -> pb.ListInstallsResponse:
        installed = self._metadata.ListInstalled(installs_pb2.ListInstalledRequest(), metadata=call.forwarded)
        items = [
            pb.Installation(
                package_id=each.package_id,
                version_id=each.version,
                manifest_id=each.package_id,
                version=each.version,
                installed_at=each.installed_at,
                with_sample_data=each.sample_data,
                enabled=each.enabled,
                installed_by=each.installed_by,
            )
            for each in installed.packages
            if each.managed
        ]
        return pb.ListInstallsResponse(items=items, total=len(items))

    def uninstall(self, request: pb.UninstallRequest, call: Call) -> pb.UninstallResponse:
        removing = installs_pb2.UninstallPackageRequest(
            package_id=request.package_id, drop_storage=request.drop_storage, options=request.options
        )
        receipt = self._metadata.UninstallPackage(removing, metadata=call.delegated)
        note = "Its records go with it." if request.drop_storage else "Its records are kept, and return with it."
        return pb.UninstallResponse(manifest_id=request.package_id, note=note, receipt=receipt)

    def reseed_sample_data(self, request: pb.ReseedSampleDataRequest, call: Call) -> installs_pb2.ReseedResponse:
        reseeding = installs_pb2.ReseedRequest(package_id=request.package_id, options=request.options)
        return self._metadata.Reseed(reseeding, metadata=call.delegated)
