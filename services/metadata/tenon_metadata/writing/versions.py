"""What the ledger's history tells of a package that changes its version."""

from tenon_metadata.schema_changes import VersionChange
from tenon_metadata.writing.edit import Edit
from tenon_model.keys import PACKAGE, Key, layout_key
from tenon_model.objects.layout import Layout
from tenon_model.packages.versions import version_key


class VersionChanges:
    """The packages that an edit takes back to a lower version, or to one that was live here before."""

    def __init__(self, edit: Edit, *, restoring: bool) -> None:
        self._history = edit.ledger.history
        self._moves: dict[str, tuple[bool, int | None]] = {}
        for key, entry in () if restoring else edit.changes.items():
            if key.type == PACKAGE and entry and (move := self._move(key, entry.record().version, edit)):
                self._moves[key.name] = move

    def of(self, object_name: str) -> dict[str, VersionChange]:
        """By package."""
        found = {}
        for package_id, (downgrade, revision) in self._moves.items():
            layout = None if revision is None else self._history.at_revision(layout_key(object_name), revision)
            found[package_id] = VersionChange(downgrade, Layout.load(layout.base.text) if layout else None)
        return found

    def _move(self, key: Key, version: str, edit: Edit) -> tuple[bool, int | None] | None:
        """Whether it is a downgrade, and the last revision at which the version was live."""
        latest: str | None = None
        revision = edit.position.revision
        for number in range(self._history.last_version(key), 0, -1):
            state = self._history.at_version(key, number)
            assert state
            past_version = state.entry.record().version if state.entry else None
            if past_version == version:
                return (version_key(version) < version_key(latest), revision) if latest else None
            latest = latest or past_version
            revision = state.revision - 1
        return (True, None) if latest and version_key(version) < version_key(latest) else None
