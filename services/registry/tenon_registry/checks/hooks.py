"""A hook that is switched on must be able to run."""

from collections.abc import Iterator

from tenon_model import jsontext
from tenon_model.errors import Issue, Reason, quoted, refusal
from tenon_model.items.hooks import unrunnable
from tenon_registry.checks.proposal import Proposal, Violation, refusing
from tenon_registry.entries import IndexedEntry


def hook_issues(entry: IndexedEntry) -> list[Issue]:
    return unrunnable(jsontext.load(entry.text)) if entry.key.type == "hook" and not entry.disabled else []


def check_hooks(proposal: Proposal) -> Iterator[Violation]:
    """The first refusal names them all, so that one more attempt is enough."""
    refused = {}
    for key, entry in proposal.changes.items():
        if entry and (issues := refusing(hook_issues(entry))):
            old = proposal.before.entry(key)
            if not (old and old.text == entry.text and not old.disabled):
                refused[key] = issues
    names = [key.name for key in refused][:100]
    for key, issues in refused.items():
        error = refusal(Reason.INVALID_METADATA, f"The {key} cannot run", issues)
        if proposal.after.is_managed(key.package_id):
            error.message += f". To install without them, list in `disableHooks`: {', '.join(map(quoted, names))}."
        error.details["hooks"] = names
        yield key, error
