"""What an item refers to."""

import msgspec

from tenon_model.items.reference_sites.rules import walk_item
from tenon_model.items.reference_sites.walk import ReferenceSite, Walk, path_of
from tenon_model.jsontext import Document


class Reference(msgspec.Struct, frozen=True):
    """An item, or with `field` one field of an object. `path` is the place in the referring document."""

    type: str
    name: str
    field: str | None
    path: str
    via: tuple[str, ...] = ()
    """The lookups that lead from the named object to the field's own."""


def references(type_name: str, body: Document) -> list[Reference]:
    """Leaves out stock names, the fields of `sys_` objects, and what an object or extension says of its own fields."""
    return _binding(walk_item(type_name, body).sites)


def all_references(walk: Walk) -> tuple[list[Reference], list[Reference], list[Reference]]:
    """The `references`, the fields read on `parent`, and those at the end of lookups.

    The last two are given under the object that they start from, since only merged forms tell where they lead.
    """
    return _binding(walk.sites), _binding(walk.parent_sites), _binding(walk.path_sites)


def _binding(sites: list[ReferenceSite]) -> list[Reference]:
    return [
        Reference(site.type, site.name, site.field, path_of(site.steps), site.via) for site in sites if site.binding
    ]
