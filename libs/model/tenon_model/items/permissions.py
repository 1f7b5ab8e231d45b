"""Permission sets and positions: their schemas, and the stock ones that every environment has."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Annotated, Literal, TypeAlias

from pydantic import AfterValidator, Field

from tenon_model.jsontext import Document
from tenon_model.shapes import Shape

ANY_OBJECT = "*"

Scope: TypeAlias = Literal["own", "own_and_reports", "unit", "unit_and_below", "org"]
Operation: TypeAlias = Literal["select", "insert", "update", "delete", "all"]


def _field_key(key: str) -> str:
    # Any other key would hide nothing, while its author believes that it does.
    parts = key.split(".")
    if len(parts) != 2 or not all(part.isidentifier() for part in parts):
        raise ValueError("must name one field, as 'object.field'")
    return key


class ObjectPermission(Shape):
    """What a permission set allows on one object's records."""

    allow_create: bool = False
    allow_read: bool = False
    allow_edit: bool = False
    allow_delete: bool = False
    allow_transfer: bool = False
    allow_export: bool = False
    view_all_records: bool = False
    """Implies reading."""
    modify_all_records: bool = False
    """Implies reading, editing, deleting and transferring, but not creating."""
    read_scope: Scope = "own"
    write_scope: Scope = "own"


class FieldPermission(Shape):
    """What a permission set allows on one field."""

    readable: bool = True
    editable: bool = False


class RowPolicy(Shape):
    """A row-level security policy.

    `using` limits the rows that exist, and `check` the rows as a write leaves them. Both are CEL.
    """

    name: str
    object: str
    """An object's name, or `*`."""
    operation: Operation
    using: str | None = None
    check: str | None = None
    positions: list[str] = Field(default_factory=list)
    """Whom it binds. Empty: every holder of the set."""
    enabled: bool = True


class PermissionSet(Shape):
    """The schema of a permission set."""

    name: str
    label: str | None = None
    objects: dict[str, ObjectPermission] = Field(default_factory=dict)
    """By object name. A named entry replaces `*` entirely."""
    fields: dict[Annotated[str, AfterValidator(_field_key)], FieldPermission] = Field(default_factory=dict)
    system_permissions: list[str] = Field(default_factory=list)
    """The capabilities that it gives."""
    tab_permissions: dict[str, Literal["visible", "hidden", "default_on", "default_off"]] = Field(default_factory=dict)
    row_level_security: list[RowPolicy] = Field(default_factory=list)
    is_default: bool = False
    """Held by everyone who is signed in."""


class Position(Shape):
    """The schema of a position: a named group of permission sets."""

    name: str
    label: str | None = None
    permission_sets: list[str] = Field(default_factory=list)


_READ = {"allowRead": True}
_CRUD = {"allowCreate": True, "allowRead": True, "allowEdit": True, "allowDelete": True}
_ALL_RECORDS = {**_CRUD, "viewAllRecords": True, "modifyAllRecords": True}
_IDENTITY_READ_ONLY = dict.fromkeys(
    (
        "sys_user",
        "sys_organization",
        "sys_member",
        "sys_invitation",
        "sys_api_key",
        "sys_position",
        "sys_permission_set",
        "sys_position_permission_set",
        "sys_user_permission_set",
        "sys_user_position",
    ),
    _READ,
)
_ORGANIZATION_CAPABILITIES = ["manage_org_users", "setup.access", "setup.write", "manage_mailboxes"]

_STOCK: tuple[Document, ...] = (
    {
        "name": "admin_full_access",
        "label": "Administrator",
        "objects": {ANY_OBJECT: _ALL_RECORDS},
        "systemPermissions": [
            "manage_users",
            "manage_metadata",
            "manage_platform_settings",
            "manage_sharing",
            "setup.access",
            "setup.write",
            "studio.access",
        ],
    },
    {
        "name": "organization_admin",
        "label": "Organization administrator",
        "objects": {ANY_OBJECT: _ALL_RECORDS, **_IDENTITY_READ_ONLY},
        "systemPermissions": _ORGANIZATION_CAPABILITIES,
    },
    {
        "name": "organization_admin_no_bypass",
        "label": "Organization administrator, bound by sharing",
        "objects": {ANY_OBJECT: _CRUD, **_IDENTITY_READ_ONLY},
        "systemPermissions": _ORGANIZATION_CAPABILITIES,
    },
    {
        "name": "member_default",
        "label": "Member",
        "isDefault": True,
        "objects": {"sys_user": _READ},
        "rowLevelSecurity": [
            {"name": "own_account", "object": "sys_user", "operation": "select", "using": "id == current_user.id"},
            # These two are a floor. Owning the row or holding modify-all lifts both, and the sharing model
            # `public_read_write` lifts the one on updates.
            *(
                {
                    "name": name,
                    "object": ANY_OBJECT,
                    "operation": operation,
                    "using": "created_by == current_user.id",
                    "positions": ["org_member"],
                }
                for name, operation in (("owner_only_writes", "update"), ("owner_only_deletes", "delete"))
            ),
        ],
    },
    {"name": "viewer_readonly", "label": "Viewer", "objects": {ANY_OBJECT: _READ}},
)

STOCK_SETS: Mapping[str, Document] = MappingProxyType({stock["name"]: stock for stock in _STOCK})
STOCK_POSITIONS = frozenset({"everyone", "platform_admin", "org_owner", "org_admin", "org_member"})
