"""What several permission sets add up to. Across sets any grant wins, and nothing denies."""

from collections.abc import Collection, Iterable, Sequence
from typing import get_args

from tenon_model.items.permissions import ANY_OBJECT, FieldPermission, ObjectPermission, PermissionSet, Scope
from tenon_model.jsontext import Document

_NARROWEST_FIRST: tuple[Scope, ...] = get_args(Scope)
_ALLOWING = {"create": ["allow_create"], "update": ["allow_edit", "allow_transfer"], "delete": ["allow_delete"]}
_LEAST_VISIBLE_FIRST = ("hidden", "default_off", "default_on", "visible")


def on_object(sets: Iterable[PermissionSet], name: str, *, private: bool = False) -> ObjectPermission:
    """With all that view-all and modify-all imply. `private` is the object's `access.default: "private"`."""
    entries = [entry for permission_set in sets if (entry := _entry(permission_set, name, private))]
    modify_all = any(entry.modify_all_records for entry in entries)
    view_all = modify_all or any(entry.view_all_records for entry in entries)
    # A scope counts only in a set that also gives the access which it scopes.
    read_scopes = [entry.read_scope for entry in entries if entry.allow_read]
    write_scopes = [entry.write_scope for entry in entries if entry.allow_edit or entry.allow_delete]
    return ObjectPermission.model_construct(
        allow_create=any(entry.allow_create for entry in entries),
        allow_read=view_all or bool(read_scopes),
        allow_edit=modify_all or any(entry.allow_edit for entry in entries),
        allow_delete=modify_all or any(entry.allow_delete for entry in entries),
        allow_transfer=modify_all or any(entry.allow_transfer for entry in entries),
        allow_export=any(entry.allow_export for entry in entries),
        view_all_records=view_all,
        modify_all_records=modify_all,
        read_scope="org" if view_all else _widest(read_scopes),
        write_scope="org" if modify_all else _widest(write_scopes),
    )


def scopes_on(sets: Iterable[PermissionSet], name: str, *, private: bool = False) -> dict[str, set[Scope]]:
    """For `read`, `update` and `delete`. They add up: a unit need not hold its members' reports."""
    entries = [entry for permission_set in sets if (entry := _entry(permission_set, name, private))]
    return {
        "read": {entry.read_scope for entry in entries if entry.allow_read},
        "update": {entry.write_scope for entry in entries if entry.allow_edit},
        "delete": {entry.write_scope for entry in entries if entry.allow_delete},
    }


def on_objects(sets: Sequence[PermissionSet]) -> dict[str, ObjectPermission]:
    """For every name that a set has an entry for, `*` included."""
    return {
        name: on_object(sets, name)
        for name in sorted({name for permission_set in sets for name in permission_set.objects})
    }


def without(permission: ObjectPermission, operations: Iterable[str]) -> ObjectPermission:
    """Less those of `create`, `update` and `delete`."""
    return permission.model_copy(update={key: False for operation in operations for key in _ALLOWING[operation]})


def on_fields(sets: Iterable[PermissionSet]) -> dict[str, FieldPermission]:
    """By `object.field`. A field that is absent is open; a set that is silent about one does not reopen it."""
    merged: dict[str, FieldPermission] = {}
    for permission_set in sets:
        for key, given in permission_set.fields.items():
            earlier = merged.get(key, given)
            merged[key] = FieldPermission.model_construct(
                readable=given.readable or earlier.readable, editable=given.editable or earlier.editable
            )
    return merged


def field_capabilities(field: Document) -> list[str]:
    """No schema checks the key. What is no text becomes a name that nobody holds."""
    needed = field.get("requiredPermissions")
    return [] if needed is None else [str(name) for name in (needed if isinstance(needed, list) else [needed])]


def may_read(field: Document, capabilities: Collection[str]) -> bool:
    """By the field's own keys. Tenon does not mask a value in part, so it hides one that would be masked."""
    if field.get("internal"):
        return False
    needed = field_capabilities(field)
    return all(name in capabilities for name in needed) if needed else not field.get("maskingRule")


def on_tabs(sets: Iterable[PermissionSet]) -> dict[str, str]:
    """By app: the most visible setting."""
    settings = (setting for permission_set in sets for setting in permission_set.tab_permissions.items())
    return dict(sorted(settings, key=lambda setting: _LEAST_VISIBLE_FIRST.index(setting[1])))


def _entry(permission_set: PermissionSet, name: str, private: bool) -> ObjectPermission | None:
    """Inside one set a named entry replaces `*` entirely."""
    if name in permission_set.objects:
        return permission_set.objects[name]
    wildcard = permission_set.objects.get(ANY_OBJECT)
    if private and wildcard and not (wildcard.view_all_records or wildcard.modify_all_records):
        return None
    return wildcard


def _widest(scopes: Iterable[Scope]) -> Scope:
    return max(scopes, key=_NARROWEST_FIRST.index, default="own")
