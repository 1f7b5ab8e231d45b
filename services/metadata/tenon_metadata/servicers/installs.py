"""InstallService."""

from collections.abc import Iterable

from tenon.api.v1.json_pb2 import Json
from tenon.metadata.v1 import installs_pb2 as pb
from tenon.metadata.v1.writes_pb2 import Receipt, WriteOptions
from tenon_metadata.commands import bundles, global_uniques, hooks
from tenon_metadata.environment import Environment
from tenon_metadata.ledger.entries import Entry
from tenon_metadata.seeds.rows import SeedReport
from tenon_metadata.writing.edit import Author, Edit
from tenon_metadata.writing.outcome import Outcome
from tenon_metadata.writing.path import WriteResult
from tenon_metadata.writing.scratch import scratch_path
from tenon_model import jsontext
from tenon_model.admission import memory
from tenon_model.errors import Reason, TenonError
from tenon_model.keys import package_key
from tenon_model.packages.artifacts import read_artifact
from tenon_model.packages.bundles import Bundle
from tenon_model.structs import replace
from tenon_model.tenancy import DEFAULT_ORGANIZATION_ID, Posture
from tenon_rpc.call import Call
from tenon_rpc.messages import to_json, to_timestamp
from tenon_store.cipher import Cipher
from tenon_store.sealed_artifacts import seal, unseal


class InstallServicer:
    """The handlers of InstallService."""

    def __init__(self, environment: Environment, cipher: Cipher) -> None:
        self._environment, self._cipher = environment, cipher

    def install_artifacts(self, request: pb.InstallArtifactsRequest, call: Call) -> pb.InstallArtifactsResponse:
        artifacts = _read(request.artifacts, self._cipher)
        sample_data = request.sample_data if request.HasField("sample_data") else None
        siblings = [group.package_ids for group in request.siblings]
        confirmed = global_uniques.confirmation(request.confirm_global_uniques.text)

        def install(edit: Edit) -> Outcome[dict[str, str | None]]:
            if request.only_if_repeated:
                raise TenonError(Reason.RESOURCE_NOT_FOUND, "No install is stored under this request id.")
            bundles.require_versions(edit, request.assuming)
            artifacts.extend([bundles.export_bundle(edit.ledger, package_id)] for package_id in request.staying)
            hooks.require_known([bundle for each in artifacts for bundle in each], request.disable_hooks)
            outcome = bundles.install(
                edit, artifacts, sample_data=sample_data, siblings=siblings, disabled_hooks=request.disable_hooks
            )
            if call.posture is Posture.ISOLATED:
                outcome = replace(outcome, refusal=global_uniques.unconfirmed_refusal(edit, confirmed))
            if request.main_package_id and not edit.after(package_key(request.main_package_id)):
                raise TenonError(Reason.METADATA_CONFLICT, "The package that was asked for is not there. Plan again.")
            return outcome

        def answer(written: WriteResult[dict[str, str | None]]) -> pb.InstallArtifactsResponse:
            def installed(package_id: str) -> pb.Installed:
                return _installed(written.entry(package_key(package_id)), written.result.get(package_id), by_whom=True)

            packages, report = list(map(installed, written.result)), written.seeded
            if report and (Author.of(call).organization_id or report.inserted or report.updated):
                seeded = _seeded(report)
            else:
                reason = "no-organization" if report else _why_unseeded(artifacts, packages)
                seeded = pb.Seeded(mode="skipped", reason=reason)
            written.receipt.advisories.extend(request.advisories)
            main = installed(request.main_package_id) if request.main_package_id else None
            return pb.InstallArtifactsResponse(packages=packages, seeded=seeded, receipt=written.receipt, main=main)

        return self._environment.write(call, "install", request.options, install, answer)

    def rehearse_install(self, request: pb.RehearseInstallRequest, call: Call) -> Receipt:
        artifacts = _read(request.artifacts, self._cipher)
        siblings = [group.package_ids for group in request.siblings]
        with scratch_path(self._environment.registry, self._cipher) as path:
            return path.write(
                Author(call.caller.user_id, DEFAULT_ORGANIZATION_ID, call.posture),
                "install",
                WriteOptions(dry_run=True),
                lambda edit: bundles.rehearse(edit, artifacts, siblings),
            ).receipt

    def uninstall_package(self, request: pb.UninstallPackageRequest, call: Call) -> Receipt:
        return self._environment.write(
            call,
            "uninstall",
            request.options,
            lambda edit: bundles.uninstall(edit, request.package_id, drop_storage=request.drop_storage),
            lambda written: written.receipt,
        )

    def reseed(self, request: pb.ReseedRequest, call: Call) -> pb.ReseedResponse:
        def answer(written: WriteResult[object]) -> pb.ReseedResponse:
            assert written.seeded is not None
            return pb.ReseedResponse(seeded=_seeded(written.seeded), receipt=written.receipt)

        return self._environment.write(
            call, "reseed", request.options, lambda edit: bundles.reseed(edit, request.package_id), answer
        )

    def seal_artifact(self, request: pb.SealArtifactRequest, call: Call) -> pb.SealArtifactResponse:
        artifact = jsontext.parse_document(request.artifact.text, "The artifact")
        return pb.SealArtifactResponse(artifact=to_json(seal(artifact, self._cipher)))

    @memory.metered
    def list_installed(self, request: pb.ListInstalledRequest, call: Call) -> pb.ListInstalledResponse:
        by_whom = call.holds_any(["manage_metadata"])
        with self._environment.ledger() as ledger:
            packages = [_installed(entry, None, by_whom=by_whom) for entry in ledger.listed_packages()]
            return pb.ListInstalledResponse(packages=packages)


def _read(artifacts: Iterable[Json], cipher: Cipher) -> list[list[Bundle]]:
    documents = (jsontext.parse_document(artifact.text, "The artifact") for artifact in artifacts)
    return [read_artifact(unseal(document, cipher)) for document in documents]


def _why_unseeded(artifacts: list[list[Bundle]], packages: list[pb.Installed]) -> str:
    with_seeds = {
        bundle.manifest["id"]
        for each in artifacts
        for bundle in each
        if any(item.type == "seed" for item in bundle.items)
    }
    if packages and not with_seeds:
        return "no-datasets"
    declined = any(each.package_id in with_seeds and not each.sample_data for each in packages)
    return "not-requested" if declined else "unchanged"


def _installed(entry: Entry, previous_version: str | None, *, by_whom: bool) -> pb.Installed:
    record = entry.record()
    return pb.Installed(
        package_id=record.id,
        version=record.version,
        previous_version=None if previous_version == record.version else previous_version,
        managed=record.managed,
        enabled=not entry.disabled,
        sample_data=record.sample_data,
        installed_at=to_timestamp(entry.created_at),
        installed_by=entry.created_by if by_whom else "",
        dependencies=record.dependencies,
    )


def _seeded(report: SeedReport) -> pb.Seeded:
    return pb.Seeded(mode="inline", inserted=report.inserted, updated=report.updated, skipped=report.skipped)
