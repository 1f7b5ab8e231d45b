"""Holds a document against the tables of keys: which of its keys refuse it, and which do nothing."""

import difflib
from collections.abc import Iterator
from functools import cache
from typing import Any, Final

import msgspec

from tenon_model.errors import Issue, ToleratedIssue, quoted
from tenon_model.items.reference_sites.walk import Steps, path_of
from tenon_model.items.schema_keys.objects import EXTENSION, FIELD, OBJECT, PICKLIST, PICKLIST_EXTENSION, RULE
from tenon_model.items.schema_keys.permissions import PERMISSION
from tenon_model.items.schema_keys.spec import ANY_NAME, Effect, Keys, KeySpec, Limits, enforced
from tenon_model.jsontext import Document
from tenon_model.objects.field_types import COMPUTED, FIELD_TYPES
from tenon_model.objects.management import USER_ACTIONS, closed_by_manager, user_action
from tenon_model.objects.system_fields import ID, ORGANIZATION, declarable_restrictions, system_field_names

TABLES: Final[dict[str, Keys]] = {
    "object": OBJECT,
    "object_extension": EXTENSION,
    "picklist": PICKLIST,
    "picklist_extension": PICKLIST_EXTENSION,
    "permission": PERMISSION,
}

_ROOTS = {name: enforced(keys=keys) for name, keys in TABLES.items()}
_NAMED = 20
_SWITCHED_OFF = {"enabled": False, "active": False, "isActive": False, "disabled": True}
_FOREIGN = frozenset({"encrypted", "encryption", "encryptionconfig", "referencefilters", "constraints", "deny"})
"""Restrictions of other products, and of earlier versions of ObjectStack."""
_COMMON_WORDS = frozenset({
    "active", "api", "else", "enabled", "events", "fields", "filter", "format", "initial", "length", "methods",
    "options", "role", "schema", "storage", "then", "values", "when",
})  # fmt: skip
"""Outside their own place, these are not taken for restrictions."""


class KeyFinding(msgspec.Struct, frozen=True):
    """A key that does not do what it says."""

    steps: Steps
    message: str
    refuses: bool = False
    closes: Limits = Limits.VALUES
    """What must be closed while an item that was stored with it is served."""

    @property
    def path(self) -> str:
        return path_of(self.steps)


def review(type_name: str, body: Document) -> list[KeyFinding]:
    """For a body that passed `inspect_item`."""
    if type_name not in TABLES:
        return []
    remarks: list[KeyFinding] = []
    _within(_ROOTS[type_name], body, (), remarks)
    if type_name == "object":
        remarks += _contradictions(body)
    elif type_name == "permission":
        message = "does not switch a permission set off. Remove it, and disable the item instead"
        off = (key for key, value in _SWITCHED_OFF.items() if body.get(key) is value)
        remarks += (KeyFinding((key,), message, True, Limits.ACCESS) for key in off)
    return remarks


def refusing_keys(type_name: str, body: Document) -> list[Issue]:
    """The restrictions that would be ignored."""
    refusing = (remark for remark in review(type_name, body) if remark.refuses)
    return [ToleratedIssue(remark.path, remark.message, "unenforceable") for remark in refusing]


def idle_keys(type_name: str, body: Document) -> Iterator[str]:
    """A sentence for each reason why keys of the document do nothing, which names them."""
    paths: dict[str, list[str]] = {}
    for remark in review(type_name, body):
        if not remark.refuses:
            paths.setdefault(remark.message, []).append(remark.path)
    for reason, found in paths.items():
        more = f" and {len(found) - _NAMED:,} more" if len(found) > _NAMED else ""
        named = ", ".join(map(repr, found[:_NAMED])) + more
        yield f"{named} {'does' if len(found) == 1 else 'do'} nothing: {reason}."


def _within(parent: KeySpec, value: Any, at: Steps, found: list[KeyFinding]) -> None:
    if isinstance(value, list):
        for position, element in enumerate(value):
            _within(parent, element, (*at, position), found)
    elif isinstance(value, dict):
        for key, inner in value.items():
            if spec := parent.keys.get(key) or parent.keys.get(ANY_NAME):
                if inner is not None and not spec.takes_any:
                    _known(spec, inner, (*at, key), value.get("type"), found)
            elif not key.startswith("_"):
                found.append(_unknown(parent, key, inner, (*at, key[:80])))


def _known(spec: KeySpec, value: Any, at: Steps, holder_type: Any, found: list[KeyFinding]) -> None:
    if spec.check and (error := spec.check(value)):
        found.append(KeyFinding(at, error, True, spec.limits or Limits.VALUES))
    elif _asks_nothing(spec, value):
        return
    elif spec.reason:
        found.append(KeyFinding(at, spec.reason, spec.effect is Effect.REFUSED))
    elif spec.types is not None and holder_type not in spec.types:
        unwritten = holder_type in FIELD_TYPES and FIELD_TYPES[holder_type].kind in COMPUTED
        if spec.limits and not unwritten:
            message = f"cannot be enforced on the type {holder_type}. Remove it, or change the type"
            found.append(KeyFinding(at, message, True))
        else:
            found.append(KeyFinding(at, f"the type {holder_type} has no use for that"))
    elif isinstance(value, str) and (reason := spec.values.get(value)):
        found.append(KeyFinding(at, reason))
    elif spec.keys and spec.effect is Effect.ENFORCED:
        _within(spec, value, at, found)


