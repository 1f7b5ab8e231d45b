"""An effective object, typed: what storage, seeds and records work from."""

from graphlib import TopologicalSorter

import msgspec

from tenon_model import jsontext, limits
from tenon_model.caching import cached
from tenon_model.expressions import record_fields
from tenon_model.jsontext import Document
from tenon_model.objects.field_cache import FieldCache, field_key
from tenon_model.objects.field_types import Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.platform import ATTACHMENT, may_be_parent
from tenon_model.objects.renames import earlier_names
from tenon_model.objects.system_fields import ID, ORGANIZATION, system_field, system_field_names

_BYTES_PER_CHARACTER = 20
_last_fields: FieldCache[Field] = FieldCache(4, per_byte=_BYTES_PER_CHARACTER)


class IndexDefinition(msgspec.Struct, frozen=True):
    """An index that an object declares."""

    fields: tuple[str, ...]
    unique: bool = False
    per_organization: bool = False


class ObjectDefinition(msgspec.Struct, frozen=True):
    """An object with its extensions merged in, as typed values."""

    name: str
    label: str
    package_id: str
    """Empty if no package owns it."""
    fields: dict[str, Field]
    """`id` first, then in display order."""
    name_field: str | None
    walled: bool
    """Whether each row belongs to an organization."""
    has_table: bool
    sharing_model: str
    private_access: bool
    """Whether a permission on `*` reaches it only with view-all or modify-all."""
    master: Field | None
    """The field that points to the `parent` record."""
    indexes: tuple[IndexDefinition, ...]
    """The declared ones, and one for each unique field."""
    rules: tuple[Document, ...]
    """The validation rules that can block a write, in the order in which they run."""
    formulas: tuple[Field, ...]
    """Each comes after the formulas that it reads."""
    tracks_history: bool
    """Whether its events are kept for good."""
    file_fields: tuple[Field, ...]
    takes_attachments: bool
    renamed_from: tuple[str, ...]

    @classmethod
    def of(cls, effective: Document) -> "ObjectDefinition":
        """Raises graphlib.CycleError if formulas read each other, which `inspect_effective` reports."""
        system = system_field_names(effective)
        bodies: Document = {ID: {}} | (effective.get("fields") or {})
        for name in system:
            bodies[name] = system_field(name, bodies[name])
        indexes = _indexes(effective, bodies, ORGANIZATION in system)
        room: dict[str, int] = {}
        for index in sorted(indexes, key=lambda index: len(index.fields)):
            room |= dict.fromkeys(index.fields, limits.INDEXED_BYTES // len(index.fields))
        earlier, made = _last_fields.last(effective["name"]), {}
        for name, body in bodies.items():
            key = field_key(name, body, is_system := name in system, size := room.get(name))
            made[key] = earlier.get(key) or Field.of(
                name, body, effective["name"], system=is_system, indexed_bytes=size
            )
        _last_fields.keep(effective["name"], made)
        fields = dict(zip(bodies, made.values(), strict=True))
        rules = [rule for rule in effective.get("validations") or () if can_block(rule)]
        enable = effective.get("enable")
        return cls(
            name=effective["name"],
            label=effective.get("label") or effective["name"],
            package_id=effective.get("_packageId") or "",
            fields=fields,
            name_field=effective.get("nameField"),
            walled=ORGANIZATION in system,
            has_table=(effective.get("datasource") or "default") == "default",
            sharing_model=effective.get("sharingModel") or "private",
            private_access=(effective.get("access") or {}).get("default") == "private",
            master=_master(fields, effective.get("sharingModel") == "controlled_by_parent"),
            indexes=indexes,
            rules=tuple(sorted(rules, key=lambda rule: 100 if rule.get("priority") is None else rule["priority"])),
            formulas=_in_order(fields),
            tracks_history=isinstance(enable, dict) and enable.get("trackHistory") is True,
            file_fields=tuple(field for field in fields.values() if field.kind is Kind.FILE),
            renamed_from=earlier_names(effective),
            takes_attachments=may_be_parent(effective, ATTACHMENT),
        )

    @staticmethod
    @cached(16, per_character=_BYTES_PER_CHARACTER)
    def load(text: str) -> "ObjectDefinition":
        """A change is checked, planned and then used, and is the next one's start. The result is shared by them all."""
        return ObjectDefinition.of(jsontext.load(text))

    def holder(self, field: Field) -> str:
        """The package that the field comes from."""
        return self.package_id if field.extension is None else field.extension


def can_block(rule: Document) -> bool:
    return rule.get("active") is not False and (rule.get("severity") or "error") == "error"


def _indexes(effective: Document, bodies: Document, walled: bool) -> tuple[IndexDefinition, ...]:
    declared = [((name,), body["unique"]) for name, body in bodies.items() if body.get("unique")]
    declared += [(tuple(index["fields"]), index.get("unique")) for index in effective.get("indexes") or ()]
    return tuple(
        dict.fromkeys(
            IndexDefinition(
                names, bool(unique), walled and unique in (True, "organization") and ORGANIZATION not in names
            )
            for names, unique in declared
            # A summary is computed on read, so there is nothing to index.
            if all(name in bodies and bodies[name]["type"] != "summary" for name in names)
        )
    )


def _master(fields: dict[str, Field], lookup_will_do: bool) -> Field | None:
    masters = sorted(
        (field for field in fields.values() if field.type == "master_detail"), key=lambda f: not f.required
    )
    if lookup_will_do:
        masters += (
            field for field in fields.values() if field.type == "lookup" and field.required and not field.multiple
        )
    return masters[0] if masters else None


def _in_order(fields: dict[str, Field]) -> tuple[Field, ...]:
    reads = {name: record_fields(field.formula) for name, field in fields.items() if field.formula}
    graph = {name: sorted(read & reads.keys()) for name, read in reads.items()}
    return tuple(fields[name] for name in TopologicalSorter(graph).static_order())
