"""UpkeepService."""

from tenon.metadata.v1 import upkeep_pb2 as pb
from tenon.metadata.v1.writes_pb2 import WriteOptions
from tenon.registry.v1.registry_pb2 import DiagnoseRequest
from tenon_metadata import schema_changes
from tenon_metadata.commands import upkeep
from tenon_metadata.environment import Environment
from tenon_metadata.ledger.head import position_in
from tenon_metadata.servicers.parameters import choice
from tenon_metadata.writing.path import WriteResult
from tenon_model.errors import Reason, TenonError
from tenon_model.items.confidential import WITHHELD, public_form
from tenon_model.items.types import ALL_TYPES, item_type
from tenon_model.keys import Key, named_package
from tenon_model.packages.manifests import PROTOCOL
from tenon_rpc.call import Call
from tenon_rpc.messages import to_issues


class UpkeepServicer:
    """The handlers of UpkeepService."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment

    def get_diagnostics(self, request: pb.GetDiagnosticsRequest, call: Call) -> pb.GetDiagnosticsResponse:
        type_name, package_id = request.type and item_type(request.type).name, named_package(request.package_id)
        with_warnings = choice("severity", request.severity, "error", "warning") == "warning"
        with self._environment.ledger() as ledger:
            ledger.record(package_id or "")
            position = position_in(ledger.tx)
        found = self._environment.registry.Diagnose(DiagnoseRequest(at=position))

        response = pb.GetDiagnosticsResponse(rejected=found.rejected)
        for each in found.diagnoses:
            if (
                type_name in ("", each.type)
                and package_id in (None, each.package_id)
                and (each.errors or with_warnings)
            ):
                errors, warnings = list(each.errors), list(each.advisories)
                if not call.may_write_environment and self._is_confidential(Key(each.type, each.name, each.package_id)):
                    errors, warnings = (to_issues([WITHHELD] if some else []) for some in (errors, warnings))
                diagnostics = pb.Diagnostics(valid=not errors, errors=errors, warnings=warnings)
                response.entries.add(
                    type=each.type, name=each.name, package_id=each.package_id or None, diagnostics=diagnostics
                )
        for count in found.counts:
            if type_name in ("", count.type) and package_id in (None, count.package_id):
                stats = response.stats[count.type]
                stats.count += count.count
                stats.locked += count.locked
                stats.packages.extend(filter(None, [count.package_id]))
                response.scanned_items += count.count
        response.total, response.scanned_types = len(response.entries), len(response.stats)
        return response

    def migrate_stored(self, request: pb.MigrateStoredRequest, call: Call) -> pb.MigrateStoredResponse:
        types = {item_type(name).name for name in request.types} or ALL_TYPES.keys()
        options = WriteOptions()
        options.CopyFrom(request.options)
        options.dry_run |= not request.apply
        return self._environment.write(
            call, "migrate", options, lambda edit: upkeep.migrate_stored(edit, types), _migrated
        )

    def list_retired(self, request: pb.ListRetiredRequest, call: Call) -> pb.ListRetiredResponse:
        with self._environment.ledger() as ledger:
            return pb.ListRetiredResponse(retired=map(_retired, schema_changes.retired(ledger.tx)))

    def purge(self, request: pb.PurgeRequest, call: Call) -> pb.PurgeResponse:
        ids = set(request.only.ids) if request.HasField("only") else None
        object_name = request.object if request.HasField("object") else None
        field_name = request.field if request.HasField("field") else None
        if request.all == (ids is not None or object_name is not None or field_name is not None):
            message = "Say what to purge: either `ids` or `object`, or `all: true` for everything that is retired."
            raise TenonError(Reason.INVALID_REQUEST, message)
        return self._environment.write(
            call,
            "purge",
            request.options,
            lambda edit: upkeep.purge(edit, ids, object_name, field_name),
            lambda written: pb.PurgeResponse(
                success=True, purged=map(_retired, written.result), receipt=written.receipt
            ),
        )

    def _is_confidential(self, key: Key) -> bool:
        with self._environment.ledger() as ledger:
            entry = ledger.entry(key)
        try:
            layers = [layer.document() for layer in (entry.base, entry.live)] if entry else []
        except TenonError:  # damaged, so who knows
            return True
        return not layers or any(public_form(key.type, layer) is not layer for layer in layers)


def _migrated(written: WriteResult[upkeep.Survey]) -> pb.MigrateStoredResponse:
    dry_run = written.receipt.dry_run
    survey, outcome = written.result, "pending" if dry_run else "rewritten"
    rows = [(key, outcome, "") for key in survey.outdated] + [
        (key, "failed", why) for key, why in survey.failed.items()
    ]
    return pb.MigrateStoredResponse(
        apply=not dry_run,
        protocol=f"{PROTOCOL}.0.0",
        scanned=survey.scanned,
        canonical=survey.scanned - len(rows),
        pending=len(survey.outdated) if dry_run else 0,
        rewritten=0 if dry_run else len(survey.outdated),
        failed=len(survey.failed),
        rows=[
            pb.StoredRow(type=key.type, name=key.name, package_id=key.package_id or None, outcome=what, reason=why)
            for key, what, why in rows
        ],
        receipt=written.receipt,
    )


def _retired(each: schema_changes.Retired) -> pb.Retired:
    return pb.Retired(
        id=each.id,
        object=each.object,
        field=each.field or None,
        package_id=each.package_id or None,
        revision=each.revision,
        rows=each.rows,
    )
