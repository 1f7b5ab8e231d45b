"""The keys of an object, an extension, a field, a validation rule and a picklist."""

from typing import Any, Final

from tenon_model.items.schema_keys.spec import (
    ANY_NAME,
    ITEM,
    RETIRED,
    Keys,
    KeySpec,
    Limits,
    display,
    enforced,
    enum,
    form_hint,
    is_flag,
    is_map,
    is_one_of,
    not_run,
    refused,
    restriction,
    shown,
)
from tenon_model.objects.field_types import COMPUTED, FIELD_TYPES, MASKED, TEXTS, Kind
from tenon_model.objects.system_fields import ORGANIZATION
from tenon_model.structs import replace

_ACCESS, _WRITES = Limits.ACCESS, Limits.WRITES
_MANAGERS = enum("platform config system-data engine-owned append-only better-auth")
_UNIQUE = restriction(values=enum("organization global"))
_NO_HISTORY = "a record's history and activity have every change, and nothing else"
_NO_LIFECYCLE = "Tenon neither expires nor archives records"
_NO_DATASOURCE = "Tenon does not connect to datasources"


def _of(*kinds: Kind) -> frozenset[str]:
    return frozenset(name for name, field_type in FIELD_TYPES.items() if field_type.kind in kinds)


def _is_list(value: Any) -> str | None:
    return None if isinstance(value, list) else "must be a list"


def _is_type_list(value: Any) -> str | None:
    fits = isinstance(value, list) and all(
        isinstance(one, str) and ("/" in one or one[:1] in (".", "*")) for one in value
    )
    return None if fits else 'must be a list of media types or extensions, such as ["image/*", ".pdf"]'


def _is_size(value: Any) -> str | None:
    return None if type(value) is int and value > 0 else "must be a whole number of bytes, above 0"


def _is_switch(value: Any) -> str | None:
    return None if isinstance(value, bool | dict) else "must be true, false, or an object with 'enabled'"


_STORED = frozenset(FIELD_TYPES) - _of(*COMPUTED)
_TEXTS, _NUMBERS = _of(*TEXTS, *MASKED), _of(Kind.NUMBER)

