"""A seed's values for fields that no read shows. Only its object's definition tells which those are."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from tenon_model.items.checksums import canonical
from tenon_model.jsontext import Document
from tenon_model.objects.renames import earlier_names
from tenon_model.objects.values import MASK


def secret_fields(definition: Document) -> set[str]:
    """Of an object or an extension, under their earlier names too. It may be a draft, and so of any shape."""
    fields, found = definition.get("fields"), set()
    for name, field in fields.items() if isinstance(fields, dict) else ():
        if isinstance(field, dict) and (field.get("type") in ("password", "secret") or field.get("internal") is True):
            found |= {name, *earlier_names(field)}
    return found


def masked_fields(seed: Document) -> list[str]:
    return list(dict.fromkeys(name for record in _records(seed) for name, value in record.items() if value == MASK))


def column_path(name: str) -> str:
    """Names a field's values in all records, and tells nothing of any record."""
    return f"records[*].{name}"


def split_cells(seed: Document, fields: Collection[str]) -> tuple[Document, dict[str, Any]]:
    """The seed with MASK for each value of `fields`, and those values by path, masked or not."""
    if not fields or not _records(seed):
        return seed, {}
    records = [
        {name: MASK if name in fields and value not in (None, "") else value for name, value in record.items()}
        for record in seed["records"]
    ]
    masked = seed | {"records": records}
    return masked, {path: seed["records"][position][name] for position, name, path in cells(masked) if name in fields}


def with_cells(masked: Document, secrets: Mapping[str, Any]) -> Document:
    """Undoes `split_cells`, for the paths that `secrets` has."""
    if not (found := [cell for cell in cells(masked) if cell[2] in secrets]):
        return masked
    records = [dict(record) for record in masked["records"]]
    for position, name, path in found:
        records[position][name] = secrets[path]
    return masked | {"records": records}


def without_cells(masked: Document) -> Document:
    kept = [{name: value for name, value in record.items() if value != MASK} for record in _records(masked)]
    return masked | {"records": kept} if kept else masked


def cells(masked: Document) -> Iterator[tuple[int, str, str]]:
    """The position, field and path of each MASK. A path follows its record's key, so records can be reordered."""
    key, seen = masked.get("externalId") or "name", Counter[str]()
    for position, record in enumerate(_records(masked)):
        if names := [name for name, value in record.items() if value == MASK]:
            plain = {name: value for name, value in record.items() if value != MASK}
            identity = {name: plain[name] for name in plain if name in ("id", *(key if type(key) is list else [key]))}
            label = hashlib.sha256(canonical(identity or plain)).hexdigest()[:16]
            seen[label] += 1
            yield from ((position, name, f"records[{label}/{seen[label]}].{name}") for name in names)


def _records(seed: Document) -> list[Document]:
    records = seed.get("records")
    return records if isinstance(records, list) and all(isinstance(each, dict) for each in records) else []
