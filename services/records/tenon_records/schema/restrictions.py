"""What is closed to every caller, whatever their permissions: by `managedBy` and `external`, and where a stored item
has a restriction that Tenon cannot follow.
"""

from copy import deepcopy
from typing import Any

from tenon_model.errors import quoted
from tenon_model.items.permissions import ANY_OBJECT, PermissionSet
from tenon_model.items.schema_keys.review import KeyFinding, review
from tenon_model.items.schema_keys.spec import Limits
from tenon_model.jsontext import Document
from tenon_model.objects.management import closed_by_manager, is_read_only_external

_WRITES = ("create", "update", "delete")
_OPERATIONS = {Limits.WRITES: _WRITES, Limits.ACCESS: ("read", *_WRITES)}


class Restrictions:
    """The operations and fields of one object that no permission opens."""

    def __init__(self, effective: Document) -> None:
        name = quoted(effective["name"])
        self.operations: dict[str, str] = {}
        """For `read`, `create`, `update` or `delete`, the refusal."""
        self.for_system: dict[str, str] = {}
        """Those that system rights do not open either."""
        self.hidden: set[str] = set()
        self.locked: set[str] = set()
        for operation in closed_by_manager(effective):
            self.operations[operation] = (
                f"Nobody may {operation} {name} records, because its `managedBy` is {quoted(effective['managedBy'])}. "
                "The object's author decides that, with `managedBy` and `userActions`."
            )
            manager = effective["managedBy"]
            if manager != "engine-owned" and (manager, operation) != ("append-only", "create"):
                self.for_system[operation] = self.operations[operation]
        if is_read_only_external(effective):
            message = f"The records of {name} cannot be written, because its `external.writable` is not true."
            self._close(_WRITES, message)
        for remark in _closing("object", effective):
            if remark.steps[0] == "fields":
                self.locked.add(str(remark.steps[1]))
                if remark.closes is Limits.ACCESS:
                    self.hidden.add(str(remark.steps[1]))
            else:
                message = (
                    f"{name} has a restriction that Tenon cannot follow, at {quoted(remark.path)}, so this is closed. "
                    "Ask the operator to run `tenon check`, which gives the remedy."
                )
                self._close(_OPERATIONS[remark.closes], message)

    def _close(self, operations: tuple[str, ...], message: str) -> None:
        self.operations |= dict.fromkeys(operations, message)
        self.for_system |= dict.fromkeys(operations, message)


def failing_closed(stored: Document) -> PermissionSet:
    """The permission set, denying all that a restriction in it which Tenon cannot follow may have been meant to."""
    remarks = _closing("permission", stored)
    body = deepcopy(stored) if remarks else stored
    for remark in remarks:
        match remark.steps:
            case ("rowLevelSecurity", int(position), _):
                body["rowLevelSecurity"][position] |= {"using": "false", "check": "false"}
            case ("fields", str(field), _):
                body["fields"][field] = {"readable": False}
            case ("objects", str(name), _):
                body["objects"][name] = {}
            case (str(key),):
                body["objects"] = {}
                _deny_named(body, stored.get(key))
    return PermissionSet.model_validate(body)


def _deny_named(body: Document, misplaced: Any) -> None:
    """Policies and field permissions also narrow what other sets grant, so it is not enough to grant nothing."""
    if isinstance(misplaced, dict):
        fields = [key for key in misplaced if key.count(".") == 1 and all(map(str.isidentifier, key.split(".")))]
        body.setdefault("fields", {}).update({key: {"readable": False} for key in fields})
    for policy in misplaced if isinstance(misplaced, list) else ():
        if isinstance(policy, dict):
            name = policy["object"] if isinstance(policy.get("object"), str) else ANY_OBJECT
            denial = {"name": "closed", "object": name, "operation": "all", "using": "false", "check": "false"}
            body.setdefault("rowLevelSecurity", []).append(denial)


def _closing(type_name: str, body: Document) -> list[KeyFinding]:
    return [remark for remark in review(type_name, body) if remark.closes is not Limits.VALUES]
