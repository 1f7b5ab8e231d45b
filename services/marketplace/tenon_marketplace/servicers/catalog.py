"""CatalogService."""

from msgspec.structs import asdict

from tenon.marketplace.v1 import catalog_pb2 as pb
from tenon.metadata.v1.installs_pb2_grpc import InstallServiceStub
from tenon.metadata.v1.packages_pb2 import ExportForReleaseRequest
from tenon.metadata.v1.packages_pb2_grpc import PackageServiceStub
from tenon.metadata.v1.writes_pb2 import NotRun
from tenon_marketplace.catalog import Catalog, unlisted
from tenon_marketplace.publishing import publish
from tenon_marketplace.releases import Release
from tenon_model import limits
from tenon_model.admission import memory
from tenon_model.errors import Reason, TenonError
from tenon_rpc.call import Call
from tenon_rpc.messages import to_timestamp


class CatalogServicer:
    """The handlers of CatalogService."""

    def __init__(self, catalog: Catalog, installs: InstallServiceStub, packages: PackageServiceStub) -> None:
        self._catalog, self._installs, self._packages = catalog, installs, packages

    def publish_artifact(self, request: pb.PublishArtifactRequest, call: Call) -> pb.PublishResponse:
        if not request.HasField("artifact"):
            raise TenonError(Reason.PLUGIN_MANIFEST_INVALID, 'Send the artifact as {"artifact": ARTIFACT}.')
        return self._publish(request.artifact.text, call, request.dry_run)

    def publish_package(self, request: pb.PublishPackageRequest, call: Call) -> pb.PublishResponse:
        wanted = ExportForReleaseRequest(package_id=request.package_id)
        exported = self._packages.ExportForRelease(wanted, metadata=call.forwarded)
        return self._publish(exported.artifact.text, call, request.dry_run)

    @memory.metered
    def search_catalog(self, request: pb.SearchCatalogRequest, call: Call) -> pb.SearchCatalogResponse:
        size = request.top if request.HasField("top") else limits.PAGE_SIZE
        page, total = self._catalog.search(request.q, size, request.skip)
        return pb.SearchCatalogResponse(packages=map(_listing, page), total=total, has_more=request.skip + size < total)

    @memory.metered
    def get_listing(self, request: pb.GetListingRequest, call: Call) -> pb.GetListingResponse:
        if not (known := self._catalog.listed_releases(request.package_id)):
            raise unlisted(request.package_id)
        by_whom = call.holds_any(["manage_metadata"])
        return pb.GetListingResponse(
            listing=_listing(next((each for each in known if not each.yanked), known[0])),
            releases=[_release(each, by_whom=by_whom) for each in known],
        )

    def yank_release(self, request: pb.YankReleaseRequest, call: Call) -> pb.YankReleaseResponse:
        yanked = self._catalog.yank(request.package_id, request.version, call.caller.user_id, dry_run=request.dry_run)
        return pb.YankReleaseResponse(release=_release(yanked), dry_run=request.dry_run)

    def _publish(self, text: str, call: Call, dry_run: bool) -> pb.PublishResponse:
        done = publish(self._catalog, self._installs, text, call, dry_run=dry_run)
        return pb.PublishResponse(
            success=True,
            release=_release(done.main),
            releases=map(_release, done.releases),
            created=bool(done.new),
            items_published=sum(each.facts.item_count for each in done.new),
            advisories=done.advisories,
            not_run=[NotRun(**asdict(each)) for each in done.not_run],
            dry_run=dry_run,
        )


def _listing(release: Release) -> pb.Listing:
    return pb.Listing(
        package_id=release.package_id,
        name=release.facts.name,
        description=release.facts.description,
        latest_version=None if release.yanked else release.version,
    )


def _release(release: Release, *, by_whom: bool = True) -> pb.Release:
    return pb.Release(
        package_id=release.package_id,
        version=release.version,
        checksum=release.checksum,
        dependencies=release.facts.dependencies,
        siblings=release.facts.siblings,
        item_count=release.facts.item_count,
        omitted_secrets=[pb.OmittedSecret(**secret) for secret in release.facts.omitted_secrets],
        published_at=to_timestamp(release.published_at),
        published_by=release.published_by if by_whom else "",
        yanked=release.yanked,
    )
