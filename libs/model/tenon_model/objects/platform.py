"""The definitions of the platform's objects whose records the records service serves. No ledger entry holds them."""

from typing import Final

from tenon_model import limits
from tenon_model.jsontext import Document
from tenon_model.objects import platform_views
from tenon_model.objects.effective import effective_object

ATTACHMENT: Final = "sys_attachment"
COMMENT: Final = "sys_comment"
PREFERENCE: Final = "sys_user_preference"

PARENT_SWITCHES: Final[dict[str, tuple[str, bool]]] = {ATTACHMENT: ("files", False), COMMENT: ("feeds", True)}
"""For those whose rows belong to apps' records: the key in an object's `enable` that allows them, and its default."""

_DECLARED: tuple[Document, ...] = (
    {
        "name": ATTACHMENT,
        "label": "Attachment",
        "pluralLabel": "Attachments",
        "icon": "paperclip",
        "nameField": "file_name",
        "fields": {
            "parent_object": {"type": "text", "label": "Object", "required": True},
            "parent_id": {"type": "text", "label": "Record", "required": True},
            "file_id": {"type": "text", "label": "File", "required": True},
            "file_name": {"type": "text", "label": "File Name", "maxLength": 255},
            "mime_type": {"type": "text", "label": "Type", "readonly": True},
            "size": {"type": "number", "label": "Size", "readonly": True},
            "uploaded_by": {"type": "lookup", "reference": "sys_user", "label": "Uploaded By", "readonly": True},
            "description": {"type": "textarea", "label": "Description", "maxLength": 1024},
        },
        "searchableFields": ["file_name", "description"],
    },
    {
        "name": COMMENT,
        "label": "Comment",
        "pluralLabel": "Comments",
        "icon": "message-square",
        "nameField": "body",
        "fields": {
            "thread_id": {"type": "text", "label": "Thread", "required": True},
            "object_name": {"type": "text", "label": "Object", "readonly": True},
            "record_id": {"type": "text", "label": "Record", "readonly": True},
            "parent_id": {"type": "text", "label": "In Reply To"},
            "body": {
                "type": "textarea",
                "label": "Comment",
                "required": True,
                "maxLength": limits.COMMENT_LENGTH,
            },
            "mentions": {"type": "textarea", "label": "Mentions", "maxLength": limits.COMMENT_LENGTH},
            "reactions": {"type": "textarea", "label": "Reactions"},
            "author_id": {"type": "lookup", "reference": "sys_user", "label": "Author", "readonly": True},
            "author_name": {"type": "text", "label": "Author's Name", "readonly": True},
            "author_avatar_url": {"type": "text", "label": "Author's Picture", "readonly": True},
        },
        "searchableFields": ["body"],
    },
    {
        "name": PREFERENCE,
        "label": "Preference",
        "pluralLabel": "Preferences",
        "icon": "sliders-horizontal",
        "nameField": "key",
        "fields": {
            "user_id": {"type": "lookup", "reference": "sys_user", "label": "User", "readonly": True},
            "key": {"type": "text", "label": "Key", "required": True, "maxLength": 255},
            "value": {"type": "json", "label": "Value"},
        },
    },
)

_COMMON = {"isSystem": True, "managedBy": "platform", "enable": {"feeds": False, "activities": False}}

PLATFORM_OBJECTS: Final[dict[str, Document]] = {
    body["name"]: effective_object(_COMMON | body, "", (), lambda *_: None)
    for body in (*_DECLARED, *platform_views.DECLARED)
}
"""In effective form, by name."""


def may_be_parent(effective: Document, platform_object: str) -> bool:
    key, default = PARENT_SWITCHES[platform_object]
    enable = effective.get("enable")
    stated = enable.get(key) if isinstance(enable, dict) else None
    return default if stated is None else stated is True
