"""Holds every live entry against the rules, for an environment that was written by other means or by older rules."""

from collections import Counter

from tenon.registry.v1.registry_pb2 import DiagnoseResponse, Diagnosis, TypeCount
from tenon_model.errors import Findings, Issue, ToleratedIssue
from tenon_model.items.documents import inspect_live
from tenon_model.items.locks import NO_LOCK
from tenon_model.items.types import ALL_TYPES
from tenon_model.keys import LAYOUT, PACKAGE, package_key
from tenon_model.objects.going_live import inspect_effective
from tenon_registry.checks.hooks import hook_issues
from tenon_registry.checks.packages import unmet_dependencies
from tenon_registry.checks.references import inspect_references
from tenon_registry.entries import ACTED_ON, IndexedEntry
from tenon_registry.index import Index
from tenon_rpc.messages import to_issues


def diagnose(index: Index) -> DiagnoseResponse:
    stored = {
        entry.key: entry for kind in (PACKAGE, LAYOUT, *ALL_TYPES) for entry in index.of_type(kind) if not entry.stock
    }
    stored |= {entry.key: entry for entry in index.rejected()}
    items = [entry for entry in stored.values() if entry.key.type in ALL_TYPES and not entry.fault]
    counts = Counter((entry.key.type, entry.key.package_id) for entry in items)
    locked = Counter((entry.key.type, entry.key.package_id) for entry in items if entry.lock != NO_LOCK)
    found = ((key, _examine(index, stored[key])) for key in sorted(stored))
    return DiagnoseResponse(
        diagnoses=[
            Diagnosis(**key._asdict(), errors=to_issues(findings.errors), advisories=to_issues(findings.advisories))
            for key, findings in found
            if findings.errors or findings.advisories
        ],
        loaded=len(items),
        rejected=len(index.rejected()),
        counts=[
            TypeCount(type=kind, package_id=owner_id, count=count, locked=locked[kind, owner_id])
            for (kind, owner_id), count in sorted(counts.items())
        ],
    )


def _examine(index: Index, entry: IndexedEntry) -> Findings:
    if entry.fault:
        return Findings(entry.findings.errors or [Issue("", entry.fault)])
    key, referring = entry.key, inspect_references(index, entry)
    errors = entry.findings.errors + referring.errors + hook_issues(entry)
    errors += (Issue("dependencies", miss["message"], "dependency") for miss in unmet_dependencies(index, entry))
    if key.package_id and index.entry(package_key(key.package_id)) is None:
        errors.append(Issue("", f"its package {key.package_id} is not installed", "package"))
    if key.type in ALL_TYPES and ALL_TYPES[key.type].single_holder and len(index.holders(key.type, key.name)) > 1:
        errors.append(Issue("name", "is held by more than one package", "owner"))
    if key.type in ACTED_ON:
        live = inspect_live(ALL_TYPES[key.type], entry.document, managed=index.is_managed(key.package_id))
        errors += (issue for issue in live if isinstance(issue, ToleratedIssue))
    if key.type == "object" and (effective := index.effective(key.name)):
        errors += inspect_effective(effective.document)
    return Findings(errors, entry.findings.advisories + referring.advisories)
