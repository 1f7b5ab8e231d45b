"""Which operations one caller may do on one object, whatever the row, and with which of its fields."""

from typing import Self

from tenon_model import rights
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.permissions import ANY_OBJECT, ObjectPermission, PermissionSet
from tenon_records.access.context import AccessContext
from tenon_records.access.field_permissions import closed_fields
from tenon_records.schema.snapshots import ResolvedObject

_FOUNDER_SET = "organization_admin"
_SYSTEM_SET = PermissionSet.model_construct(
    name="system",
    objects={
        ANY_OBJECT: ObjectPermission.model_validate(
            {"allowCreate": True, "allowExport": True, "modifyAllRecords": True}
        )
    },
)


class ObjectPermissions:
    """One caller's permissions on one object and its fields. `ObjectAccess` adds the rules on rows."""

    def __init__(self, resolved: ResolvedObject, reader: AccessContext) -> None:
        self.resolved, self.object, self.reader = resolved, resolved.object, reader
        definition = self.object.definition
        self.name = definition.name
        self._link = definition.master if definition.sharing_model == "controlled_by_parent" else None
        self._shared = reader.principal.posture.walled and not definition.walled
        """Whether several organizations share its rows. Anyone can found one, so a role must give no hold on them."""
        self._system, restrictions = reader.principal.system, self.object.restrictions
        self._closed = restrictions.for_system if self._system else restrictions.operations
        sets, private = (_SYSTEM_SET,) if self._system else reader.rights.sets, definition.private_access
        self.permission = self._granted = rights.on_object(sets, self.name, private=private)
        tenants = {_FOUNDER_SET, *reader.rights.delegated} if self._shared and not self._system else ()
        if tenants and len(others := [granted for granted in sets if granted.name not in tenants]) < len(sets):
            self._granted = rights.on_object(others, self.name, private=private)
            given = rights.on_object([each for each in sets if each.name in tenants], self.name, private=private)
            self.permission = rights.on_object([*others, self._as_founder(given)], self.name, private=private)
        self._held_scopes = rights.scopes_on(sets, self.name, private=private)
        self.hidden, self.locked, self.withheld = closed_fields(self.object, reader)
        self._refusal: TenonError | None = None
        self._lower: dict[tuple[str, ...], Self] = {}

    def limit(self, organizations: tuple[str, ...], lower: Self) -> None:
        """On the rows of these organizations, `lower` must allow it too. An answer has one set of fields."""
        if self.object.definition.walled:
            self._lower[organizations] = lower
            if any(map(lower.allows, ("read", "create", "update", "delete"))):
                self.hidden, self.locked = self.hidden | lower.hidden, self.locked | lower.locked
                self.withheld |= lower.withheld

    def refuse_reading(self, refusal: TenonError) -> None:
        """For one read, which a find hook has refused."""
        self._refusal, self._closed = refusal, self._closed | {"read": refusal.message}

    def may_read(self, organization: str | None) -> bool:
        return all(access.allows("read") for access in self._binding_in(organization))

    def may_export(self, organization: str | None) -> bool:
        permissions = (access.permission for access in self._binding_in(organization))
        return all(each.allow_export or each.modify_all_records for each in permissions)

    def may_transfer(self, organization: str | None) -> bool:
        return all(access.permission.allow_transfer for access in self._binding_in(organization))

    def _binding_in(self, organization: str | None) -> list[Self]:
        return [self, *(lower for organizations, lower in self._lower.items() if organization in organizations)]

    def allows(self, operation: str) -> bool:
        """Whether the caller may `read`, `create`, `update` or `delete` any record at all."""
        return operation not in self._closed and self._permits(operation)

    def _permits(self, operation: str) -> bool:
        granted: bool = getattr(self.permission, "allow_edit" if operation == "update" else f"allow_{operation}")
        needed = () if self._system else self.object.capabilities(operation)
        return granted and not self.resolved.disabled and self.reader.rights.capabilities.issuperset(needed)

    def require(self, operation: str) -> None:
        if self._refusal and operation == "read":
            raise self._refusal
        if self._lacks_membership:
            raise self.denial("Records are for the members of an organization. Ask an owner to invite you.")
        if closed := self._closed.get(operation):
            raise self.denial(closed)
        if not self._permits(operation):
            if not (self.reader.principal.organization_id or self.reader.principal.is_operator):
                raise self.denial("You act for no organization. Choose one of yours, or ask an owner to invite you.")
            lacking = [
                name for name in self.object.capabilities(operation) if name not in self.reader.rights.capabilities
            ]
            what = f"gives the capability `{lacking[0]}`" if lacking else "allows it"
            raise self.denial(
                f"You may not {operation} {quoted(self.name)} records. Ask for a permission set that {what}."
            )

    def denial(self, message: str, **details: str) -> TenonError:
        return TenonError(Reason.PERMISSION_DENIED, message, object=self.name, **details)

    def _as_founder(self, given: ObjectPermission) -> PermissionSet:
        """What a role and admins' grants give of shared rows: no modify-all, nor view-all where a master decides."""
        entry = ObjectPermission.model_construct(
            allow_create=given.allow_create,
            allow_read=given.allow_read,
            allow_edit=given.allow_edit,
            allow_delete=given.allow_delete,
            view_all_records=given.read_scope == "org" and not self._link,
        )
        return PermissionSet.model_construct(name=_FOUNDER_SET, objects={self.name: entry})

    @property
    def _lacks_membership(self) -> bool:
        """Whatever the caller was granted. A wall sees to this for the rows inside it."""
        principal = self.reader.principal
        if principal.is_member:
            return False
        return self._shared and not principal.is_operator if principal.posture.walled else True
