"""How the ledger's entries are named, and how a request's address finds one."""

from collections.abc import Collection
from typing import Final, NamedTuple

from tenon_model.errors import Reason, TenonError, quoted

PACKAGE: Final = "package"
"""The entry type of a package's own record."""
LAYOUT: Final = "layout"
"""The entry type that says where an object's rows are stored. Callers never see one."""
NO_PACKAGE: Final = ""
_NO_PACKAGE_PARAMETER: Final = "sys_metadata"
OBJECT_PARTS: Final = ("object", "object_extension")
"""The item types that define an object's fields."""


class Key(NamedTuple):
    """The identity of a ledger entry: its type, its name and its package."""

    type: str
    name: str
    package_id: str

    def __str__(self) -> str:
        return f"{self.type.replace('_', ' ')} {quoted(self.name)}"

    def as_json(self) -> dict[str, str | None]:
        return {"type": self.type, "name": self.name, "packageId": self.package_id or None}


def package_key(package_id: str) -> Key:
    return Key(PACKAGE, package_id, package_id)


def layout_key(object_name: str) -> Key:
    return Key(LAYOUT, object_name, NO_PACKAGE)


def named_package(parameter: str) -> str | None:
    """The package that a request's parameter names, which may be NO_PACKAGE, or None if it names none."""
    return None if parameter in ("", "all") else NO_PACKAGE if parameter == _NO_PACKAGE_PARAMETER else parameter


def package_parameter(package_id: str) -> str:
    """The parameter that names exactly this package."""
    return package_id or _NO_PACKAGE_PARAMETER


def sole_holder(type_name: str, name: str, holders: Collection[str]) -> str:
    """Whose item an address without a package means."""
    packages = sorted(set(holders) - {NO_PACKAGE})
    if len(packages) > 1:
        message = f"The {Key(type_name, name, '')} exists in {' and '.join(packages)}. Name one with ?package=."
        raise TenonError(Reason.RESOURCE_CONFLICT, message, packageIds=packages)
    return packages[0] if packages else NO_PACKAGE


def unknown_package(package_id: str) -> TenonError:
    return TenonError(Reason.RESOURCE_NOT_FOUND, f"There is no package {quoted(package_id)}.")


def unknown_item(type_name: str, name: str) -> TenonError:
    return TenonError(Reason.RESOURCE_NOT_FOUND, f"There is no {Key(type_name, name, '')}.")


def not_overridable(key: Key) -> TenonError:
    remedy = "Extend it instead, with an object_extension" if key.type == "object" else "Copy it under another name"
    message = f"The {key} comes from the managed package {key.package_id}, and cannot be changed. {remedy}."
    return TenonError(Reason.NOT_OVERRIDABLE, message, ownerPackageId=key.package_id)
