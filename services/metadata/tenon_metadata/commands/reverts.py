"""Going back: to an item's earlier version, before one commit, or to a package as a commit left it."""

from tenon_metadata.commands.addresses import Address
from tenon_metadata.commands.authoring import put_item, read_only_refusal, require_editable
from tenon_metadata.commands.overlays import carry_drafts
from tenon_metadata.commands.preconditions import Precondition
from tenon_metadata.ledger.entries import Entry, same_contents
from tenon_metadata.ledger.history import Commit
from tenon_metadata.writing.edit import Edit
from tenon_metadata.writing.outcome import Outcome
from tenon_metadata.writing.renames import remove_later_name
from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.keys import LAYOUT, PACKAGE, Key, package_key
from tenon_model.structs import replace


def rollback_item(edit: Edit, address: Address, version: int, precondition: Precondition) -> Outcome[Key]:
    if version < 1:
        raise TenonError(Reason.INVALID_REQUEST, "`toVersion` must be a version number from the item's history.")
    key = address.past_key(edit.ledger)
    state = edit.ledger.history.at_version(key, version)
    if state is None:
        raise unknown_version(key, version)
    if state.entry is None:
        message = f"Version {version} of the {key} is its deletion. Choose another version, or delete the item."
        raise TenonError(Reason.VERSION_NOT_RESTORABLE, message)
    current = edit.ledger.entry(key)
    stale = precondition.refusal(key, current.live if current else None)
    put_item(edit, key, state.entry.live)
    remove_later_name(edit, key, state.revision)
    return Outcome(key, restored_revision=state.revision, refusal=read_only_refusal(edit, key) or stale)


def unknown_version(key: Key, version: int) -> TenonError:
    return TenonError(Reason.VERSION_NOT_FOUND, f"The {key} has no version {version}.")


def revert_commit(edit: Edit, package_id: str, commit_id: str) -> Outcome[dict[Key, Entry | None]]:
    commit, history = _existing_commit(edit, package_id, commit_id), edit.ledger.history
    states = {
        key: (history.at_revision(key, commit.revision - 1), written)
        for key, _, written in history.states_between(commit.revision - 1, commit.revision)
        if key.type != LAYOUT
    }
    managed = {each for each in {key.package_id for key in states} if _was_managed(edit, each, commit)}
    # A managed package holds one release. Where the commit changed it, what later releases shipped goes back too.
    replaced = managed & {key.package_id for key, pair in states.items() if not _same_base(*pair)}
    for key in (key for each in sorted(replaced) for key in history.keys_changed_after(commit.revision, each)):
        earlier = history.at_revision(key, commit.revision - 1)
        if not _same_base(earlier, edit.ledger.entry(key)):
            states.setdefault(key, (earlier, earlier))
    changed_since = []
    for key, (earlier, written) in states.items():
        current = edit.ledger.entry(key)
        if key.package_id in managed and key.package_id not in replaced and earlier and written:
            earlier = _on_what_is_shipped(edit, earlier, current, overlay_changed=earlier.overlay != written.overlay)
        if earlier and written and current:  # undo only what the commit did: the content, the switch, or both
            reshipped = key.package_id in replaced and not _same_base(earlier, current)
            source = current if same_contents(earlier, written) and not reshipped else earlier
            earlier = replace(source, disabled=(current if earlier.disabled == written.disabled else earlier).disabled)
        if not (same_contents(current, written) or same_contents(current, earlier)):
            changed_since.append(key)
        _restore(edit, key, earlier)
    if changed_since and not edit.force:
        message = f"{len(changed_since)} of the items to restore have changed since, such as the {changed_since[0]}."
        listed = [key.as_json() for key in changed_since[: limits.LISTED_ISSUES]]
        raise TenonError(
            Reason.METADATA_CONFLICT, f"{message} Revert with force to overwrite those changes.", items=listed
        )
    conflicts = carry_drafts(edit)
    reverted = {key: entry for key, entry in edit.changes.items() if key.type != PACKAGE}
    return Outcome(reverted, restored_revision=commit.revision - 1, parent_commit_id=commit.id, conflicts=conflicts)


def rollback_package(edit: Edit, package_id: str, commit_id: str) -> Outcome[list[Commit]]:
    """Returns the commits that it undoes, newest first."""
    if not commit_id:
        raise TenonError(Reason.VALIDATION_ERROR, "`commitId` is required: the commit to go back to.")
    commit, history = _existing_commit(edit, package_id, commit_id), edit.ledger.history
    for key in history.keys_changed_after(commit.revision, package_id):
        _restore(edit, key, history.at_revision(key, commit.revision))
    conflicts = carry_drafts(edit)
    undone = history.commits_of(package_id, after=commit.revision) if edit.changes else []
    return Outcome(undone, restored_revision=commit.revision, parent_commit_id=commit.id, conflicts=conflicts)


def _existing_commit(edit: Edit, package_id: str, commit_id: str) -> Commit:
    commit = edit.ledger.history.commit_of(package_id, commit_id)
    if commit is None:
        raise TenonError(Reason.COMMIT_NOT_FOUND, f"Package {quoted(package_id)} has no commit {quoted(commit_id)}.")
    return commit


def _was_managed(edit: Edit, package_id: str, commit: Commit) -> bool:
    """Before the commit or after it. Refuses if the id has since passed from one kind of package to the other."""
    key, history = package_key(package_id), edit.ledger.history
    sides = (history.at_revision(key, revision) for revision in (commit.revision, commit.revision - 1))
    managed = [entry.record().managed for entry in sides if entry]
    if (now := edit.ledger.entry(key)) and now.record().managed != managed[0]:
        was, is_now = ("managed", "authored") if managed[0] else ("authored", "managed")
        message = f"Package {package_id} was {was} at that commit, and is {is_now} now. Remove it before you revert."
        raise TenonError(Reason.METADATA_CONFLICT, message, packageId=package_id)
    return any(managed)


def _same_base(one: Entry | None, other: Entry | None) -> bool:
    return (one and one.base) == (other and other.base)


def _on_what_is_shipped(edit: Edit, earlier: Entry, current: Entry | None, *, overlay_changed: bool) -> Entry:
    """Undoing an overlay or a switch must not bring back what an earlier version of the package shipped."""
    if current is None:
        message = f"The {earlier.key} is no longer installed, so the commit's change to it cannot be undone."
        raise TenonError(Reason.METADATA_CONFLICT, f"{message} Install a version that has it first.")
    if not overlay_changed or current.base == earlier.base:
        return earlier
    if earlier.overlay:
        require_editable(edit, earlier.key)
    return replace(earlier, base=current.base, overlay=None if earlier.overlay == current.base else earlier.overlay)


def _restore(edit: Edit, key: Key, entry: Entry | None) -> None:
    if entry:
        edit.put(entry)
        return
    edit.remove(key)
    if key.type == PACKAGE and (drafts := edit.ledger.drafts(key.package_id)):
        if not edit.force:  # no history holds a draft, so it could not be brought back
            message = f"Package {key.name} would go, and its {len(drafts)} drafts with it. Discard them, or use force."
            raise TenonError(Reason.METADATA_CONFLICT, message)
        edit.drafts |= {draft.key: None for draft in drafts}
