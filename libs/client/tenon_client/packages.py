"""The environment's packages, and what it keeps of removed fields and objects."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

import grpc

from tenon.marketplace.v1.installer_pb2 import InstallRequest, ListInstallsRequest, UninstallRequest
from tenon.marketplace.v1.installer_pb2_grpc import InstallerServiceStub
from tenon.metadata.v1 import packages_pb2 as pb
from tenon.metadata.v1.packages_pb2_grpc import PackageServiceStub
from tenon.metadata.v1.upkeep_pb2 import ListRetiredRequest, PurgeRequest, RetiredIds
from tenon.metadata.v1.upkeep_pb2_grpc import UpkeepServiceStub
from tenon_client.answers import Answer, plain, read, read_all
from tenon_client.documents import to_json
from tenon_client.writes import Options, Receipt, write, write_options
from tenon_model.jsontext import Document


class Package(Answer, frozen=True):
    """A package of the environment."""

    manifest: Document
    enabled: bool
    managed: bool
    """It was installed, rather than authored here."""
    updated_at: datetime


class Retired(Answer, frozen=True):
    """The kept values of a removed field or object."""

    id: str
    object: str
    field: str | None
    package_id: str | None
    revision: int
    rows: int


class Packages:
    """The calls on the environment's packages."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._stub, self._installer = PackageServiceStub(channel), InstallerServiceStub(channel)
        self._upkeep = UpkeepServiceStub(channel)

    def all(self) -> list[Package]:
        return read_all(Package, self._stub.ListPackages(pb.ListPackagesRequest()).packages)

    def installed(self) -> dict[str, str]:
        """The managed packages' versions, by id. Anyone who is signed in may ask."""
        return {each.package_id: each.version for each in self._installer.ListInstalls(ListInstallsRequest()).items}

    def get(self, package_id: str) -> Package:
        return read(Package, self._stub.GetPackage(pb.GetPackageRequest(package_id=package_id)))

    def export(self, package_id: str) -> Document:
        """As an artifact, without overlays and without secrets."""
        artifact: Document = plain(self._stub.ExportPackage(pb.ExportPackageRequest(package_id=package_id)).artifact)
        return artifact

    def apply(self, package_id: str, artifact: Document, options: Options | None = None) -> Receipt:
        """Makes an authored package hold exactly what the artifact holds, in one commit."""
        request = pb.ApplyPackageRequest(
            package_id=package_id, artifact=to_json(artifact), options=write_options(options)
        )
        return write(self._stub.ApplyPackage, request, options)

    def install(
        self,
        source: Document | str,
        options: Options | None = None,
        *,
        version: str = "",
        sample_data: bool | None = None,
        confirm_global_uniques: bool = False,
        disable_hooks: Sequence[str] = (),
        if_versions: Mapping[str, str] | None = None,
    ) -> Receipt:
        """Installs or upgrades an artifact, or the catalog's package of that id, with its dependencies.

        With `if_versions`, by package id, no other release is taken from the catalog.
        """
        request = InstallRequest(
            package_id=source if isinstance(source, str) else "",
            manifest=None if isinstance(source, str) else to_json(source),
            version_id=version,
            if_versions=if_versions,
            sample_data=sample_data,
            confirm_global_uniques=to_json(confirm_global_uniques),
            disable_hooks=disable_hooks,
            options=write_options(options),
        )
        return write(self._installer.Install, request, options)

    def uninstall(self, package_id: str, options: Options | None = None, *, drop_storage: bool = False) -> Receipt:
        """Removes a managed package. Its rows are kept, and return with it, unless `drop_storage`."""
        request = UninstallRequest(package_id=package_id, drop_storage=drop_storage, options=write_options(options))
        return write(self._installer.Uninstall, request, options)

    def delete(self, package_id: str, options: Options | None = None, *, drop_storage: bool = False) -> Receipt:
        """As `uninstall`, for an authored package."""
        request = pb.DeletePackageRequest(
            package_id=package_id, drop_storage=drop_storage, options=write_options(options)
        )
        return write(self._stub.DeletePackage, request, options)

    def enable(self, package_id: str, options: Options | None = None) -> Receipt:
        request = pb.EnablePackageRequest(package_id=package_id, options=write_options(options))
        return write(self._stub.EnablePackage, request, options)

    def disable(self, package_id: str, options: Options | None = None) -> Receipt:
        request = pb.DisablePackageRequest(package_id=package_id, options=write_options(options))
        return write(self._stub.DisablePackage, request, options)

    def retired(self) -> list[Retired]:
        return read_all(Retired, self._upkeep.ListRetired(ListRetiredRequest()).retired)

    def purge(self, ids: Iterable[str], options: Options | None = None) -> Receipt:
        """Destroys these retired columns and tables. It cannot be undone."""
        request = PurgeRequest(only=RetiredIds(ids=ids), options=write_options(options))
        return write(self._upkeep.Purge, request, options)
