"""One field, typed."""

from typing import Any, Literal

import msgspec

from tenon_model.expressions import source_of
from tenon_model.jsontext import Document
from tenon_model.numbers import Number
from tenon_model.objects.autonumber import Autonumber
from tenon_model.objects.field_types import COMPUTED, FIELD_TYPES, STRUCTURED, Kind
from tenon_model.objects.renames import earlier_names


class Summary(msgspec.Struct, frozen=True):
    """A roll-up of a field of an object's child records."""

    object: str
    function: str
    field: str | None
    relationship_field: str | None
    filter: Any


class Field(msgspec.Struct, frozen=True):
    """One field of an object."""

    name: str
    type: str
    kind: Kind
    label: str
    multiple: bool
    form: str
    """Fields of one form can share a column. A change of form converts the values."""
    system: bool
    extension: str | None
    """The package whose extension holds the field. None for the object's own."""
    required: bool
    readonly: bool
    searchable: bool
    default: Any
    """A value, a token (`NOW()`, `current_user`), a CEL envelope, or None."""
    min_length: int | None
    max_length: int | None
    min: Number | None
    max: Number | None
    scale: int | None
    value_domain: str | None
    is_link: bool
    """Whether it is text that a screen shows as a link."""
    indexed_bytes: int | None
    """The most that a value may take, if an index holds it."""
    options: dict[str, str | None]
    """Each value, with its `visibleWhen`. A field with no options takes any value."""
    reference: str | None
    on_delete: Literal["set_null", "cascade", "restrict"] | None
    """What deleting the referenced record does to this one."""
    formula: str | None
    summary: Summary | None
    autonumber: Autonumber | None
    required_when: str | None
    readonly_when: str | None
    renamed_from: tuple[str, ...]
    body: Document

    @classmethod
    def of(
        cls, name: str, body: Document, object_name: str, *, system: bool = False, indexed_bytes: int | None = None
    ) -> "Field":
        field_type = FIELD_TYPES[body["type"]]
        kind = field_type.kind
        multiple = bool(body.get("multiple")) if field_type.multiple is None else field_type.multiple
        options = (body.get("options") or []) if kind is Kind.OPTION else []
        required = bool(body.get("required") or (body.get("storage") or {}).get("notNull"))
        ranged = kind is Kind.NUMBER
        reference = _reference(body, object_name) if kind is Kind.REFERENCE else None
        return cls(
            name=name,
            type=body["type"],
            kind=kind,
            label=body.get("label") or name,
            multiple=multiple,
            form=f"{kind}{f':{reference}' if reference else ''}{'[]' if multiple else ''}",
            system=system,
            extension=body.get("_packageId"),
            required=required and kind is not Kind.AUTONUMBER and kind not in COMPUTED,
            readonly=bool(body.get("readonly")) or kind is Kind.AUTONUMBER,
            searchable=bool(body.get("searchable")),
            default=_default(body, options, multiple),
            min_length=body.get("minLength"),
            max_length=body.get("maxLength"),
            min=body.get("min") if ranged else None,
            max=body.get("max") if ranged else None,
            scale=body.get("scale") if ranged or kind in COMPUTED else None,
            value_domain=body["valueDomain"] if isinstance(body.get("valueDomain"), str) else None,
            is_link=kind is Kind.TEXT and body.get("format") in ("url", "uri"),
            indexed_bytes=indexed_bytes,
            options={option["value"]: source_of(option.get("visibleWhen")) for option in options},
            reference=reference,
            on_delete=None if system else _on_delete(body, required and not multiple),
            formula=source_of(body["expression"]) if kind is Kind.FORMULA else None,
            summary=_summary(body["summaryOperations"]) if kind is Kind.SUMMARY else None,
            autonumber=Autonumber.of(body) if kind is Kind.AUTONUMBER else None,
            required_when=source_of(body.get("requiredWhen")),
            readonly_when=source_of(body.get("readonlyWhen")),
            renamed_from=earlier_names(body),
            body=body,
        )

    @property
    def stored(self) -> bool:
        return self.kind not in COMPUTED

    @property
    def structured(self) -> bool:
        """Whether a value is a list or any JSON, and so is stored as JSON text."""
        return self.multiple or self.kind in STRUCTURED

    def is_tree_of(self, object_name: str) -> bool:
        """Whether it names a record's parent among that object's records, and so may form no cycle."""
        return self.type == "tree" and self.reference == object_name

    @property
    def default_is_token(self) -> bool:
        return isinstance(self.default, str) and (self.default.upper() == "NOW()" or self.default == "current_user")


def is_envelope(value: Any) -> bool:
    """Whether a default or a seed's value is an expression to evaluate."""
    return isinstance(value, dict) and value.get("dialect") == "cel" and "source" in value


def _default(body: Document, options: list[Document], multiple: bool) -> Any:
    if body.get("defaultValue") is not None:
        return body["defaultValue"]
    marked = [option["value"] for option in options if option.get("default")]
    return None if not marked else marked if multiple else marked[0]


def _reference(body: Document, object_name: str) -> str:
    return "sys_user" if body["type"] == "user" else body.get("reference") or object_name


def _on_delete(body: Document, needed: bool) -> Literal["set_null", "cascade", "restrict"] | None:
    stated = body.get("deleteBehavior")
    if body["type"] == "master_detail":
        return "restrict" if stated in ("restrict", "set_null") else "cascade"
    if body["type"] not in ("lookup", "tree"):
        return None
    return "cascade" if stated == "cascade" else "restrict" if stated == "restrict" or needed else "set_null"


def _summary(body: Document) -> Summary:
    return Summary(
        body["object"], body["function"], body.get("field"), body.get("relationshipField"), body.get("filter")
    )
