"""Each changed document by itself, and each object once its extensions are merged."""

from collections.abc import Iterator

from tenon_model import jsontext
from tenon_model.errors import Issue, Reason, TenonError, quoted, refusal
from tenon_model.items.documents import inspect_live
from tenon_model.items.types import ALL_TYPES
from tenon_model.keys import PACKAGE, Key
from tenon_model.objects.effective import taken_fields
from tenon_model.objects.going_live import inspect_effective
from tenon_model.objects.system_fields import system_field_names
from tenon_registry.checks.proposal import Proposal, Violation, refusing
from tenon_registry.checks.summaries import useless_summaries
from tenon_registry.entries import IndexedEntry
from tenon_registry.index import Changes


def invalid(key: Key, issues: list[Issue]) -> Violation:
    return key, refusal(Reason.INVALID_METADATA, f"The {key} is not valid", issues)


def check_schemas(changes: Changes) -> Iterator[Violation]:
    for key, entry in changes.items():
        if entry and entry.fault:
            yield invalid(key, entry.findings.errors or [Issue("", entry.fault)])
        elif entry and entry.draft and (issues := refusing(entry.findings.errors)):
            yield invalid(key, issues)


def check_going_live(proposal: Proposal) -> Iterator[Violation]:
    for entry in proposal.arriving:
        key = entry.key
        if key.type in ALL_TYPES:
            document = entry.document or jsontext.load(entry.text)
            live = inspect_live(ALL_TYPES[key.type], document, managed=proposal.after.is_managed(key.package_id))
            if issues := refusing(entry.findings.errors + live):
                yield invalid(key, issues)
        elif key.type == PACKAGE:  # its entry also changes when it is only disabled
            stored = proposal.before.entry(key)
            if issues := refusing(entry.findings.errors, stored.findings.errors if stored else ()):
                yield invalid(key, issues)
        if key.type == "picklist_extension" and (issues := list(_repeated_options(proposal, entry))):
            yield invalid(key, issues)
        record = proposal.after.package(key.package_id)
        if key.type == "object" and record and record.namespace and not key.name.startswith(f"{record.namespace}_"):
            advice = f"should start with {quoted(record.namespace + '_')}, or the package cannot be released"
            proposal.advisories.append((key, Issue("name", advice, "namespace_prefix")))


def check_objects(proposal: Proposal) -> Iterator[Violation]:
    for name in proposal.touched_objects:
        if effective := proposal.after.effective(name):
            owner = effective.entry.key
            changed = (
                key
                for key in (owner, *(entry.key for entry in proposal.after.served("object_extension", name)))
                if key in proposal.changes
            )
            culprit = next(changed, owner)
            for field, wanting, holding in taken_fields(effective.entry.document, proposal.after.extensions(name)):
                system = field in system_field_names(effective.document)
                yield culprit, _taken(name, field, wanting, owner.package_id if holding is None else holding, system)
            if (issues := inspect_effective(effective.document)) and (was := proposal.before.effective(name)):
                issues = refusing(issues, inspect_effective(was.document))
            if issues := refusing(issues):
                yield invalid(culprit, issues)
            useless = useless_summaries(proposal.after, name, effective.document)
            proposal.advisories += ((culprit, issue) for issue in useless)


def _taken(object_name: str, field: str, one: str, other: str, system: bool) -> TenonError:
    holders = " and ".join(package_id or "no package" for package_id in (other, one))
    cause = "is a system field. Choose another name" if system else f"would be defined twice, by {holders}. Rename one"
    message = f"The field {quoted(field)} of {quoted(object_name)} {cause}."
    return TenonError(
        Reason.RESOURCE_CONFLICT, message, object=object_name, field=field, packageIds=[other or None, one or None]
    )


def _repeated_options(proposal: Proposal, extension: IndexedEntry) -> Iterator[Issue]:
    index, name = proposal.after, extension.key.name
    reach = index.closure(extension.key.package_id)
    others = [entry for entry in index.served("picklist", name) if entry.key.package_id in reach]
    others += [entry for entry in index.served("picklist_extension", name) if entry is not extension]
    taken = {option["value"] for other in others for option in other.document["options"]}
    for position, option in enumerate(extension.document["options"]):
        if option["value"] in taken:
            yield Issue(
                f"options[{position}].value", f"the picklist already has {quoted(option['value'])}", "duplicate"
            )
