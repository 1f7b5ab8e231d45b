"""What the console needs of items, and gets with its session cookie. A program's answers hold none of it."""

from functools import cache

from tenon.api.v1.json_pb2 import Json
from tenon_model import jsontext
from tenon_model.objects.platform import PLATFORM_OBJECTS
from tenon_rpc.messages import to_json

_ADMINISTRATION = {
    "name": "setup",  # where the console's own links to system pages lead
    "label": "Administration",
    "description": "Packages, people, access and automation",
    "icon": "settings",
    "navigation": [
        {"id": "admin", "type": "url", "label": "Admin page", "icon": "shield", "url": "/admin", "target": "_blank"},
        {"id": "people", "type": "object", "label": "People", "icon": "users", "objectName": "sys_user"},
        {
            "id": "changes",
            "type": "object",
            "label": "Recent activity",
            "icon": "activity",
            "objectName": "sys_activity",
        },
    ],
}
_MARKS = ("_draft", "_diagnostics")


def with_platform_items(type_name: str, items: Json, *, is_administrator: bool) -> Json:
    """The console offers history, activity and an approval's buttons only if their objects are listed."""
    if type_name == "object":
        more = _platform_objects()
    elif type_name == "app" and is_administrator and all(app["name"] != "setup" for app in jsontext.load(items.text)):
        more = jsontext.dump(_ADMINISTRATION)
    else:
        return items
    return Json(text=f"[{more}]" if items.text == "[]" else f"{items.text[:-1]},{more}]")


def for_editing(item: Json) -> Json:
    """Studio checks an item against closed schemas, and would show these marks as its errors."""
    return to_json({key: value for key, value in jsontext.load(item.text).items() if key not in _MARKS})


@cache
def _platform_objects() -> str:
    return ",".join(map(jsontext.dump, PLATFORM_OBJECTS.values()))
