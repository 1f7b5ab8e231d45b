"""PackageService: the RPCs on a package itself, on top of those on its contents."""

from collections.abc import Iterable
from typing import Any

from tenon.metadata.v1 import packages_pb2 as pb
from tenon.metadata.v1.writes_pb2 import Receipt, WriteOptions
from tenon_metadata.commands import bundles, packages
from tenon_metadata.commands.authoring import read_only
from tenon_metadata.ledger.contents import unmasked
from tenon_metadata.ledger.entries import Entry
from tenon_metadata.servicers.batches import PackageBatches
from tenon_metadata.servicers.parameters import choice
from tenon_metadata.writing.outcome import Command
from tenon_metadata.writing.path import WriteResult
from tenon_model import jsontext
from tenon_model.admission import memory
from tenon_model.errors import Reason, TenonError, quoted, refusal
from tenon_model.items.confidential import public_form
from tenon_model.keys import PACKAGE, Key
from tenon_model.packages.artifacts import read_artifact, write_artifact
from tenon_model.packages.manifests import read_manifest
from tenon_model.shapes import Shape, read
from tenon_model.structs import replace
from tenon_rpc.call import Call
from tenon_rpc.messages import to_json, to_timestamp


class _Creation(Shape, extra="forbid"):
    manifest: dict[str, Any]
    settings: dict[str, Any] | None = None
    overwrite: bool = False
    enable_on_install: bool | None = None


