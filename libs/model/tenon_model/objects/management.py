"""What an object's `managedBy` and `userActions` leave to users. Seeds are not bound by them."""

from typing import Any, Final

from tenon_model.jsontext import Document

USER_ACTIONS: Final = {"create": "create", "update": "edit", "delete": "delete"}
"""By operation, its key in `userActions`."""

_WRITABLE = (None, "platform", "config", "system-data")


def without_affordance(body: Document) -> set[str]:
    """The operations that a managed object does not offer its users. Its `enable.apiMethods` does not open them."""
    if (manager := body.get("managedBy")) is None:
        return set()
    offered = {operation: user_action(body, operation) for operation in USER_ACTIONS}
    return {
        operation for operation, stated in offered.items() if not (manager in _WRITABLE if stated is None else stated)
    }


def closed_by_manager(body: Document) -> set[str]:
    """The operations that are refused to every caller. On a writable object `userActions` only hides buttons."""
    if (manager := body.get("managedBy")) in _WRITABLE:
        return set()
    return without_affordance(body) if manager in ("engine-owned", "append-only") else set(USER_ACTIONS)


def is_read_only_external(body: Document) -> bool:
    return isinstance(external := body.get("external"), dict) and external.get("writable") is not True


def closed_writes(body: Document) -> set[str]:
    """The operations that `managedBy` or `external` refuses to every caller."""
    return set(USER_ACTIONS) if is_read_only_external(body) else closed_by_manager(body)


def user_action(body: Document, operation: str) -> bool | None:
    """What `userActions` states, if anything."""
    actions = body.get("userActions")
    stated: Any = actions.get(USER_ACTIONS[operation]) if isinstance(actions, dict) else None
    stated = stated.get("enabled") if isinstance(stated, dict) else stated
    return None if stated is None else stated is True
