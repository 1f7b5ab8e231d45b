"""Drafts wait beside the ledger. They take no revision and claim no name."""

from tenon_metadata.commands.addresses import Address
from tenon_metadata.commands.authoring import content_of, destroy_storage, put_item, require_editable
from tenon_metadata.commands.preconditions import Precondition
from tenon_metadata.ledger.entries import Draft
from tenon_metadata.ledger.reader import Ledger
from tenon_metadata.writing.edit import Edit, RefusedError
from tenon_model import clock
from tenon_model.errors import Reason, TenonError
from tenon_model.jsontext import Document
from tenon_model.keys import Key


def save_draft(edit: Edit, address: Address, body: Document, precondition: Precondition) -> Draft:
    key = address.new_draft_key(edit.ledger)
    require_editable(edit, key)
    earlier, current = edit.ledger.draft(key), edit.ledger.entry(key)
    live = current.live if current else None
    content = content_of(edit, key, body, earlier.content if earlier else live)
    began_from = earlier.base_checksum if earlier else live.checksum if live else None
    edit.drafts[key] = draft = Draft(key, content, began_from, clock.now(), edit.author.name)
    edit.late_refusal = edit.late_refusal or precondition.refusal(key, earlier.content if earlier else None)
    return draft


def existing_draft(ledger: Ledger, address: Address) -> Draft:
    key = address.draft_key(ledger)
    if draft := ledger.draft(key):
        return draft
    raise TenonError(Reason.NO_DRAFT, f"There is no draft of the {key}.")


def discard_draft(edit: Edit, address: Address, precondition: Precondition, *, drop_storage: bool) -> bool:
    key = address.draft_key(edit.ledger)
    draft = edit.ledger.draft(key)
    edit.late_refusal = precondition.refusal(key, draft.content if draft else None)
    if draft:
        edit.drafts[key] = None
        if drop_storage:
            destroy_storage(edit, [key])
    return draft is not None


def discard_drafts(edit: Edit, package_id: str) -> list[Draft]:
    edit.ledger.package(package_id)
    drafts = edit.ledger.drafts(package_id)
    edit.drafts |= {draft.key: None for draft in drafts}
    return drafts


def revert_to_live(edit: Edit, package_id: str) -> list[Draft]:
    drafts = discard_drafts(edit, package_id)
    if drafts and not edit.ledger.items_of(package_id):
        message = f"Nothing of {package_id} is live, so there is nothing to go back to. Use discard-drafts instead."
        raise TenonError(Reason.RESOURCE_CONFLICT, message)
    return drafts


def publish_draft(edit: Edit, draft: Draft) -> Key:
    key, current = draft.key, edit.ledger.entry(draft.key)
    live = current.live if current else None
    unchanged = live.has_version(draft.base_checksum) if live else draft.base_checksum is None
    if not (unchanged or live == draft.content or edit.force):
        message = f"The {key} has changed since its draft began. Discard the draft, or publish it with force."
        raise TenonError(Reason.METADATA_CONFLICT, message, currentVersion=live and live.checksum)
    put_item(edit, key, draft.content)
    edit.drafts[key] = None
    return key


def publish_item(edit: Edit, address: Address, precondition: Precondition) -> Key:
    draft = existing_draft(edit.ledger, address)
    edit.late_refusal = precondition.refusal(draft.key, draft.content)
    return publish_draft(edit, draft)


def publish_drafts(edit: Edit, package_id: str, batch: list[Draft]) -> None:
    """Fills `batch` first, so that a refusal can account for every draft."""
    edit.ledger.package(package_id)
    edit.ledger.items_of(package_id)  # one read, not one for each draft
    batch += edit.ledger.drafts(package_id)
    culprits: dict[Key, TenonError] = {}
    for draft in batch:
        try:
            with edit.blaming(draft.key):
                publish_draft(edit, draft)
        except RefusedError as error:
            culprits |= error.culprits
    if culprits:
        raise RefusedError(next(iter(culprits.values())), culprits)
