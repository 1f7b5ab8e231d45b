"""Which fields a caller may not read, and what that leaves of an item."""

from tenon.identity.v1.resolver_pb2 import Grants
from tenon_model import jsontext
from tenon_model.caching import cached
from tenon_model.items.masking import MASKED_TYPES, PARENT, Use
from tenon_model.items.permissions import PermissionSet
from tenon_model.objects.system_fields import ID
from tenon_model.rights import may_read, on_fields
from tenon_registry.entries import IndexedEntry
from tenon_registry.index import EffectiveObject, Index
from tenon_registry.rights import resolve_grants


class FieldVisibility:
    """One caller, for one read. Without grants it sees every field."""

    def __init__(self, index: Index, grants: Grants | None, *, public_form: bool = False) -> None:
        self._index = index
        self.public_form = public_form
        self._hidden = frozenset() if grants is None else _hidden_fields(index, grants)

    def sees(self, whole: IndexedEntry | EffectiveObject) -> str:
        """The document's text, which is the very same object if nothing in it is hidden."""
        if not (self.public_form or self._hidden):
            return whole.text
        kind = whole.key.type if isinstance(whole, IndexedEntry) else "object"
        form = whole.maskable.public if self.public_form else whole.maskable
        return form.masked(self._is_hidden) if self._hidden and kind in MASKED_TYPES else form.text

    def _is_hidden(self, use: Use) -> bool:
        if len(use) == 2:
            return use in self._hidden
        name: str | None = use[0]
        for step in use[1:]:
            if (name, step) in self._hidden:
                return True
            if (effective := self._index.effective(name) if name else None) is None:
                break
            field = effective.document["fields"].get(step, {})
            own = name if field.get("type") == "tree" else None
            name = effective.master if step == PARENT else field.get("reference") or own
        return False


def _hidden_fields(index: Index, grants: Grants) -> frozenset[Use]:
    held = resolve_grants(index, grants)
    hidden = _unreadable(tuple(entry.text for entry in held.binding if entry.document.get("fields")))
    if objects := index.guarded_objects():
        capabilities = set(held.capabilities)
        hidden |= {
            (effective.entry.key.name, name)
            for effective in objects
            for name in effective.guarded
            if name != ID and not may_read(effective.document["fields"][name], capabilities)
        }
    return hidden


@cached(16, per_character=4)
def _unreadable(sets: tuple[str, ...]) -> frozenset[Use]:
    given = on_fields(PermissionSet.model_validate(jsontext.load(text)) for text in sets)
    return frozenset(tuple(key.split(".")) for key in given if not given[key].readable and not key.endswith(f".{ID}"))
