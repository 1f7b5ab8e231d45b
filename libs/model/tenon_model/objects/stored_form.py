"""Takes out of a saved object what Tenon added when it served it."""

from typing import Any

from tenon_model import jsontext
from tenon_model.items.checksums import canonical
from tenon_model.jsontext import Document
from tenon_model.objects.system_fields import SYSTEM_FIELDS

_MARK = "_packageId"
_MERGED_KEYS = ("label", "pluralLabel", "description", "nameField")


def stored_form(body: Document, stored: Document | None, served: Document | None) -> Document:
    """`served` is the effective form of `stored`. `body` is a caller's, and need not be valid.

    An extension's field that the caller edited stays in, so that the save is refused rather than half ignored.
    """
    stored, served = stored or {}, served or {}
    result = {key: value for key, value in body.items() if not key.startswith("_") or (key in stored and key != _MARK)}
    for key in _MERGED_KEYS:
        if key in result and not _same(served.get(key), stored.get(key)) and _same(result[key], served.get(key)):
            _put_back(result, stored, key)
    for key in ("validations", "indexes"):
        if isinstance(result.get(key), list):
            result[key] = _own_entries(result[key], stored.get(key) or [])
    if isinstance(result.get("fields"), dict):
        result["fields"] = _own_fields(result["fields"], stored.get("fields") or {}, served.get("fields") or {})
    for key in ("validations", "indexes", "fields"):
        if body.get(key) and not result[key] and not stored.get(key):
            _put_back(result, stored, key)
    unchanged = served and _same(_public(body), _public(served))
    return stored if unchanged else result


def _public(document: Document) -> Document:
    return {key: value for key, value in document.items() if not key.startswith("_")}


def _same(left: Any, right: Any) -> bool:
    """Unlike ==, this tells 1 from true and minds the order of keys."""
    return bool(left == right) and jsontext.dump(left) == jsontext.dump(right)


def _put_back(result: Document, stored: Document, key: str) -> None:
    if key in stored:
        result[key] = stored[key]
    else:
        del result[key]


def _own_entries(entries: list[Any], stored: list[Any]) -> list[Any]:
    own = {canonical(entry) for entry in stored if _MARK in entry}
    return [entry for entry in entries if not (isinstance(entry, dict) and _MARK in entry) or canonical(entry) in own]


def _own_fields(fields: Document, stored: Document, served: Document) -> Document:
    own = {}
    for name, field in fields.items():
        if not isinstance(field, dict):
            own[name] = field
        elif name in stored:
            own[name] = _own_field(field, stored[name], served.get(name) or stored[name], served)
        elif field != served.get(name, field if _MARK in field else None) and field != SYSTEM_FIELDS.get(name):
            own[name] = _own_field(field, {}, {}, served)
    return own


def _own_field(field: Document, stored: Document, served: Document, all_served: Document) -> Document:
    own = {key: value for key, value in field.items() if key != _MARK}
    if served.get("system"):
        for key in list(own):
            if key in served and _same(own[key], served[key]):
                _put_back(own, stored, key)
    if own.get("picklist") is not None and "options" in own:
        resolved = (other.get("options") for other in all_served.values() if other.get("picklist") is not None)
        if own["options"] in resolved:
            del own["options"]
    return own
