"""An object as it is served: its own document, its extensions' parts, and what Tenon adds."""

from collections.abc import Callable, Sequence

from tenon_model.jsontext import Document
from tenon_model.objects.system_fields import ID, SYSTEM_FIELDS, system_field, system_field_names

_TITLE_TYPES = {"text", "textarea", "email", "url", "markdown", "html", "richtext"}
_TITLE_NAMES = ("name", "title", "subject", "label", "full_name", "display_name")


def effective_object(
    base: Document,
    owner: str,
    extensions: Sequence[tuple[str, Document]],
    options_of: Callable[[str, str], list[Document] | None],
) -> Document:
    """The result shares unchanged parts with the inputs. Of two fields of one name, the first holder's is kept.

    `options_of` takes a picklist's name, and the package whose field uses it.
    """
    effective = _unmarked(base).copy()
    fields = {name: _unmarked(field) for name, field in (base.get("fields") or {}).items()}
    system = system_field_names(base)
    effective["fields"] = fields
    for key in ("validations", "indexes"):
        if base.get(key):
            effective[key] = [_unmarked(entry) for entry in base[key]]
    for package_id, extension in _in_order(extensions):
        _merge(effective, extension, {"_packageId": package_id}, system)
    for name, field in fields.items():
        user = field.get("_packageId") or owner
        if field.get("picklist") is not None and (options := options_of(field["picklist"], user)) is not None:
            fields[name] = field | {"options": options}
    if name_field := base.get("nameField") or base.get("displayNameField") or _title_field(fields, system):
        effective["nameField"] = name_field
    for name in system:
        if name in fields:
            fields[name] = fields[name] | system_field(name, fields[name])
        elif name != ID:
            fields[name] = dict(SYSTEM_FIELDS[name])
    return effective | {"_packageId": owner} if owner else effective


def taken_fields(base: Document, extensions: Sequence[tuple[str, Document]]) -> list[tuple[str, str, str | None]]:
    """Each name held twice: the field, the package that wants it, and the one that holds it (None: the object)."""
    holders: dict[str, str | None] = dict.fromkeys([*(base.get("fields") or ()), *system_field_names(base)])
    taken = []
    for package_id, extension in _in_order(extensions):
        for name in extension.get("fields") or ():
            if name in holders:
                taken.append((name, package_id, holders[name]))
            holders.setdefault(name, package_id)
    return taken


def _in_order(extensions: Sequence[tuple[str, Document]]) -> list[tuple[str, Document]]:
    return sorted(
        extensions, key=lambda pair: (200 if pair[1].get("priority") is None else pair[1]["priority"], pair[0])
    )


def _merge(effective: Document, extension: Document, mark: Document, system: list[str]) -> None:
    for name, field in (extension.get("fields") or {}).items():
        if name not in system:
            effective["fields"].setdefault(name, field | mark)
    for key in ("validations", "indexes"):
        if extension.get(key):
            effective[key] = [*(effective.get(key) or ()), *(entry | mark for entry in extension[key])]
    for key in ("label", "pluralLabel", "description"):
        if extension.get(key) is not None:
            effective[key] = extension[key]


def _unmarked(part: Document) -> Document:
    """Only Tenon says which package a part comes from."""
    return {key: value for key, value in part.items() if key != "_packageId"} if "_packageId" in part else part


def _title_field(fields: Document, system: list[str]) -> str | None:
    names = [
        name
        for name, field in fields.items()
        if name not in system
        and "_packageId" not in field
        and (field["type"] in _TITLE_TYPES or (field["type"] == "formula" and field.get("returnType") == "text"))
    ]
    return min(names, key=lambda name: (name not in _TITLE_NAMES, not name.endswith(("_name", "_title"))), default=None)