FIELD: Final[Keys] = {
    "type": enforced(values=dict.fromkeys(FIELD_TYPES, "")),
    "multiple": enforced(),
    "reference": enforced(types=_of(Kind.REFERENCE)),
    "searchable": enforced(),
    "defaultValue": enforced(types=_STORED),
    "expression": enforced(types=["formula"]),
    "autonumberFormat": enforced(),
    "summaryOperations": enforced(
        types=["summary"],
        keys={
            "object": enforced(),
            "field": enforced(),
            "function": enforced(values=enum("count sum min max avg")),
            "relationshipField": enforced(),
            "filter": restriction(aliases="where"),
        },
    ),
    "picklist": restriction(),
    "renamedFrom": enforced(),
    "required": restriction(aliases="mandatory notNull nullable", types=_STORED),
    "requiredWhen": restriction(aliases="requiredIf", types=_STORED),
    "storage": restriction(keys={"notNull": restriction()}, types=_STORED),
    "unique": _UNIQUE,
    "minLength": restriction(types=_TEXTS),
    "maxLength": restriction(aliases="length", types=_TEXTS),
    "min": restriction(aliases="minimum minValue", types=_NUMBERS),
    "max": restriction(aliases="maximum maxValue", types=_NUMBERS),
    "scale": restriction(aliases="decimals decimalPlaces", types=_NUMBERS | _of(*COMPUTED)),
    "valueDomain": restriction(values=enum("iana_time_zone iso_4217_currency iso_3166_alpha2")),
    "options": restriction(
        aliases="enum choices values allowedValues",
        types=_of(Kind.OPTION, Kind.BOOLEAN, *COMPUTED),  # on the last two they label the values
        keys={
            "value": enforced(),
            "default": enforced(),
            "renamedFrom": enforced(),
            "visibleWhen": restriction(aliases="showWhen"),
            **shown("label description color"),
        },
    ),
    "deleteBehavior": restriction(aliases="onDelete", values=enum("set_null cascade restrict")),
    "readonly": restriction(_WRITES, "immutable writable writeOnce"),
    "readonlyWhen": restriction(_WRITES, "readonlyIf"),
    "internal": restriction(_ACCESS, "private secret sensitive", check=is_flag),
    "requiredPermissions": restriction(_ACCESS, "permissions requiredCapabilities"),
    "maskingRule": restriction(  # any rule hides the whole value
        _ACCESS,
        "mask masked masking",
        values=enum("phone id_card bank_account email name"),
        keys={"keepHead": enforced(), "keepTail": enforced()},
    ),
    "accept": restriction(aliases="mimeTypes allowedTypes", types=_of(Kind.FILE), check=_is_type_list),
    "maxSize": restriction(aliases="maxFileSize", types=_of(Kind.FILE), check=_is_size),
    "conditionalRequired": refused("ObjectStack has retired it. Rename it to 'requiredWhen'"),
    "format": form_hint(),
    "precision": form_hint(),
    "step": form_hint(),
    "dimensions": form_hint(),
    "lookupFilters": form_hint("field operator value"),
    "externalId": not_run("an upsert finds its record by id, and an import by its `matchFields`"),
    "referenceVia": not_run("Tenon keeps such a pointer as plain text"),
    "trackHistory": not_run(_NO_HISTORY),
    "currencyConfig": display("precision currencyMode defaultCurrency"),
    "dependsOn": display("field param"),
    "lookupColumns": display("field label width type"),
    "inlineColumns": display(
        "name label type width required prefix step reference displayField idField multiple accept defaultHidden "
        "computed expr scale autofill readonlyWhen requiredWhen",
        options=display("label value"),
    ),
    **shown(
        "name label description group hidden visibleWhen widget placeholder inlineHelpText rows language useGrouping "
        "sortable system returnType ackPlaintextMasking displayField descriptionField lookupPageSize allowCreate "
        "inlineEdit inlineTitle inlineAmountField relatedList relatedListTitle relatedListColumns relatedListFilter"
    ),
}

_NO_WARNINGS = "only an error refuses a write, and Tenon reports nothing less"
RULE: Final[dict[str, KeySpec]] = {
    "type": enforced(values=enum("script cross_field conditional format json_schema state_machine")),
    "message": enforced(),
    "active": enforced(),
    "priority": enforced(),
    "events": restriction(values=enum("insert update delete")),
    "severity": enforced(values=enum("error", warning=_NO_WARNINGS, info=_NO_WARNINGS)),
    "field": enforced(),
    "fields": enforced(),
    "condition": restriction(types=["script", "cross_field"]),
    "when": restriction(types=["conditional"]),
    "regex": restriction(aliases="pattern", types=["format"]),
    "format": restriction(types=["format"], values=enum("email url phone json")),
    "schema": restriction(types=["json_schema"]),
    "transitions": restriction(types=["state_machine"]),
    "initialStates": restriction(aliases="initial", types=["state_machine"]),
    **shown("name label description tags"),
}
RULE["then"] = restriction(keys=RULE, types=["conditional"])
RULE["otherwise"] = restriction(aliases="else", keys=RULE, types=["conditional"])

_CONTRIBUTION: Keys = {
    "fields": enforced(keys={ANY_NAME: enforced(keys=FIELD)}),
    "validations": restriction(aliases="validationRules rules", keys=RULE),
    "indexes": restriction(
        aliases="indices",
        keys={"fields": enforced(), "unique": _UNIQUE, "type": RETIRED, "partial": RETIRED, **shown("name")},
    ),
    **shown("label pluralLabel description"),
}

EXTENSION: Final[Keys] = {"extend": enforced(), "priority": enforced(), **_CONTRIBUTION, **ITEM}

_OPTIONS: Keys = {"options": replace(FIELD["options"], types=None), **shown("label description"), **ITEM}
PICKLIST: Final[Keys] = {"name": enforced(), **_OPTIONS}
PICKLIST_EXTENSION: Final[Keys] = {"extend": enforced(), **_OPTIONS}

