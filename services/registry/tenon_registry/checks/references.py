"""No reference to an object or a field dangles or leaves its package's closure, and nothing in use goes away."""

from collections.abc import Iterator

from tenon_model import limits
from tenon_model.errors import Findings, Issue, Reason, TenonError, ToleratedIssue, quoted
from tenon_model.items.references import Reference
from tenon_model.keys import NO_PACKAGE, OBJECT_PARTS, PACKAGE, Key
from tenon_model.objects.system_fields import ID
from tenon_registry.checks.documents import invalid
from tenon_registry.checks.policies import WITH_POLICIES, inspect_policies
from tenon_registry.checks.proposal import Proposal, Violation, refusing
from tenon_registry.entries import IndexedEntry
from tenon_registry.index import Index

_BINDING = ("object", "picklist")


def inspect_references(index: Index, entry: IndexedEntry) -> Findings:
    findings = inspect_policies(index, entry) if entry.key.type in WITH_POLICIES else Findings()
    if entry.key.type == PACKAGE:
        return findings
    shipped = entry.references + index.parent_references(entry) + index.path_references(entry.path_reads)
    overlaid = entry.overlay_references + index.path_references(entry.overlay_path_reads)
    for references, closure in ((shipped, _reach(index, entry)), (overlaid, None)):
        reported: set[tuple[str, str]] = set()  # of a missing object, every field is missing too
        for reference in references:
            if len(findings.errors) >= limits.DESCRIBED_ISSUES:
                break
            if (reference.type, reference.name) in reported or not (issue := _issue(index, reference, closure)):
                continue
            if reference.field is None:
                reported.add((reference.type, reference.name))
            binds = reference.type in _BINDING or isinstance(issue, ToleratedIssue)
            (findings.errors if binds else findings.advisories).append(issue)
    findings.errors += _ambiguous_picklists(index, entry)
    return findings


def _ambiguous_picklists(index: Index, entry: IndexedEntry) -> Iterator[Issue]:
    """A package means its own picklist. Otherwise only one of that name may be within reach."""
    for reference in entry.references if entry.key.type in OBJECT_PARTS else ():
        if reference.type == "picklist" and len(holders := set(_packages_behind(index, reference))) > 1:
            rivals = sorted(holders & (_reach(index, entry) or holders))
            if len(rivals) > 1 and entry.key.package_id not in rivals:
                message = (
                    f"the {_target(reference)} could be that of {' or of '.join(rivals)}. Give the field options of "
                    "its own, or keep this item in a package that depends on only one of them."
                )
                yield Issue(reference.path, message, "ambiguous_reference")


def check_references(proposal: Proposal) -> Iterator[Violation]:
    arriving = {entry.key: entry for entry in proposal.arriving}
    for key, entry in (_whose_reach_changed(proposal) | arriving).items():
        findings = inspect_references(proposal.after, entry)
        if key in arriving:
            proposal.advisories += ((key, issue) for issue in findings.advisories)
        elif findings.errors:  # a fault that it already had is not this change's doing
            known = set(inspect_references(proposal.before, entry).errors)
            findings.errors = [issue for issue in findings.errors if issue not in known]
        if errors := refusing(findings.errors):
            yield invalid(key, errors)


def check_removals(proposal: Proposal) -> Iterator[Violation]:
    before, after = proposal.before, proposal.after
    rewritten = {entry.key for entry in proposal.arriving}
    culprits = {
        (key.type, key.name): key for key, entry in proposal.changes.items() if entry is None and key.type != PACKAGE
    }
    for key in proposal.changes:
        if key.type in OBJECT_PARTS and _holders(before, key.name).keys() - _holders(after, key.name).keys():
            culprits.setdefault(("object", key.name), key)
    for target, culprit in culprits.items():
        broken = [
            (entry.key, reference)
            for entry, reference in after.uses(*target)
            if entry.key not in rewritten and _is_lost(proposal, entry, reference)
        ]
        if broken:
            yield culprit, _in_use(Key(*target, culprit.package_id), broken, "remove or rename")


def check_switches(proposal: Proposal) -> Iterator[Violation]:
    for key, entry in proposal.changes.items():
        old = proposal.before.entry(key)
        if key.type == "flow" and entry and entry.disabled and old and not old.disabled:
            calls = [
                (caller.key, reference)
                for caller in proposal.after.referrers("flow", key.name)
                if caller.key.type == "flow"
                and not caller.disabled
                and proposal.after.is_managed(caller.key.package_id)
                for reference in caller.references
                if (reference.type, reference.name) == ("flow", key.name)
            ]
            if calls:
                yield key, _in_use(key, calls, "switch off")


