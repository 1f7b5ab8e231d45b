"""The definitions of the platform's objects whose records the records service serves. No ledger entry holds them."""

from typing import Final

from tenon_model.jsontext import Document
from tenon_model.objects.effective import effective_object

ATTACHMENT: Final = "sys_attachment"

PARENT_SWITCHES: Final[dict[str, tuple[str, bool]]] = {ATTACHMENT: ("files", False)}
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
)

PLATFORM_OBJECTS: Final[dict[str, Document]] = {
    body["name"]: effective_object(body | {"isSystem": True, "managedBy": "platform"}, "", (), lambda *_: None)
    for body in _DECLARED
}
"""In effective form, by name."""


def may_be_parent(effective: Document, platform_object: str) -> bool:
    key, default = PARENT_SWITCHES[platform_object]
    enable = effective.get("enable")
    stated = enable.get(key) if isinstance(enable, dict) else None
    return default if stated is None else stated is True