_USER_ACTION = restriction(
    neutral=True,
    check=_is_switch,
    closed=True,
    keys={
        "enabled": restriction(neutral=True, check=is_flag),
        "visibleWhen": form_hint(),
        "disabledWhen": form_hint(),
    },
)

OBJECT: Final[Keys] = {
    "name": enforced(),
    "renamedFrom": enforced(),
    "datasource": enforced(),
    "searchableFields": enforced(),
    "ownership": enforced(values=enum("user business_unit org none")),
    "systemFields": enforced(keys={"tenant": enforced(), "audit": enforced()}),
    "sharingModel": restriction(
        _ACCESS,
        "sharing",
        neutral="public_read_write",
        values=enum("private public_read public_read_write controlled_by_parent"),
    ),
    "access": restriction(_ACCESS, closed=True, keys={"default": enforced(values=enum("public private"))}),
    "requiredPermissions": restriction(
        _ACCESS,
        "permissions requiredCapabilities",
        closed=True,
        keys=dict.fromkeys(("read", "create", "update", "delete"), enforced()),
    ),
    "tenancy": restriction(
        keys={
            "enabled": enforced(),
            "tenantField": refused(
                f"Tenon keeps organizations apart by '{ORGANIZATION}' alone. Remove the key", neutral=ORGANIZATION
            ),
            "organizationField": not_run(_NO_HISTORY),
        },
    ),
    "managedBy": restriction(_WRITES, neutral="platform", values=_MANAGERS, check=is_one_of(_MANAGERS)),
    "userActions": restriction(
        check=is_map,
        closed=True,
        keys={
            **dict.fromkeys(("create", "edit", "delete"), _USER_ACTION),
            "import": display("enabled visibleWhen disabledWhen"),
            **shown("exportCsv"),
        },
    ),
    "enable": restriction(
        _ACCESS,
        neutral=True,
        check=is_map,
        keys={
            "apiEnabled": restriction(_ACCESS, "api", neutral=True, check=is_flag),
            "apiMethods": restriction(
                _ACCESS, "methods", neutral=None, values=enum("get list create update delete bulk"), check=_is_list
            ),
            "trackHistory": enforced(),
            "activities": enforced(),
            "searchable": enforced(),
            "files": enforced(),
            "feeds": enforced(),
            "clone": not_run("Tenon does not clone records", neutral=True),
        },
    ),
    "external": enforced(
        keys={
            "writable": restriction(_WRITES, neutral=True, check=is_flag),
            **dict.fromkeys(
                ("remoteName", "remoteSchema", "columnMap", "ignoreColumns", "introspectedAt"), not_run(_NO_DATASOURCE)
            ),
        }
    ),
    "isSystem": not_run("it neither opens the records to all nor keeps the object from being deleted"),
    "externalSharingModel": not_run("Tenon has no external users", neutral="private"),
    "publicSharing": not_run(
        "Tenon makes no share links",
        "enabled allowedAudiences allowedPermissions maxExpiryDays redactFields eligibility",
    ),
    "fileAccessDelegate": not_run("a file is read by whoever may read a record that holds it"),
    "actions": enforced(),
    "activityMilestones": not_run(_NO_HISTORY, "field value summary type"),
    "lifecycle": not_run(
        _NO_LIFECYCLE,
        "class reclaim",
        retention=not_run(_NO_LIFECYCLE, "maxAge onlyWhen"),
        ttl=not_run(_NO_LIFECYCLE, "field expireAfter onlyWhen"),
        storage=not_run(_NO_LIFECYCLE, "strategy shards unit"),
        archive=not_run(_NO_LIFECYCLE, "after to keep"),
    ),
    "fieldGroups": display("key label icon description visibleWhen collapse defaultExpanded collapsible collapsed"),
    **shown("icon nameField displayNameField titleFormat highlightFields stageField editMode listViews"),
    **_CONTRIBUTION,
    **ITEM,
}