def _holders(index: Index, object_name: str) -> dict[str | None, str]:
    """The package behind the object, under None, and behind each of its fields."""
    effective = index.effective(object_name)
    if effective is None:
        return {}
    owner = effective.entry.key.package_id
    fields = {name: field.get("_packageId", owner) for name, field in effective.document["fields"].items()}
    return {None: owner, ID: owner, **fields}


def _packages_behind(index: Index, reference: Reference) -> list[str]:
    """Empty if the reference dangles."""
    if reference.type != "object":
        return [entry.key.package_id for entry in index.served(reference.type, reference.name)]
    if reference.name.startswith("sys_"):
        return [NO_PACKAGE]
    if effective := index.effective(reference.name):
        field = {} if reference.field in (None, ID) else effective.document["fields"].get(reference.field)
        if field is not None:
            return [field.get("_packageId", effective.entry.key.package_id)]
    return []


def _is_lost(proposal: Proposal, user: IndexedEntry, reference: Reference) -> bool:
    """Another package's item of the same name stands in for the one that goes only if it is within reach."""
    old, new = (set(_packages_behind(index, reference)) for index in (proposal.before, proposal.after))
    if not new:
        return bool(old)
    # An object that changes hands is judged by `check_references`, and what does not bind may be out of reach.
    if reference.type == "object" or (new - old and reference.type not in _BINDING):
        return False
    reach = _reach(proposal.after, user) if reference in user.references else None
    return reach is not None and bool(reach & old) and not reach & new


def _reach(index: Index, entry: IndexedEntry) -> set[str] | None:
    """None for a package-less entry, which may refer to anything."""
    return index.closure(entry.key.package_id) | {NO_PACKAGE} if entry.key.package_id else None


def _issue(index: Index, reference: Reference, closure: set[str] | None) -> Issue | None:
    holders = _packages_behind(index, reference)
    if holders and (closure is None or not closure.isdisjoint(holders)):
        return None
    target = _target(reference)
    if not holders and reference.field and reference.path.startswith("rowLevelSecurity"):
        message = f"there is no {target}. Correct the policy, or add the field"
        return ToleratedIssue(reference.path, message, "dangling_reference")
    if not holders and reference.type == "position" and reference.path.startswith("rowLevelSecurity"):
        message = f"there is no {target}. Correct the policy, or add the position"
        return ToleratedIssue(reference.path, message, "dangling_reference")
    kind = ToleratedIssue if reference.via else Issue
    if not holders:
        return kind(reference.path, f"there is no {target}", "dangling_reference")
    message = f"the {target} belongs to {holders[0]}. Add that package to this one's dependencies."
    return kind(reference.path, message, "outside_closure")


def _target(reference: Reference) -> str:
    if reference.field is None:
        return str(Key(reference.type, reference.name, NO_PACKAGE))
    return f"field {quoted(f'{reference.name}.{reference.field}')}"


def _whose_reach_changed(proposal: Proposal) -> dict[Key, IndexedEntry]:
    """Entries that stay as they are, while their closure shrinks or what they refer to changes hands."""
    before, after = proposal.before, proposal.after
    entries: list[IndexedEntry] = []
    for name in proposal.touched_objects:
        old, new = _holders(before, name), _holders(after, name)
        if any(new.get(part, holder) != holder for part, holder in old.items()):
            entries += (entry for entry, _ in after.uses("object", name))
        if (users := after.path_users(name)) and any(
            before.target_of(name, part) != after.target_of(name, part) for part in old if part
        ):
            entries += users
        entries += (  # its master may be another now, or a picklist's name have a second holder
            entry
            for entry in after.contributions(name)
            if entry.parent_reads or any(reference.type == "picklist" for reference in entry.references)
        )
    narrowed = [
        key.name
        for key in proposal.changes
        if key.type == PACKAGE and before.closure(key.name) - after.closure(key.name)
    ]
    for package_id in after.with_dependants(narrowed):
        entries += after.of_package(package_id)
    return {entry.key: entry for entry in entries}


def _in_use(target: Key, uses: list[tuple[Key, Reference]], verb: str) -> TenonError:
    uses = sorted(uses, key=lambda use: use[0])
    users = list(dict.fromkeys(key for key, _ in uses))
    whole = any(reference.field is None for _, reference in uses)
    what = str(target) if whole else ", the ".join(dict.fromkeys(_target(reference) for _, reference in uses))
    named = ", ".join(f"the {key}" + (f" of {key.package_id}" if key.package_id else "") for key in users[:10])
    more = f" and {len(users) - 10} more" if len(users) > 10 else ""
    listed = [
        key.as_json() | {"path": reference.path, "field": reference.field}
        for key, reference in uses
        if reference.field is None or not whole
    ]
    message = f"Cannot {verb} the {what}: it is used by {named}{more}. Change those first, or in the same commit."
    return TenonError(Reason.DELETE_RESTRICTED, message, references=listed[: limits.LISTED_ISSUES])
