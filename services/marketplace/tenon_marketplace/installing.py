"""Chooses the releases for an install, and has the metadata service land them as one commit."""

from tenon.api.v1.json_pb2 import Json
from tenon.marketplace.v1.installer_pb2 import InstallRequest
from tenon.metadata.v1 import installs_pb2 as pb
from tenon.metadata.v1.installs_pb2_grpc import InstallServiceStub
from tenon.metadata.v1.writes_pb2 import Advisory
from tenon_marketplace.catalog import Catalog
from tenon_marketplace.planning import LATEST, InstallPlan, Planner
from tenon_marketplace.resolving.choices import Candidate
from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError
from tenon_model.jsontext import Document
from tenon_model.packages.artifacts import main_package, read_artifact, read_manifests
from tenon_rpc.call import Call

_ATTEMPTS = 10


def install(
    catalog: Catalog, metadata: InstallServiceStub, request: InstallRequest, call: Call
) -> pb.InstallArtifactsResponse:
    main, manifests = _wanted(request)
    attempts = 1 if request.options.HasField("if_revision") else _ATTEMPTS
    while True:
        listed = metadata.ListInstalled(pb.ListInstalledRequest(), metadata=call.forwarded).packages
        planner = Planner(catalog, map(_candidate, listed))
        try:
            if manifests:
                plan = planner.for_artifact(manifests)
            else:
                plan = planner.for_release(main, request.version_id.strip() or LATEST)
            _require_planned(plan, request)
        except TenonError as refusal:
            return _first_answer(metadata, request, call, refusal)
        try:
            return metadata.InstallArtifacts(_metadata_request(catalog, plan, request, main), metadata=call.delegated)
        except TenonError as error:
            attempts -= 1  # one of the packages that the plan rests on may have changed since it was listed
            if error.reason is not Reason.METADATA_CONFLICT or not attempts:
                raise


def _first_answer(
    metadata: InstallServiceStub, request: InstallRequest, call: Call, refusal: TenonError
) -> pb.InstallArtifactsResponse:
    """A repeated install gets its first answer even if it could not be planned again, as after a yank."""
    if call.request_id is None or request.options.dry_run:
        raise refusal
    try:
        return metadata.InstallArtifacts(pb.InstallArtifactsRequest(only_if_repeated=True), metadata=call.delegated)
    except TenonError as error:
        raise refusal if error.reason is Reason.RESOURCE_NOT_FOUND else error from None


def _require_planned(plan: InstallPlan, request: InstallRequest) -> None:
    for each in plan.releases if request.if_versions else ():
        if request.if_versions.get(each.package_id) != each.version:
            message = f"The catalog now leads to {each.package_id} {each.version}, which was not planned. Plan again."
            raise TenonError(Reason.METADATA_CONFLICT, message, packageId=each.package_id, version=each.version)


def _wanted(request: InstallRequest) -> tuple[str, list[Document]]:
    """The id of the package that is asked for and, if it came in an artifact, that artifact's manifests."""
    inline = request.HasField("manifest")
    if inline == bool(request.package_id) or (inline and request.version_id):
        message = 'Send either an artifact, as {"manifest": ARTIFACT}, or a release, as {"packageId", "versionId"}.'
        raise TenonError(Reason.PLUGIN_MANIFEST_INVALID, message)
    if not inline:
        return request.package_id, []
    artifact = jsontext.parse_document(request.manifest.text, "The artifact")
    try:
        manifests = read_manifests(artifact)
    except TenonError:
        read_artifact(artifact)  # lists the items' problems too
        raise
    return main_package(artifact, [manifest["id"] for manifest in manifests]), manifests


def _candidate(package: pb.Installed) -> Candidate:
    dependencies = dict(sorted(package.dependencies.items()))
    return Candidate(package.package_id, package.version, dependencies, installed=True, authored=not package.managed)


def _metadata_request(
    catalog: Catalog, plan: InstallPlan, request: InstallRequest, main: str
) -> pb.InstallArtifactsRequest:
    held_back = (
        [Advisory(type="package", name=main, message=plan.held_back, code="held_back")] if plan.held_back else []
    )
    artifacts = [Json(text=catalog.artifact(each.package_id, each.version)) for each in plan.releases]
    stays = request.package_id and all(each.package_id != request.package_id for each in plan.releases)
    return pb.InstallArtifactsRequest(
        artifacts=[*artifacts, request.manifest] if request.HasField("manifest") else artifacts,
        sample_data=request.sample_data if request.HasField("sample_data") else None,
        options=request.options,
        confirm_global_uniques=request.confirm_global_uniques,
        disable_hooks=request.disable_hooks,
        siblings=[pb.Siblings(package_ids=group) for group in plan.siblings],
        assuming=plan.assuming,
        staying=[request.package_id] if stays and request.HasField("sample_data") else [],
        main_package_id=main,
        advisories=held_back,
    )
