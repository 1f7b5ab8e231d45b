"""What an item refers to."""

from dataclasses import dataclass

from tenon_model.items.reference_sites.rules import walk_item
from tenon_model.items.reference_sites.walk import ReferenceSite, path_of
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
    return _binding(walk_item(type_name, body).sites)


def references_and_parent_reads(type_name: str, body: Document) -> tuple[list[Reference], list[Reference]]:
    """A field read on `parent` is given under the object's own name, since only its merged form tells the master."""
    walk = walk_item(type_name, body)
    return _binding(walk.sites), _binding(walk.parent_sites)


def _binding(sites: list[ReferenceSite]) -> list[Reference]:
    return [Reference(site.type, site.name, site.field, path_of(site.steps)) for site in sites if site.binding]
