"""The fields that Tenon adds to an object. Every record also has an `id`, which no served definition lists."""

from typing import Final

from tenon_model.jsontext import Document

ID: Final = "id"
ORGANIZATION: Final = "organization_id"
OWNER: Final = "owner_id"
BUSINESS_UNIT: Final = "owning_business_unit_id"
AUDIT: Final = ("created_at", "created_by", "updated_at", "updated_by")


def _field(label: str, reference: str | None = None, *, readonly: bool = True, hidden: bool = False) -> Document:
    kind = {"type": "lookup", "reference": reference} if reference else {"type": "datetime"}
    field = {**kind, "label": label, "required": False, "readonly": readonly, "system": True}
    return field | {"hidden": True} if hidden else field


SYSTEM_FIELDS: Final[dict[str, Document]] = {
    ID: {"type": "text", "label": "ID", "required": False, "readonly": True, "system": True},
    ORGANIZATION: _field("Organization", "sys_organization", hidden=True),
    "created_at": _field("Created At"),
    "created_by": _field("Created By", "sys_user"),
    "updated_at": _field("Last Modified At"),
    "updated_by": _field("Last Modified By", "sys_user"),
    OWNER: _field("Owner", "sys_user", readonly=False),
    BUSINESS_UNIT: _field("Owning Business Unit", "sys_business_unit", hidden=True),
}


def system_field(name: str, declared: Document) -> Document:
    """An object that declares a system field chooses its label, and may restrict it."""
    restrictions = {key: declared[key] for key in declarable_restrictions(name) if declared.get(key)}
    return SYSTEM_FIELDS[name] | {"label": declared.get("label") or SYSTEM_FIELDS[name]["label"]} | restrictions


def declarable_restrictions(name: str) -> tuple[str, ...]:
    """Every answer has the id, and the owner is the only system field that a caller writes."""
    reads = () if name == ID else ("internal", "requiredPermissions", "maskingRule")
    return (*reads, "required", "storage", "requiredWhen", "readonly", "readonlyWhen") if name == OWNER else reads


def system_field_names(body: Document) -> list[str]:
    """Those that this object has, `id` first."""
    switches = body.get("systemFields")
    if switches is False:
        return [ID]
    switches = switches if isinstance(switches, dict) else {}
    names = [ID]
    if switches.get("tenant") is not False and (body.get("tenancy") or {}).get("enabled") is not False:
        names.append(ORGANIZATION)
    if switches.get("audit") is not False:
        names += AUDIT
    ownership = "none" if body.get("managedBy") else body.get("ownership") or "user"
    return names + {"user": [OWNER, BUSINESS_UNIT], "business_unit": [BUSINESS_UNIT]}.get(ownership, [])
