"""Refuses an edit after which a summary would be null for a formula that the database cannot compute."""

from collections.abc import Mapping
from functools import cache, partial

from tenon.registry.v1.registry_pb2 import GetObjectRequest
from tenon_metadata.schema_changes import ObjectChange
from tenon_metadata.schema_changes.summary_formulas import uncomputable_summaries
from tenon_metadata.writing.edit import Edit, RefusedError
from tenon_model.errors import Issue, Reason, TenonError, quoted, refusal
from tenon_model.objects.definition import ObjectDefinition
from tenon_store.backends import backend_of


def refuse_uncomputable_summaries(edit: Edit, changes: Mapping[str, ObjectChange]) -> None:
    """One that was so before the edit stays, and `tenon check` lists it."""

    @cache
    def before(name: str) -> ObjectDefinition | None:
        if name in changes:
            return changes[name].before
        if not edit.ledger.holders("object", name):
            return None
        try:
            served = edit.registry.GetObject(GetObjectRequest(at=edit.position, object=name))
        except TenonError as error:
            if error.reason is not Reason.OBJECT_NOT_FOUND:
                raise
            return None
        return ObjectDefinition.load(served.effective.text)

    def after(name: str) -> ObjectDefinition | None:
        return changes[name].after if name in changes else before(name)

    find = partial(uncomputable_summaries, backend_of(edit.ledger.tx).dialect)
    with_formulas = [change.after for change in changes.values() if change.after and change.after.formulas]
    parents = {field.reference for each in with_formulas for field in each.fields.values() if field.reference}
    for name in sorted(changes.keys() | parents):
        if faults := find(name, after):
            known = find(name, before)
            advice = "Simplify the formula, or store its value in a field"
            issues = [
                Issue(f"fields.{field}.summaryOperations", f"{cause}. {advice}", "uncomputable_summary")
                for field, cause in faults.items()
                if field not in known
            ]
            if issues:
                error = refusal(Reason.INVALID_METADATA, f"A summary of {quoted(name)} would have no value", issues)
                involved = {name, *(each.name for each in with_formulas)}
                raise RefusedError(error, dict.fromkeys((key for key in edit.changes if key.name in involved), error))
