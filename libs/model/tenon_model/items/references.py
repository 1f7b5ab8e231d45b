"""What an item refers to."""

from dataclasses import dataclass

from tenon_model.items.places.rules import walk_item
from tenon_model.items.places.walk import path_of
from tenon_model.jsontext import Document


@dataclass(frozen=True, slots=True)
class Reference:
    """An item, or with `field` one field of an object. `path` is the place in the referring document."""

    type: str
    name: str
    field: str | None
    path: str


def references(type_name: str, body: Document) -> list[Reference]:
    """Leaves out stock names, the fields of `sys_` objects, and what an object or extension says of its own fields."""
    return [
        Reference(place.type, place.name, place.field, path_of(place.steps))
        for place in walk_item(type_name, body).places
        if place.binding
    ]
