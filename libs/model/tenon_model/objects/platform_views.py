"""The definitions of the platform's read-only objects, which show what identity, automation and the event log keep."""

from typing import Final

from tenon_model.jsontext import Document

USER: Final = "sys_user"
ORGANIZATION_VIEW: Final = "sys_organization"
UNIT: Final = "sys_business_unit"
ACTIVITY: Final = "sys_activity"
AUDIT_LOG: Final = "sys_audit_log"
INBOX_MESSAGE: Final = "sys_inbox_message"
RECEIPT: Final = "sys_notification_receipt"
APPROVAL_REQUEST: Final = "sys_approval_request"

DIRECTORY: Final = frozenset({USER, ORGANIZATION_VIEW, UNIT})
"""Those that identity supplies, and that a lookup may be expanded to."""


def _field(kind: str, label: str) -> Document:
    return {"type": kind, "label": label}


def _text(label: str) -> Document:
    return _field("text", label)


def _lookup(reference: str, label: str) -> Document:
    return {"type": "lookup", "reference": reference, "label": label}


def _select(label: str, *values: str) -> Document:
    return _field("select", label) | {"options": [{"value": each, "label": each.capitalize()} for each in values]}


def _view(name: str, labels: tuple[str, str], icon: str, shown: list[str], /, **fields: Document) -> Document:
    """`shown` are the columns of its list, of which the first is a row's name.

    Without a default view of its own, the console would first ask for the columns of the list that it showed before.
    """
    return {
        "name": name,
        "label": labels[0],
        "pluralLabel": labels[1],
        "icon": icon,
        "nameField": shown[0],
        "highlightFields": shown,
        "listViews": {"all": {"label": labels[1], "type": "grid", "columns": shown, "isDefault": True}},
        "systemFields": False,
        "managedBy": "engine-owned",
        "enable": {"apiMethods": ["get", "list"], "feeds": False, "activities": False},
        "fields": {key: field | {"readonly": True} for key, field in fields.items()},
    }


def _verb(verb: str, label: str, done: str, icon: str, visible: str, *params: Document, **keys: str) -> Document:
    """The console draws an approval's buttons from these."""
    return {
        "name": f"approval_{verb.replace('-', '_')}",
        "label": label,
        "icon": icon,
        "type": "api",
        "method": "POST",
        "target": f"/api/v1/approvals/requests/{{id}}/{verb}",
        "params": [*params, _field("textarea", "Comment") | {"name": "comment", "required": verb == "request-info"}],
        "visible": {"dialect": "cel", "source": f"has(record.viewer) && ({visible})"},
        "locations": ["record_section"],
        "successMessage": done,
        "refreshAfter": True,
        **keys,
    }


_ACTS, _OVERRIDES, _SUBMITTED = (f"record.viewer.{key} == true" for key in ("can_act", "can_override", "is_submitter"))
_DECIDES, _PENDING, _RETURNED = f"{_ACTS} || {_OVERRIDES}", "record.status == 'pending'", "record.status == 'returned'"
_MAY_RECALL = f"(({_PENDING} || {_RETURNED}) && {_SUBMITTED}) || {_OVERRIDES}"
_NEW_APPROVER = {"field": "submitter_id", "name": "to", "label": "New approver", "required": True}
_APPROVAL_ACTIONS = [
    _verb("approve", "Approve", "Approved.", "check-circle", _DECIDES, variant="primary"),
    _verb("reject", "Reject", "Rejected.", "x-circle", _DECIDES, variant="danger"),
    _verb("reassign", "Reassign", "Reassigned.", "arrow-right-left", _DECIDES, _NEW_APPROVER),
    _verb("revise", "Send back", "Sent back.", "corner-up-left", _ACTS),
    _verb("request-info", "Ask the submitter", "Asked.", "help-circle", _ACTS),
    _verb("remind", "Remind", "Reminded.", "bell-ring", f"{_PENDING} && {_SUBMITTED}"),
    _verb("recall", "Recall", "Recalled.", "undo-2", _MAY_RECALL),
    _verb("resubmit", "Resubmit", "Resubmitted.", "refresh-cw", f"{_RETURNED} && {_SUBMITTED}"),
]
_ABOUT = {"object_name": _text("Object"), "record_id": _text("Record")}

DECLARED: Final[tuple[Document, ...]] = (
    _view(
        USER,
        ("User", "Users"),
        "user",
        ["name", "email"],
        name=_text("Name"),
        email=_field("email", "Email"),
        image=_field("url", "Picture"),
    )
    | {"searchableFields": ["name", "email"]},
    _view(
        ORGANIZATION_VIEW,
        ("Organization", "Organizations"),
        "building-2",
        ["name"],
        name=_text("Name"),
        slug=_text("Slug"),
    ),
    _view(
        UNIT,
        ("Business Unit", "Business Units"),
        "network",
        ["name", "code"],
        name=_text("Name"),
        code=_text("Code"),
        parent_business_unit_id=_lookup(UNIT, "Parent"),
    ),
    _view(
        ACTIVITY,
        ("Activity", "Activities"),
        "activity",
        ["summary", "actor_name", "timestamp"],
        summary=_text("Summary"),
        timestamp=_field("datetime", "When"),
        type=_select("Type", "created", "updated", "deleted"),
        actor_id=_lookup(USER, "User"),
        actor_name=_text("By"),
        **_ABOUT,
        record_label=_text("Record Name"),
        metadata=_field("textarea", "Changes"),
    ),
    _view(
        AUDIT_LOG,
        ("Change", "Changes"),
        "history",
        ["record_id", "object_name", "action", "user_id", "created_at"],
        created_at=_field("datetime", "When"),
        action=_select("Action", "create", "update", "delete"),
        user_id=_lookup(USER, "User"),
        actor=_text("Actor"),
        **_ABOUT,
        old_value=_field("textarea", "Before"),
        new_value=_field("textarea", "After"),
    ),
    _view(
        INBOX_MESSAGE,
        ("Notification", "Notifications"),
        "inbox",
        ["title", "body_md", "created_at"],
        title=_text("Title"),
        body_md=_field("textarea", "Message"),
        created_at=_field("datetime", "Received"),
        topic=_text("Topic"),
        severity=_select("Severity", "info", "warning", "critical"),
        action_url=_text("Link"),
        user_id=_lookup(USER, "Recipient"),
        notification_id=_text("Notification"),
    ),
    _view(
        RECEIPT,
        ("Receipt", "Receipts"),
        "mail-check",
        ["notification_id", "state"],
        notification_id=_text("Notification"),
        state=_select("State", "delivered", "read"),
        channel=_text("Channel"),
        user_id=_lookup(USER, "Recipient"),
    ),
    _view(
        APPROVAL_REQUEST,
        ("Approval Request", "Approval Requests"),
        "stamp",
        ["process_name", "object_name", "status", "submitter_id", "updated_at"],
        process_name=_text("Flow"),
        **_ABOUT,
        status=_select("Status", "pending", "approved", "rejected", "returned", "recalled", "cancelled"),
        current_step=_text("Step"),
        submitter_id=_lookup(USER, "Submitter"),
        pending_approvers=_field("textarea", "Pending Approvers"),
        created_at=_field("datetime", "Submitted"),
        updated_at=_field("datetime", "Updated"),
        completed_at=_field("datetime", "Completed"),
    )
    | {"actions": _APPROVAL_ACTIONS},
)

VIEWS: Final = frozenset(body["name"] for body in DECLARED)
