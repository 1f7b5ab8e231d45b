"""Names and keys that several types of item use."""

from tenon_model.items.permissions import STOCK_SETS
from tenon_model.items.places.walk import (
    expression,
    item,
)

_STOCK_CAPABILITIES = frozenset(name for stock in STOCK_SETS.values() for name in stock.get("systemPermissions", ()))
OBJECT = item("object")
CAPABILITY = item("capability", _STOCK_CAPABILITIES)
PERMISSION = item("permission", frozenset(STOCK_SETS))
DATASOURCE = item("datasource", frozenset({"default"}))
SHOWN_IF = dict.fromkeys(("visible", "visibleWhen", "visibleOn", "visibility", "disabled"), expression)
GUARDS = {**SHOWN_IF, "requiredPermissions": CAPABILITY}
