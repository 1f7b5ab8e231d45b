"""The keys of a permission set."""

from typing import Final

from tenon_model.items.schema_keys.spec import (
    ANY_NAME,
    ITEM,
    RETIRED,
    Keys,
    Limits,
    display,
    enforced,
    enum,
    not_run,
    restriction,
    shown,
)

_ACCESS = Limits.ACCESS
_SCOPE = enforced(values=enum("own own_and_reports unit unit_and_below org"))

_ON_OBJECT: Keys = {
    **dict.fromkeys(
        ("allowCreate", "allowRead", "allowEdit", "allowDelete", "allowTransfer", "viewAllRecords", "modifyAllRecords"),
        enforced(),
    ),
    "readScope": _SCOPE,
    "writeScope": _SCOPE,
    "allowExport": enforced(),
    "allowRestore": RETIRED,
    "allowPurge": RETIRED,
}
_ON_FIELD: Keys = {"readable": restriction(_ACCESS, neutral=True), "editable": restriction(Limits.WRITES, neutral=True)}
_POLICY: Keys = {
    "object": enforced(),
    "operation": enforced(values=enum("select insert update delete all")),
    "using": restriction(_ACCESS, "condition filter where"),
    "check": restriction(_ACCESS, "withCheck"),
    # Policies add up, so one that binds more people than it should admits more rows.
    "positions": restriction(_ACCESS, "roles role"),
    "enabled": restriction(_ACCESS, "active", neutral=True),
    "priority": RETIRED,
    **shown("name label description tags"),
}

PERMISSION: Final[Keys] = {
    "name": enforced(),
    "isDefault": enforced(),
    "systemPermissions": enforced(),
    "objects": enforced(keys={ANY_NAME: enforced(keys=_ON_OBJECT)}),
    "fields": restriction(
        _ACCESS,
        "fieldPermissions fieldLevelSecurity fls",
        keys={ANY_NAME: restriction(_ACCESS, keys=_ON_FIELD, closed=True)},
    ),
    "rowLevelSecurity": restriction(_ACCESS, "rls policies rowPolicies", keys=_POLICY),
    "tabPermissions": display(),
    "adminScope": not_run(
        "an organization's admins grant what they hold, and no set delegates a part of that",
        "businessUnit includeSubtree manageAssignments manageBindings authorEnvironmentSets assignablePermissionSets",
    ),
    **shown("label description packageId managedBy"),
    **ITEM,
}
