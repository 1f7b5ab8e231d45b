"""The releases that can be installed by id."""

from collections.abc import Iterator
from datetime import datetime

import grpc

from tenon.marketplace.v1 import catalog_pb2 as pb
from tenon.marketplace.v1.catalog_pb2_grpc import CatalogServiceStub
from tenon_client.answers import Answer, paged, read, read_all
from tenon_client.documents import to_json
from tenon_client.writes import Remark
from tenon_model.jsontext import Document


class Listing(Answer, frozen=True):
    """A package in the catalog."""

    package_id: str
    name: str
    description: str
    latest_version: str | None


class Release(Answer, frozen=True):
    """One published version of a package."""

    package_id: str
    version: str
    dependencies: dict[str, str]
    item_count: int
    omitted_secrets: list[dict[str, str]]
    published_at: datetime | None
    yanked: bool


class Publication(Answer, frozen=True):
    """The result of publishing an artifact."""

    releases: list[Release]
    created: bool
    """False if the catalog already had them all."""
    advisories: list[Remark]
    dry_run: bool


class Catalog:
    """The calls on the catalog of releases."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._stub = CatalogServiceStub(channel)

    def search(self, words: str = "") -> Iterator[Listing]:
        def fetch(skip: int) -> tuple[list[Listing], bool]:
            page = self._stub.SearchCatalog(pb.SearchCatalogRequest(q=words, skip=skip))
            return read_all(Listing, page.packages), page.has_more

        return paged(fetch)

    def releases(self, package_id: str) -> list[Release]:
        """Newest first, yanked ones too."""
        return read_all(Release, self._stub.GetListing(pb.GetListingRequest(package_id=package_id)).releases)

    def publish(self, source: Document | str, *, dry_run: bool = False) -> Publication:
        """Releases an artifact, or the live items of the authored package of that id."""
        if isinstance(source, str):
            return read(
                Publication, self._stub.PublishPackage(pb.PublishPackageRequest(package_id=source, dry_run=dry_run))
            )
        request = pb.PublishArtifactRequest(artifact=to_json(source), dry_run=dry_run)
        return read(Publication, self._stub.PublishArtifact(request))

    def yank(self, package_id: str, version: str) -> Release:
        """No install chooses the release again, and its version stays taken."""
        return read(
            Release, self._stub.YankRelease(pb.YankReleaseRequest(package_id=package_id, version=version)).release
        )
