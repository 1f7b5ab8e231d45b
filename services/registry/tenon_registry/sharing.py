"""Which sharing rules apply to an object."""

from tenon_model import jsontext
from tenon_model.items import sharing_rules
from tenon_model.keys import PACKAGE, Key
from tenon_registry.index import Index


def rules_on(index: Index, name: str) -> list[str]:
    """Their documents. One that is inactive, or in a disabled package, grants nothing."""
    items = (entry for entry in index.referrers("object", name) if entry.key.type == sharing_rules.TYPE)
    found = {entry.key: entry.document for entry in items if not entry.fault}
    for package in index.of_type(PACKAGE):
        for body, errors in sharing_rules.in_extras(package.record.extras) if package.record else ():
            if not errors and not index.entry(key := Key(sharing_rules.TYPE, body["name"], package.key.name)):
                found[key] = body
    return [
        jsontext.dump(found[key])
        for key in sorted(found)
        if found[key]["object"] == name and found[key].get("active", True) and not index.is_disabled(key.package_id)
    ]