class PackageServicer(PackageBatches):
    """The handlers of PackageService."""

    @memory.metered
    def list_packages(self, request: pb.ListPackagesRequest, call: Call) -> pb.ListPackagesResponse:
        status = choice("status", request.status, "", "installed", "disabled")
        with self._environment.ledger() as ledger:
            entries = ledger.listed_packages()
        found = [
            _package(entry, whole=call.may_write_environment)
            for entry in entries
            if status in ("", _status(entry))
            and request.type in ("", entry.record().manifest["type"])
            and (not request.HasField("enabled") or request.enabled != entry.disabled)
        ]
        return pb.ListPackagesResponse(packages=found, total=len(found))

    def get_package(self, request: pb.GetPackageRequest, call: Call) -> pb.Package:
        with self._environment.ledger() as ledger:
            return _package(ledger.package(request.package_id), whole=call.may_write_environment)

    def export_package(self, request: pb.ExportPackageRequest, call: Call) -> pb.ExportPackageResponse:
        with self._environment.ledger() as ledger:
            bundle = bundles.export_bundle(ledger, request.package_id)
        parts = [
            (PACKAGE, bundle.manifest),
            (PACKAGE, bundle.extras),
            *((item.type, item.body) for item in bundle.items),
        ]
        if not call.may_write_environment and any(public_form(kind, part) is not part for kind, part in parts):
            message = (
                f"Package {request.package_id} holds seed rows, URLs, headers or scripts, which only those who may "
                "write the environment can read. Ask one of them to export it."
            )
            raise TenonError(Reason.PERMISSION_DENIED, message)
        return pb.ExportPackageResponse(artifact=to_json(write_artifact(bundle)))

    def export_for_release(self, request: pb.ExportForReleaseRequest, call: Call) -> pb.ExportPackageResponse:
        with self._environment.ledger() as ledger:
            if not ledger.package(request.package_id).record().writable:
                raise read_only(request.package_id)
            bundle = bundles.export_bundle(ledger, request.package_id)
            seeds = {
                ("seed", entry.key.name): unmasked(entry.key, entry.base, self._environment.path.cipher)
                for entry in ledger.items_of(request.package_id)
                if entry.key.type == "seed"
            }
        items = tuple(replace(item, body=seeds.get((item.type, item.name), item.body)) for item in bundle.items)
        return pb.ExportPackageResponse(artifact=to_json(write_artifact(replace(bundle, items=items))))

    def create_package(self, request: pb.CreatePackageRequest, call: Call) -> pb.Package:
        body = jsontext.parse_document(request.package.text, "The package")
        creation, findings = read(_Creation, body if "manifest" in body else {"manifest": body})
        if creation is None:
            raise refusal(Reason.VALIDATION_ERROR, "The package is not valid", findings.errors)
        manifest = read_manifest(creation.manifest, authored=True)
        return self._write(
            call,
            "create",
            request.options,
            lambda edit: packages.create_package(
                edit, manifest, creation.settings, overwrite=creation.overwrite, enabled=creation.enable_on_install
            ),
        )

    def apply_package(self, request: pb.ApplyPackageRequest, call: Call) -> pb.Package:
        found = read_artifact(jsontext.parse_document(request.artifact.text, "The artifact"))
        if [bundle.manifest["id"] for bundle in found] != [request.package_id]:
            raise TenonError(
                Reason.INVALID_REQUEST, f"The artifact must hold the one package {quoted(request.package_id)}."
            )
        return self._write(call, "apply", request.options, lambda edit: bundles.apply_bundle(edit, found[0]))

    def update_package(self, request: pb.UpdatePackageRequest, call: Call) -> pb.Package:
        patch = {
            field.name: value
            for field, value in request.ListFields()
            if field.name in ("name", "description", "version")
        }
        if request.HasField("dependencies"):
            patch["dependencies"] = jsontext.parse(request.dependencies.text, "`dependencies`")
        if not patch:
            raise TenonError(
                Reason.VALIDATION_ERROR, "Give at least one of name, description, version and dependencies."
            )
        return self._write(
            call, "update", request.options, lambda edit: packages.update_package(edit, request.package_id, patch)
        )

    def enable_package(self, request: pb.EnablePackageRequest, call: Call) -> pb.Package:
        return self._write(
            call,
            "enable",
            request.options,
            lambda edit: packages.switch_package(edit, request.package_id, enabled=True),
        )

    def disable_package(self, request: pb.DisablePackageRequest, call: Call) -> pb.Package:
        return self._write(
            call,
            "disable",
            request.options,
            lambda edit: packages.switch_package(edit, request.package_id, enabled=False),
        )

    def delete_package(self, request: pb.DeletePackageRequest, call: Call) -> pb.DeletePackageResponse:
        if request.keep_data and request.drop_storage:
            raise TenonError(Reason.INVALID_REQUEST, "`keepData` and `dropStorage` contradict each other. Give one.")
        return self._environment.write(
            call,
            "delete",
            request.options,
            lambda edit: packages.delete_package(edit, request.package_id, drop_storage=request.drop_storage),
            _deleted,
        )

    def _write(self, call: Call, operation: str, options: WriteOptions, command: Command[Key]) -> pb.Package:
        def answer(written: WriteResult[Key]) -> pb.Package:
            return _package(written.entry(written.result), written.receipt, whole=True)

        return self._environment.write(call, operation, options, command, answer)


def _deleted(written: WriteResult[Iterable[Iterable[Key]]]) -> pb.DeletePackageResponse:
    deleted = [
        pb.ItemOutcome(type=key.type, name=key.name, state=state)
        for state, keys in zip(("active", "draft"), written.result, strict=True)
        for key in keys
    ]
    persisted = pb.Deletion(success=True, deleted_count=len(deleted), deleted=deleted)
    return pb.DeletePackageResponse(success=True, registry_removed=True, persisted=persisted, receipt=written.receipt)


def _status(entry: Entry) -> str:
    return "disabled" if entry.disabled else "installed"


def _package(entry: Entry, receipt: Receipt | None = None, *, whole: bool) -> pb.Package:
    record = entry.record()
    manifest, settings = (
        each if whole or not each else public_form(PACKAGE, each) for each in (record.manifest, record.settings)
    )
    return pb.Package(
        manifest=to_json(manifest),
        status=_status(entry),
        enabled=not entry.disabled,
        managed=record.managed,
        writable=record.writable,
        settings=None if settings is None else to_json(settings),
        installed_at=to_timestamp(entry.created_at),
        updated_at=to_timestamp(entry.updated_at),
        receipt=receipt,
    )
