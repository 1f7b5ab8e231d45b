"""Who may hold a name: an object, flow, permission set, position or capability has one holder."""

from collections.abc import Iterator

from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.types import ALL_TYPES
from tenon_model.keys import Key, not_overridable, package_key, unknown_package
from tenon_registry.checks.proposal import Violation
from tenon_registry.index import Changes, Index


def check_names(index: Index, live: Changes, drafts: Changes, from_artifact: bool) -> Iterator[Violation]:
    """A draft must respect a name's holder, but claims no name itself."""
    claimed: dict[tuple[str, str], Key] = {}
    for key in (*(key for key, entry in live.items() if entry), *drafts):
        package = live.get(package_key(key.package_id), index.entry(package_key(key.package_id)))
        if key.package_id and package is None:
            yield key, unknown_package(key.package_id)
        elif key.type in ALL_TYPES and ALL_TYPES[key.type].single_holder:
            staying = (
                holder.key
                for holder in index.holders(key.type, key.name)
                if live.get(holder.key, holder) and not holder.stock
            )
            holder = next(staying, None) or claimed.get((key.type, key.name), key)
            if holder != key:
                yield key, _refusal(key, holder, from_artifact, index.is_managed(holder.package_id))
            elif live.get(key):
                claimed[key.type, key.name] = key


def _refusal(key: Key, holder: Key, from_artifact: bool, held_by_artifact: bool) -> TenonError:
    if held_by_artifact and not from_artifact:
        return not_overridable(holder)
    details = {"packageId": key.package_id or None, "ownerPackageId": holder.package_id or None}
    owner = f"package {holder.package_id}" if holder.package_id else "no package"
    if key.type != "object":
        message = f"The {key} already exists, and belongs to {owner}. Change it there, or choose another name."
        return TenonError(Reason.RESOURCE_CONFLICT, message, **details)
    belongs = f"Object {quoted(key.name)} belongs to {owner}"
    if from_artifact:
        message = f"{belongs}, so {key.package_id} cannot define it too. Extend it, rename it, or remove the other."
        return TenonError(Reason.OBJECT_OWNERSHIP_CONFLICT, message, object=key.name, **details)
    if not holder.package_id:
        remedy = f"Save it without a package, or move it with POST /packages/{key.package_id}/adopt-orphans."
    else:
        remedy = f"Save it there, or extend it from {key.package_id}." if key.package_id else "Save it there."
    return TenonError(Reason.OBJECT_OVERLAY_PACKAGE_MISMATCH, f"{belongs}. {remedy}", **details)