def _asks_nothing(spec: KeySpec, value: Any) -> bool:
    empty = not value and spec.neutral is False and value in ([], {}, "")
    return value is None or empty or (type(value) is type(spec.neutral) and value == spec.neutral)


def _unknown(parent: KeySpec, key: str, value: Any, at: Steps) -> KeyFinding:
    word = _folded(key)
    name = _aliases(parent).get(word) or _meant(parent, word)
    if name and (spec := parent.keys[name]).limits:
        message = f"is no key, so it would restrict nothing. Write {quoted(name)}, or remove it"
        # An alias may say the opposite of its key, as `writable` does.
        harmless = word not in _aliases(parent) and _asks_nothing(spec, value)
        return KeyFinding(at, message, True, Limits.VALUES if harmless else spec.limits)
    if parent.closed:
        message = f"is no key here. Use one of {', '.join(parent.keys)}"
        return KeyFinding(at, message, True, parent.limits or Limits.VALUES)
    if not name and word in _FOREIGN:
        return KeyFinding(at, "is a restriction that Tenon does not have. Remove it", True)
    if not name and word in _restrictions():
        name, spec, locations = _restrictions()[word]
        message = f"restricts nothing here. Remove it, or write it as {quoted(name)} in {' or '.join(locations)}"
        return KeyFinding(
            at, message, True, Limits.VALUES if _asks_nothing(spec, value) else spec.limits or Limits.VALUES
        )
    return KeyFinding(at, "Tenon knows no such key")


def _folded(key: str) -> str:
    """Without what sets `is_read_only` apart from `readonly`."""
    word = key.lower().replace("_", "").replace("-", "").strip()
    return word.removeprefix("is")


def _meant(parent: KeySpec, word: str) -> str | None:
    """A longer word that merely begins like a key, such as `internalId`, is no misspelling of it."""
    letters, slack = set(word), 1 + len(word) // 12
    names = {
        folded: name
        for folded, name, theirs in _names(parent)
        if abs(len(folded) - len(word)) <= slack and len(letters - theirs) <= slack
    }
    if not names:
        return None
    close = difflib.get_close_matches(word, names, n=1, cutoff=0.8)
    close = close or [folded for folded in names if sorted(folded) == sorted(word)]
    return names[close[0]] if close else None


@cache
def _names(parent: KeySpec) -> list[tuple[str, str, set[str]]]:
    """Each key folded, as it is written, and its letters."""
    return [(_folded(name), name, set(_folded(name))) for name in parent.keys]


@cache
def _aliases(parent: KeySpec) -> dict[str, str]:
    return {_folded(alias): name for name, spec in parent.keys.items() for alias in spec.aliases}


@cache
def _restrictions() -> dict[str, tuple[str, KeySpec, list[str]]]:
    """By each folded name and alias: the restriction, and the places where it belongs."""
    locations = {
        "an object": OBJECT,
        "an object's 'enable'": OBJECT["enable"].keys,
        "a field": FIELD,
        "a validation rule": RULE,
        "a permission set": PERMISSION,
        "a field permission": PERMISSION["fields"].keys[ANY_NAME].keys,
        "a row policy": PERMISSION["rowLevelSecurity"].keys,
    }
    found: dict[str, tuple[str, KeySpec, list[str]]] = {}
    for location, keys in locations.items():
        for name, spec in keys.items():
            for word in map(_folded, (name, *spec.aliases)) if spec.limits and not spec.reason else ():
                if found.setdefault(word, (name, spec, []))[0] == name:
                    found[word][2].append(location)
    return {word: entry for word, entry in found.items() if word not in _COMMON_WORDS}


def _contradictions(body: Document) -> Iterator[KeyFinding]:
    """Restrictions that another part of the same object cancels."""
    system, tenancy = system_field_names(body), body.get("tenancy") or {}
    if ORGANIZATION not in system and tenancy.get("enabled") is not False:
        for key in ("enabled", "tenantField"):
            if tenancy.get(key):
                message = f"cannot keep organizations apart, since systemFields leaves out {ORGANIZATION}. Remove one"
                yield KeyFinding(("tenancy", key), message, True, Limits.ACCESS)
    for operation in sorted(USER_ACTIONS.keys() - closed_by_manager(body)):
        if user_action(body, operation) is False:
            message = "it only hides a button, unless managedBy is 'engine-owned' or 'append-only'"
            yield KeyFinding(("userActions", USER_ACTIONS[operation]), message)
    for name in system:
        kept = {"required", "readonly", "storage", "deleteBehavior", *declarable_restrictions(name)}
        for key, value in ((body.get("fields") or {}).get(name) or {}).items():
            spec = FIELD.get(key)
            if spec and spec.limits and key not in kept and (name, key) != (ID, "unique") and value:
                message = "cannot be enforced on a system field. Remove it, or use an index or a validation rule"
                yield KeyFinding(("fields", name, key), message, True)
