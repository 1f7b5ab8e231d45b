"""What every rule is given, and what it gives back."""

from collections.abc import Iterable

import msgspec

from tenon_model.errors import Issue, TenonError, ToleratedIssue
from tenon_model.keys import Key
from tenon_registry.entries import IndexedEntry
from tenon_registry.index import Changes, Index

Violation = tuple[Key, TenonError]


def refusing(errors: list[Issue], stored: Iterable[Issue] = ()) -> list[Issue]:
    """The errors that stop a write: all but the tolerated ones that the environment has had before it."""
    known = {issue for issue in stored if isinstance(issue, ToleratedIssue)}
    return [issue for issue in errors if issue not in known]


class Proposal(msgspec.Struct):
    """The index before and after a list of changes, for the rules to judge."""

    before: Index
    after: Index
    changes: Changes
    touched_objects: list[str]
    advisories: list[tuple[Key, Issue]] = msgspec.field(default_factory=list)

    @property
    def arriving(self) -> list[IndexedEntry]:
        """The entries that would be live, and whose content is new at their key."""
        return [
            entry
            for key, entry in self.changes.items()
            if entry
            and not ((old := self.before.entry(key)) and old.text == entry.text and old.references == entry.references)
        ]
