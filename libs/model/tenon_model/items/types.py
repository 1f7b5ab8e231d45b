"""The item types, and the names that their items may have."""

from collections.abc import Mapping
from types import MappingProxyType

import msgspec

from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.keys import OBJECT_PARTS
from tenon_model.names import DOTTED_NAME, PLAIN_NAME


class ItemType(msgspec.Struct, frozen=True):
    """A type of item, such as `object` or `view`, and what may be done with its items."""

    name: str
    plural: str
    label: str
    artifact_key: str | None
    """The list in an artifact that holds these items. A field has none: it stands inside its object."""
    creatable: bool = True
    """May be created through the API. The others come only from artifacts."""
    overlayable: bool = False
    """A managed package's item may be replaced by an overlay."""
    switchable: bool = False
    """May be switched off without being edited."""
    single_holder: bool = False
    """One package at most holds each name."""
    load_order: int = 0
    """Low first."""


def _by_name(*kinds: ItemType) -> Mapping[str, ItemType]:
    return MappingProxyType({kind.name: kind for kind in sorted(kinds, key=lambda kind: kind.load_order)})


ITEM_TYPES = _by_name(
    ItemType("datasource", "datasources", "Datasource", "datasources", load_order=5),
    ItemType("external_catalog", "external_catalogs", "External catalog", "externalCatalogs", load_order=6),
    ItemType("picklist", "picklists", "Picklist", "picklists", creatable=False, load_order=8),
    ItemType("object", "objects", "Object", "objects", single_holder=True, load_order=10),
    ItemType(
        "capability", "capabilities", "Capability", "capabilities", creatable=False, single_holder=True, load_order=12
    ),
    ItemType(
        "permission", "permissions", "Permission set", "permissions", switchable=True, single_holder=True, load_order=15
    ),
    ItemType("position", "positions", "Position", "positions", single_holder=True, load_order=15),
    ItemType("sharing_rule", "sharing_rules", "Sharing rule", "sharingRules", load_order=18),
    ItemType("field", "fields", "Field", None, creatable=False, load_order=20),
    ItemType("hook", "hooks", "Hook", "hooks", switchable=True, load_order=30),
    ItemType("view", "views", "View", "viewItems", overlayable=True, load_order=50),
    ItemType("page", "pages", "Page", "pages", load_order=50),
    ItemType("action", "actions", "Action", "actions", switchable=True, load_order=50),
    ItemType("dataset", "datasets", "Dataset", "datasets", load_order=55),
    ItemType("dashboard", "dashboards", "Dashboard", "dashboards", overlayable=True, load_order=60),
    ItemType("report", "reports", "Report", "reports", overlayable=True, load_order=60),
    ItemType("app", "apps", "App", "apps", load_order=70),
    ItemType("flow", "flows", "Flow", "flows", switchable=True, single_holder=True, load_order=80),
    ItemType("job", "jobs", "Job", "jobs", creatable=False, load_order=80),
    ItemType("email_template", "email_templates", "Email template", "emailTemplates", overlayable=True, load_order=85),
    ItemType("tool", "tools", "Tool", "tools", load_order=85),
    ItemType("skill", "skills", "Skill", "skills", load_order=88),
    ItemType("agent", "agents", "Agent", "agents", creatable=False, load_order=90),
    ItemType("translation", "translations", "Translation", "translations", overlayable=True, load_order=90),
    ItemType("api", "apis", "API endpoint", "apis", creatable=False, load_order=92),
    ItemType("seed", "seeds", "Seed", "data", load_order=95),
    ItemType("mapping", "mappings", "Mapping", "mappings", load_order=96),
    ItemType("doc", "docs", "Doc", "docs", load_order=99),
    ItemType("book", "books", "Book", "books", load_order=99),
)

EXTENSION_TYPES = _by_name(
    ItemType(
        "picklist_extension",
        "picklist_extensions",
        "Picklist extension",
        "picklistExtensions",
        creatable=False,
        load_order=9,
    ),
    ItemType("object_extension", "object_extensions", "Object extension", "objectExtensions", load_order=11),
)
"""Stored as items that are named after what they extend, one per package."""

ALL_TYPES = _by_name(*ITEM_TYPES.values(), *EXTENSION_TYPES.values())

_SPELLINGS = {
    spelling: kind
    for kind in ALL_TYPES.values()
    for spelling in (kind.name, kind.plural, kind.artifact_key)
    if spelling
}
_PLAINLY_NAMED = frozenset({"object", "object_extension", "flow"})


def item_type(text: str) -> ItemType:
    """The type of that name, singular or plural."""
    if kind := _SPELLINGS.get(text):
        return kind
    message = f"{quoted(text)} is not an item type. Use one of: {', '.join(sorted(ALL_TYPES))}."
    raise TenonError(Reason.INVALID_REQUEST, message)


def check_name(kind: ItemType, name: str) -> None:
    longest = limits.NAME_LENGTH if kind.name in OBJECT_PARTS else limits.KEY_LENGTH
    plain = kind.name in _PLAINLY_NAMED
    if len(name) > longest:
        rule = f"it has {len(name)} characters, and the limit is {longest}"
    elif not (PLAIN_NAME if plain else DOTTED_NAME).fullmatch(name):
        rule = "use lower-case letters, digits and underscores, starting with a letter"
        rule += "" if plain else " (dots may join several such parts)"
    else:
        return
    raise TenonError(Reason.INVALID_REQUEST, f"{quoted(name)} is not a valid {kind.label.lower()} name: {rule}.")
