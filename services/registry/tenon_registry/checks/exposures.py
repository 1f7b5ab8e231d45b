"""Tells an author when a change shows values that were hidden with the fields that they came from."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from tenon_model.errors import Issue, TenonError
from tenon_model.filters import FilterParser
from tenon_model.keys import Key
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.derivations import derived_from
from tenon_model.objects.fields import Summary
from tenon_model.objects.renames import earlier_names
from tenon_registry.checks.proposal import Proposal
from tenon_registry.index import Index

_ADVICE = (
    "keeps values that were made from a restricted field, but is not hidden with that field. "
    "Restrict this one too, unless every reader may see them"
)


def exposures(proposal: Proposal) -> Iterator[tuple[Key, Issue]]:
    """They are advisories, which the metadata service turns into a refusal unless the change is forced."""
    before, after = proposal.before, proposal.after

    def unlifted(name: str) -> set[str]:
        """An author who makes a field readable means that for what is made from it too."""
        restricted = _restricted(before, name)
        return restricted - _readable(after, name) if restricted else restricted

    for name in proposal.touched_objects:
        new = after.effective(name)
        was = next(filter(before.effective, (name, *earlier_names(new.document if new else {}))), name)
        old = before.effective(was)
        if old and new and old.text != new.text and (was_covered := _derived(before, was, unlifted)):
            covered = _restricted(after, name) | _derived(after, name, partial(_restricted, after))
            for field in ObjectDefinition.load(new.text).fields.values():
                if field.stored and field.name not in covered and was_covered & {field.name, *field.renamed_from}:
                    yield new.entry.key, Issue(f"fields.{field.name}", _ADVICE, "exposed_values")


def _readable(index: Index, name: str) -> set[str]:
    """The fields that nothing restricts, under their earlier names too."""
    definition, restricted = index.definition(name), _restricted(index, name)
    fields = definition.fields if definition else {}
    return {
        each for field in fields.values() if field.name not in restricted for each in (field.name, *field.renamed_from)
    }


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


def _derived(index: Index, name: str, restricted_in: Callable[[str], set[str]]) -> set[str]:
    """The fields that are hidden only because of what they are made from."""
    if (definition := index.definition(name)) is None:
        return set()
    restricted = restricted_in(name)
    summaries = {
        field.name
        for field in definition.fields.values()
        if field.summary and _summarized(field.summary) & restricted_in(field.summary.object)
    }
    return (summaries | derived_from(definition, restricted | summaries)) - _restricted(index, name)


def _summarized(summary: Summary) -> set[str | None]:
    """The fields that it reads or filters on."""
    read = {summary.field, summary.relationship_field}
    with suppress(TenonError):  # a stored summary with a malformed filter has no values
        read |= {name for test in FilterParser().parse(summary.filter or {}).tests() for name in test.names()}
    return read
