"""An item as served to someone who may not read some of its fields, or may not write the environment."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Final, TypeAlias

from tenon_model import jsontext
from tenon_model.items.confidential import public_form
from tenon_model.items.reference_sites.rules import walk_item
from tenon_model.items.reference_sites.walk import ReferenceSite, Steps
from tenon_model.items.rewrites import without_parts
from tenon_model.jsontext import Document

PARENT: Final = "$parent"
MASKED_TYPES: Final = frozenset({"object", "object_extension", "translation"})
"""They define or describe fields. Any other item only names them, or holds their values for the authors."""
Use: TypeAlias = tuple[str, ...]
"""An object, and then the fields that lead from it through lookups. PARENT leads to its master."""

_INDIVISIBLE_ENTRIES = frozenset({"actions", "activityMilestones", "indexes", "validations"})
_REMEMBERED_FORMS = 16


class Maskable:
    """One document. It is walked when first asked for, and each masked form is built once."""

    def __init__(self, type_name: str, text: str) -> None:
        self._type_name = type_name
        self.text = text
        self._forms: dict[frozenset[Use], str] = {}

    def masked(self, is_hidden: Callable[[Use], bool]) -> str:
        """The text without what needs a hidden field."""
        hidden = frozenset(filter(is_hidden, self._uses))
        if not hidden:
            return self.text
        forms = self._forms
        if hidden not in forms:
            document = jsontext.load(self.text)
            parts = {part for use, part in _needs(self._type_name, document) if use in hidden}
            if len(forms) >= _REMEMBERED_FORMS:
                forms = self._forms = {}
            forms[hidden] = jsontext.dump(without_parts(document, parts) | {"_masked": True})
        return forms[hidden]

    @property
    def public(self) -> "Maskable":
        """The document without its confidential parts."""
        return self._public or self

    @cached_property
    def _public(self) -> "Maskable | None":
        document = jsontext.load(self.text)
        shown = public_form(self._type_name, document)
        return None if shown is document else Maskable(self._type_name, jsontext.dump(shown | {"_masked": True}))

    @cached_property
    def _uses(self) -> frozenset[Use]:
        return frozenset(use for use, _ in _needs(self._type_name, jsontext.load(self.text)))


def _needs(type_name: str, document: Document) -> Iterator[tuple[Use, Steps]]:
    """Each use of a field, with the part of the document that goes with it."""
    walk = walk_item(type_name, document, mentions=True)
    for site in (*walk.sites, *walk.path_sites):
        if site.field:
            yield (site.name, *site.via, site.field), _part(site)
    for site in walk.parent_sites:
        yield (site.name, PARENT, str(site.field)), _part(site)


def _part(site: ReferenceSite) -> Steps:
    holder = site.holder
    if holder[0] in _INDIVISIBLE_ENTRIES:
        return holder[:2]
    # A filter is never loosened, or "Suspects" would list everyone. What it filters goes instead.
    for position, step in enumerate(site.steps[:-1]):
        if step in ("filter", "filterBy") and holder[:position] != ("fields",):  # a field may have that name
            return holder[:position]
    return holder
