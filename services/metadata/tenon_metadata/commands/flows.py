"""What the automation commands add to saving an item."""

from contextlib import suppress

from tenon_metadata.commands.addresses import Address
from tenon_metadata.commands.authoring import existing_item, save_item
from tenon_metadata.commands.preconditions import Precondition
from tenon_metadata.ledger.contents import unmasked
from tenon_metadata.writing.edit import Edit
from tenon_metadata.writing.outcome import Outcome
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.checksums import same
from tenon_model.jsontext import Document
from tenon_model.keys import Key
from tenon_model.structs import replace

_FLOW_DEFAULTS = {"version": 1, "status": "draft", "runAs": "user"}
_EDGE_DEFAULTS = {"type": "default", "isDefault": False}
_RECEIPT_KEYS = ("plan", "advisories", "commitId", "dryRun")


def with_defaults(flow: Document) -> Document:
    """A stored flow is served even if it breaks today's schema, so nothing of its form is taken for granted."""
    edges = flow.get("edges")
    if isinstance(edges, list):
        flow = flow | {"edges": [_filled(edge, _EDGE_DEFAULTS) if isinstance(edge, dict) else edge for edge in edges]}
    return _filled(flow, _FLOW_DEFAULTS)


def create_flow(edit: Edit, address: Address, flow: Document) -> Outcome[Key]:
    if edit.ledger.holders("flow", address.name):
        raise TenonError(
            Reason.RESOURCE_CONFLICT, f"The flow {quoted(address.name)} already exists. Replace it with PUT."
        )
    return update_flow(edit, address, flow, Precondition())


def update_flow(edit: Edit, address: Address, flow: Document, precondition: Precondition) -> Outcome[Key]:
    """`flow` may be an answer of these commands, which has the defaults filled in and perhaps a receipt."""
    plan = flow.get("plan")
    receipt = _RECEIPT_KEYS if isinstance(plan, dict) and {"revision", "changes"} <= plan.keys() else ()
    flow = {key: value for key, value in flow.items() if key not in receipt and not key.startswith("_")}
    current = edit.ledger.entry(address.live_key(edit.ledger))
    with suppress(TenonError):  # a damaged one is being mended
        if current and same(with_defaults(stored := current.live.document()), flow):
            flow = stored
    return save_item(edit, address, flow, precondition)


def clone_flow(edit: Edit, source: Address, address: Address, label: str) -> Outcome[Key]:
    entry = existing_item(edit.ledger, source)
    original = unmasked(entry.key, entry.live, edit.cipher)
    original.pop("protection", None)
    outcome = create_flow(edit, address, original | {"name": address.name, "label": label, "status": "draft"})
    if clone := edit.changes[outcome.result]:
        edit.put(replace(clone, disabled=True))
    return outcome


def _filled(document: Document, defaults: Document) -> Document:
    return document | {key: value for key, value in defaults.items() if key not in document}
