"""Spots a removed field and an added one that look like one field under a new name."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from tenon_client.writes import Plan
from tenon_model.jsontext import Document


def likely_renames(plan: Plan) -> Iterator[Document]:
    """Only where the values would stay behind, which a revert's do not."""
    added = {(step.object, step.field) for step in plan.storage if step.action == "add"}
    for change in plan.changes:
        if change.type in ("object", "object_extension") and change.before and change.after:
            pairs = _pairs(change.before.get("fields") or {}, change.after.get("fields") or {})
            yield from (
                {"object": change.name, "field": new, "renamedFrom": old}
                for old, new in pairs
                if (change.name, new) in added
            )


def _pairs(before: Document, after: Document) -> Iterator[tuple[str, str]]:
    added = {name: field for name, field in after.items() if name not in before}
    claims = {name: _earlier_names(field) & (before.keys() - after.keys()) for name, field in added.items()}
    removed = [name for name in before if name not in after and not any(name in claim for claim in claims.values())]
    free = [name for name in added if not claims[name]]
    alone = len(removed) == len(free) == 1
    scored = [(_likeness(old, before[old], new, added[new], alone), old, new) for old in removed for new in free]
    used: set[str] = set()
    for score, old, new in sorted(scored, reverse=True):
        if score >= 1 and used.isdisjoint((old, new)):
            used |= {old, new}
            yield old, new


def _earlier_names(field: Document) -> set[str]:
    earlier = field.get("renamedFrom") or []
    return {earlier} if isinstance(earlier, str) else set(earlier)


def _likeness(old: str, was: Document, new: str, now: Document, alone: bool) -> float:
    """It takes two signs, of which the type counts for most."""
    same_type = (was.get("type"), was.get("reference")) == (now.get("type"), now.get("reference"))
    same_label = "label" in was and was["label"] == now.get("label")
    ratio = 1.0 if old in new or new in old else SequenceMatcher(None, old, new).ratio()
    return 0.7 * same_type + 0.6 * same_label + 0.3 * alone + (0.6 * ratio if ratio >= 0.6 else 0)
