"""Drafts wait beside the ledger. They take no revision and claim no name."""

from tenon_metadata.commands.addresses import Address
from tenon_metadata.commands.authoring import content_of, put_item, read_only_refusal, removing, require_editable
from tenon_metadata.commands.following import follow_renames
from tenon_metadata.commands.preconditions import Precondition
from tenon_metadata.ledger.entries import Draft, Entry
from tenon_metadata.ledger.reader import Ledger
from tenon_metadata.writing.edit import Edit, RefusedError
from tenon_metadata.writing.outcome import Outcome
from tenon_metadata.writing.renames import remove_former_objects
from tenon_model import clock
from tenon_model.errors import Reason, TenonError
from tenon_model.jsontext import Document
from tenon_model.keys import Key


def save_draft(edit: Edit, address: Address, body: Document, precondition: Precondition) -> Outcome[Draft]:
    key = address.new_draft_key(edit.ledger)
    require_editable(edit, key)
    earlier, current = edit.ledger.draft(key), edit.ledger.entry(key)
    live = current.live if current else None
    content = content_of(edit, key, body, earlier.content if earlier else live)
    began_from = earlier.base_checksum if earlier else live.checksum if live else None
    edit.drafts[key] = draft = Draft(key, content, began_from, clock.now(), edit.author.name)
    refusal = read_only_refusal(edit, key) or precondition.refusal(key, earlier.content if earlier else None)
    return Outcome(draft, refusal=refusal)


def existing_draft(ledger: Ledger, address: Address) -> Draft:
    key = address.draft_key(ledger)
    if draft := ledger.draft(key):
        return draft
    raise TenonError(Reason.NO_DRAFT, f"There is no draft of the {key}.")


def discard_draft(edit: Edit, address: Address, precondition: Precondition, *, drop_storage: bool) -> Outcome[bool]:
    key = address.draft_key(edit.ledger)
    draft = edit.ledger.draft(key)
    refusal = precondition.refusal(key, draft.content if draft else None)
    if draft is None:
        return Outcome(False, refusal=refusal)
    edit.drafts[key] = None
    return removing(edit, Outcome(True, refusal=refusal), [key], drop_storage=drop_storage)


def discard_drafts(edit: Edit, package_id: str) -> Outcome[list[Draft]]:
    edit.ledger.package(package_id)
    drafts = edit.ledger.drafts(package_id)
    edit.drafts |= {draft.key: None for draft in drafts}
    return Outcome(drafts)


def revert_to_live(edit: Edit, package_id: str) -> Outcome[list[Draft]]:
    outcome = discard_drafts(edit, package_id)
    if outcome.result and not edit.ledger.items_of(package_id):
        message = f"Nothing of {package_id} is live, so there is nothing to go back to. Use discard-drafts instead."
        raise TenonError(Reason.RESOURCE_CONFLICT, message)
    return outcome


def _publish(edit: Edit, draft: Draft) -> None:
    key, current = draft.key, edit.ledger.entry(draft.key)
    live = current.live if current else None
    unchanged = live.has_version(draft.base_checksum) if live else draft.base_checksum is None
    if not (unchanged or live == draft.content or edit.force):
        message = f"The {key} has changed since its draft began. Discard the draft, or publish it with force."
        raise TenonError(Reason.METADATA_CONFLICT, message, currentVersion=live and live.checksum)
    put_item(edit, key, draft.content)
    edit.drafts[key] = None


def _finish(edit: Edit, *, follow: bool) -> list[Entry]:
    """Gives the seeds to load. One that only follows a rename has no new rows."""
    remove_former_objects(edit)
    published = {seed.key for seed in edit.changed_seeds()}
    if follow:
        follow_renames(edit)
    return [seed for seed in edit.changed_seeds() if seed.key in published]


def publish_item(edit: Edit, address: Address, precondition: Precondition, *, follow: bool) -> Outcome[Key]:
    draft = existing_draft(edit.ledger, address)
    stale = precondition.refusal(draft.key, draft.content)
    _publish(edit, draft)
    seeds = _finish(edit, follow=follow)
    return Outcome(draft.key, seeds=seeds, refusal=read_only_refusal(edit, draft.key) or stale)


def publish_drafts(edit: Edit, package_id: str, *, follow: bool) -> Outcome[list[Key]]:
    edit.ledger.package(package_id)
    edit.ledger.items_of(package_id)  # one read, not one for each draft
    drafts = edit.ledger.drafts(package_id)
    keys = [draft.key for draft in drafts]
    culprits: dict[Key, TenonError] = {}
    for draft in drafts:
        try:
            with edit.blaming(draft.key):
                _publish(edit, draft)
        except RefusedError as error:
            culprits |= error.culprits
    if culprits:
        raise RefusedError(next(iter(culprits.values())), culprits, keys)
    seeds = _finish(edit, follow=follow)
    refusal = next(filter(None, (read_only_refusal(edit, key) for key in keys)), None)
    return Outcome([key for key in keys if edit.after(key)], seeds=seeds, refusal=refusal, batch=keys)
