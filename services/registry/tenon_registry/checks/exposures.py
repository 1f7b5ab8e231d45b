"""Tells an author when a change shows values that were hidden with the fields that they came from."""

from collections.abc import Iterator
from graphlib import CycleError

from tenon_model.errors import Issue
from tenon_model.keys import Key
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.derivations import derived_from
from tenon_registry.checks.proposal import Proposal
from tenon_registry.index import Index

_ADVICE = (
    "keeps values that were made from a restricted field, but is not hidden with that field. "
    "Restrict this one too, unless every reader may see them"
)


def exposures(proposal: Proposal) -> Iterator[tuple[Key, Issue]]:
    """They are advisories, since an author may lift any restriction."""
    before, after = proposal.before, proposal.after
    for name in proposal.touched_objects:
        old, new = before.effective(name), after.effective(name)
        if old and new and old.text != new.text and (was_covered := _derived(before, name)):
            covered = _restricted(after, name) | _derived(after, name)
            for field in ObjectDefinition.load(new.text).fields.values():
                if field.stored and field.name not in covered and was_covered & {field.name, *field.renamed_from}:
                    yield new.entry.key, Issue(f"fields.{field.name}", _ADVICE, "exposed_values")


def _restricted(index: Index, name: str) -> set[str]:
    """The fields that their own keys, or some permission set, make unreadable."""
    effective = index.effective(name)
    return set(effective.guarded if effective else ()) | {
        key.removeprefix(f"{name}.")
        for entry in index.referrers("object", name)
        if entry.key.type == "permission"
        for key, given in (entry.document.get("fields") or {}).items()
        if key.startswith(f"{name}.") and given.get("readable") is False
    }


def _derived(index: Index, name: str) -> set[str]:
    """The fields that are hidden only because of what they are made from."""
    effective = index.effective(name)
    assert effective
    try:
        definition = ObjectDefinition.load(effective.text)
    except CycleError:  # which `inspect_effective` reports
        return set()
    restricted = _restricted(index, name)
    summaries = {
        field.name
        for field in definition.fields.values()
        if field.summary and field.summary.field in _restricted(index, field.summary.object)
    }
    return (summaries | derived_from(definition, restricted | summaries)) - restricted
