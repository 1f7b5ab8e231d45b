"""Mappings, which say what field a column feeds where its heading does not: a request's own, and stored items."""

from typing import Any, Literal, TypeVar

import msgspec

from tenon.registry.v1.registry_pb2 import GetItemRequest
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_model import jsontext
from tenon_model.errors import quoted
from tenon_records.schema.snapshots import SchemaSnapshot
from tenon_records.transfer.formats.tables import refuse
from tenon_records.transfer.imports.options import Options, Source

T = TypeVar("T")


class Mapping(msgspec.Struct, frozen=True):
    """Headings, with the source that each list of them makes. A source with no field drops its columns."""

    entries: list[tuple[list[str], Source]]
    is_complete: bool = False
    """Whether the other columns are left out, rather than matched by their headings."""
    mode: str = ""
    key: tuple[str, ...] = ()


class _InlineEntry(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    source_field: str
    target_field: str
    target_label: str = ""
    transform: Literal["none", "uppercase", "lowercase", "trim", "date_format", "lookup"] = "none"
    default_value: Any = None
    required: bool = False


class _Parameters(msgspec.Struct, rename="camel"):
    value: Any = None
    value_map: dict[str, Any] = {}
    separator: str = " "


class _StoredEntry(msgspec.Struct):
    source: str | list[str]
    target: str | list[str]
    transform: Literal["none", "constant", "lookup", "split", "join", "map"] = "none"
    params: _Parameters = msgspec.field(default_factory=_Parameters)


class _Stored(msgspec.Struct, rename="camel"):
    target_object: str
    field_mapping: list[_StoredEntry]
    mode: Literal["insert", "update", "upsert"] = "insert"
    upsert_key: tuple[str, ...] = ()


def mapping_for(options: Options, object_name: str, registry: RegistryServiceStub, schema: SchemaSnapshot) -> Mapping:
    if not options.mapping_name:
        return _inline(options.mapping or {})
    if options.mapping:
        refuse("Give `mapping` or `mappingName`, and not both.")
    served = registry.GetItem(GetItemRequest(at=schema.position, type="mapping", name=options.mapping_name))
    item, subject = jsontext.load(served.item.text), f"The mapping {quoted(options.mapping_name)}"
    if item.get("_disabled"):
        refuse(f"{subject} belongs to a package that is disabled. Enable it first.")
    stored = _read(item, _Stored, subject)
    if stored.target_object != object_name:
        refuse(f"{subject} is not for {quoted(object_name)}. Choose one that is.")
    entries = [entry for each in stored.field_mapping for entry in _entries(each)]
    return Mapping(entries, True, stored.mode, stored.upsert_key)


def _inline(given: Any) -> Mapping:
    if isinstance(given, dict):
        mapping = _read(given, dict[str, str | None], "`mapping`")
        return Mapping([([heading], Source(target or "", [])) for heading, target in mapping.items()])
    entries = []
    for each in _read(given, list[_InlineEntry], "`mapping`"):
        source = Source(each.target_field, [], default=each.default_value, required=each.required)
        if each.transform in ("uppercase", "lowercase"):  # the others are done to every cell of their kind
            source.transform = each.transform
        entries.append(([each.source_field], source))
    return Mapping(entries)


def _entries(entry: _StoredEntry) -> list[tuple[list[str], Source]]:
    headings, targets = ([each] if isinstance(each, str) else each for each in (entry.source, entry.target))
    separator = entry.params.separator
    if entry.transform == "split":
        return [(headings[:1], Source(each, [], "split", at, separator or " ")) for at, each in enumerate(targets)]
    source = Source(next(iter(targets), ""), [], "none" if entry.transform == "lookup" else entry.transform)
    source.value = entry.params.value_map if entry.transform == "map" else entry.params.value
    source.separator = separator
    return [({"constant": [], "join": headings}.get(entry.transform, headings[:1]), source)]


def _read(value: Any, kind: type[T], subject: str) -> T:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        refuse(f"{subject} cannot be used: {str(error)[:200]}. Mend it.", option="mapping")
