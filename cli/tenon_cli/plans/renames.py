"""Spots a removed object, field or option and an added one that look like one under a new name."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from tenon_client.writes import Plan
from tenon_model.jsontext import Document


def likely_renames(plan: Plan) -> Iterator[Document]:
    """Only where the values would stay behind, which a revert's do not."""
    yield from _objects(plan)
    yield from _options(plan)
    added = {(step.object, step.field) for step in plan.storage if step.action == "add"}
    for change in plan.changes:
        if change.type in ("object", "object_extension") and change.before and change.after:
            pairs = _pairs(change.before.get("fields") or {}, change.after.get("fields") or {})
            yield from (
                {"object": change.name, "field": new, "renamedFrom": old}
                for old, new in pairs
                if (change.name, new) in added
            )


def _objects(plan: Plan) -> Iterator[Document]:
    whole = {(step.object, step.action) for step in plan.storage if not step.field}
    objects = [change for change in plan.changes if change.type == "object"]
    before = {each.name: each.before for each in objects if each.before and (each.name, "retire") in whole}
    after = {each.name: each.after for each in objects if each.after and (each.name, "create") in whole}

    def outline(bodies: Document) -> Document:
        """The same fields say as much of an object as the same type does of a field."""
        return {name: body | {"type": sorted(body.get("fields") or ())} for name, body in bodies.items()}

    for old, new in _pairs(outline(before), outline(after)):
        yield {"object": new, "renamedFrom": old}


def _options(plan: Plan) -> Iterator[Document]:
    invalid = {(step.object, step.field) for step in plan.storage if step.action == "keep_invalid"}

    def options(body: Document) -> Document:
        return {each["value"]: each for each in body.get("options") or ()}

    for change in plan.changes if invalid else ():
        if change.before and change.after and change.type == "picklist":
            for old, new in _pairs(options(change.before), options(change.after)):
                yield {"picklist": change.name, "option": new, "renamedFrom": old}
        elif change.before and change.after and change.type in ("object", "object_extension"):
            before = change.before.get("fields") or {}
            for name, field in (change.after.get("fields") or {}).items():
                was = before.get(name) if (change.name, name) in invalid else None
                for old, new in _pairs(options(was), options(field)) if was else ():
                    yield {"object": change.name, "field": name, "option": new, "renamedFrom": old}


def hint(rename: Document) -> str:
    *owners, new, old = rename.values()
    subject = f"the option {old} of {'.'.join(owners)}" if "option" in rename else ".".join([*owners, old])
    kept = "values" if rename.keys() & {"field", "option"} else "records"
    return f"If {subject} is now {new}, give {new} `renamedFrom: {old}` to keep its {kept}."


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
