"""An item as it is served to someone who may not read some of the fields that it names."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Final, TypeAlias

from tenon_model import jsontext
from tenon_model.items.places.rules import walk_item
from tenon_model.items.places.walk import Place, Steps
from tenon_model.items.rewrites import without_parts
from tenon_model.jsontext import Document

PARENT: Final = "$parent"
DATASET: Final = "$dataset"
Use: TypeAlias = tuple[str, ...]
"""An object, and then the fields that lead from it through lookups. PARENT leads to its master.

Or DATASET, a dataset's name, and one of its dimensions or measures or a path from its object.
"""

# With a part missing these would do something else, such as delete more rows.
_INDIVISIBLE = frozenset({"action", "flow", "hook", "mapping", "permission"})
_INDIVISIBLE_ENTRIES = frozenset({"actions", "activityMilestones", "indexes", "validations"})
_SETTINGS = (("config",), ("interfaceConfig",))
_REMEMBERED_FORMS = 16


class Maskable:
    """One document. It is walked when first asked for, and each masked form is built once."""

    def __init__(self, type_name: str, text: str) -> None:
        self._type_name = type_name
        self._text = text
        self._forms: dict[frozenset[Use], str | None] = {}

    def masked(self, is_hidden: Callable[[Use], bool]) -> str | None:
        """The text without what needs a hidden field, or None if the item makes no sense without that."""
        hidden = frozenset(filter(is_hidden, self._uses))
        if not hidden:
            return self._text
        forms = self._forms
        if hidden not in forms:
            document = jsontext.load(self._text)
            parts = {part for use, part in _needs(self._type_name, document) if use in hidden}
            if len(forms) >= _REMEMBERED_FORMS:
                forms = self._forms = {}
            forms[hidden] = None if () in parts else jsontext.dump(without_parts(document, parts) | {"_masked": True})
        return forms[hidden]

    @cached_property
    def _uses(self) -> frozenset[Use]:
        return frozenset(use for use, _ in _needs(self._type_name, jsontext.load(self._text)))


def _needs(type_name: str, document: Document) -> Iterator[tuple[Use, Steps]]:
    """Each use of a field, with the part of the document that goes with it."""
    walk = walk_item(type_name, document, mentions=True)
    for place in walk.places:
        if place.field:
            yield (place.name, place.field, *place.onward), _part(type_name, place)
    for place in walk.parent_places:
        yield (place.name, PARENT, str(place.field)), place.holder
    for place in walk.dataset_places:
        yield (DATASET, place.name, str(place.field), *place.onward), place.holder


def _part(type_name: str, place: Place) -> Steps:
    holder = place.holder
    if type_name in _INDIVISIBLE:
        return ()
    if type_name in ("object", "object_extension") and holder[0] in _INDIVISIBLE_ENTRIES:
        return holder[:2]
    # A filter is never loosened, or "Suspects" would list everyone. What it filters goes instead.
    for position, step in enumerate(place.steps[:-1]):
        if step in ("filter", "filterBy") and holder[:position] != ("fields",):  # a field may have that name
            return () if holder[:position] in _SETTINGS else holder[:position]
    return holder
