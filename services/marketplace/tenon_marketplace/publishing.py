"""Judges an artifact, and releases its packages."""

import msgspec

from tenon.api.v1.json_pb2 import Json
from tenon.metadata.v1.installs_pb2 import RehearseInstallRequest, Siblings
from tenon.metadata.v1.installs_pb2_grpc import InstallServiceStub
from tenon.metadata.v1.writes_pb2 import Advisory, Receipt
from tenon_marketplace.catalog import Catalog, same_release
from tenon_marketplace.planning import Planner
from tenon_marketplace.releases import Release, Submission, submissions
from tenon_model import jsontext, limits
from tenon_model.errors import Reason, TenonError
from tenon_model.packages.artifacts import main_package, read_artifact
from tenon_model.packages.bundles import Bundle
from tenon_model.packages.not_run import NotRun, not_run
from tenon_rpc.call import Call


class Publication(msgspec.Struct, frozen=True):
    """The releases that one artifact became."""

    main: Release
    releases: list[Release]
    new: list[Release]
    advisories: list[Advisory]
    not_run: list[NotRun]


def publish(catalog: Catalog, metadata: InstallServiceStub, text: str, call: Call, *, dry_run: bool) -> Publication:
    artifact = jsontext.parse_document(text, "The artifact")
    bundles = read_artifact(artifact)
    submitted = submissions(bundles, call.caller.user_id)
    known = [same_release(catalog.releases_of(each.release.package_id), each.release) for each in submitted]
    # A repeat is a no-op, whatever has become of its dependencies since.
    advisories = [] if all(known) else _rehearse(catalog, metadata, bundles, submitted, call)
    outcomes = catalog.add(submitted, dry_run=dry_run)
    releases = {release.package_id: release for release, _ in outcomes}
    return Publication(
        main=releases[main_package(artifact, list(releases))],
        releases=list(releases.values()),
        new=[release for release, is_new in outcomes if is_new],
        advisories=advisories[: limits.LISTED_ISSUES],
        not_run=list(dict.fromkeys(entry for bundle in bundles for entry in not_run(bundle))),
    )


def _rehearse(
    catalog: Catalog, metadata: InstallServiceStub, bundles: list[Bundle], submitted: list[Submission], call: Call
) -> list[Advisory]:
    """Refuses what could not be installed. Returns the advisories about the submitted packages."""
    plan, lacking = Planner(catalog).for_rehearsal([bundle.manifest for bundle in bundles])
    dependencies = [catalog.artifact(each.package_id, each.version) for each in plan.releases]
    request = RehearseInstallRequest(
        artifacts=[Json(text=text) for text in (*dependencies, *(each.artifact for each in submitted))],
        siblings=[
            Siblings(package_ids=group) for group in (*plan.siblings, [bundle.manifest["id"] for bundle in bundles])
        ],
    )
    absent = [
        Advisory(
            type="package",
            name=by.package_id,
            path=f"dependencies.{needed}",
            message=f"The catalog offers no release of {needed} in {wanted}. Publish one.",
            code="dependency_not_released",
        )
        for needed, wanted, by in lacking
        if by
    ]
    try:
        receipt: Receipt = metadata.RehearseInstall(request, metadata=call.forwarded)
    except TenonError as error:
        if not absent or error.reason is not Reason.INVALID_METADATA:
            raise
        raise TenonError(error.reason, f"{error.message}. {absent[0].message}", **error.details) from None
    own = {(item.type, item.name) for bundle in bundles for item in bundle.items}
    own |= {("package", bundle.manifest["id"]) for bundle in bundles}
    return [*absent, *(each for each in receipt.advisories if (each.type, each.name) in own)]
