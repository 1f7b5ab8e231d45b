"""What the console needs of items, and gets with its session cookie. A program's answers hold none of it."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from tenon.api.v1.json_pb2 import Json
from tenon_model import jsontext
from tenon_model.items import translations
from tenon_model.items.actions import object_of
from tenon_model.items.masking import PARENT, Maskable, Use
from tenon_model.items.reference_sites.walk import dig
from tenon_model.jsontext import Document
from tenon_model.objects.platform import PLATFORM_OBJECTS
from tenon_model.objects.system_fields import ID
from tenon_rpc.messages import to_json

_ADMINISTRATION: Document = {
    "name": "setup",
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
_ACCOUNT: Document = {
    "name": "account",
    "label": "Account",
    "icon": "user",
    "hidden": True,
    "navigation": [
        {
            "id": "profile",
            "type": "component",
            "label": "Profile",
            "icon": "user",
            "componentRef": "account:profile_card",
        },
        {"id": "inbox", "type": "object", "label": "Notifications", "icon": "inbox", "objectName": "sys_inbox_message"},
        {
            "id": "admin",
            "type": "url",
            "label": "Keys and security",
            "icon": "shield",
            "url": "/admin",
            "target": "_blank",
        },
    ],
}
_MARKS = ("_draft", "_diagnostics")


def listed_objects(objects: Json, actions: Json) -> Json:
    """The console draws buttons only for the actions inside an object, and offers history, activity and an approval's
    buttons only if the platform's objects are listed.
    """
    by_object: defaultdict[str, list[Document]] = defaultdict(list)
    for action in jsontext.load(actions.text):
        by_object[object_of(action)].append(action)
    served = {each["name"]: each for each in jsontext.load(objects.text)}

    def is_hidden(use: Use) -> bool:
        name: Any = use[0]
        for step in use[1:]:
            if (subject := served.get(name)) is None or step == PARENT:
                break
            if step not in subject["fields"]:
                return step != ID and bool(subject.get("_masked"))
            name = subject["fields"][step].get("reference")
        return False

    listed = [_with_actions(each, by_object.get(name)) for name, each in served.items()]
    if any(each.get("_masked") for each in listed):
        listed = [_without_actions_that_name(is_hidden, each) for each in listed]
    return to_json([*listed, *PLATFORM_OBJECTS.values()])


def listed_apps(apps: Json, bundles: Json, languages: str, *, is_administrator: bool) -> Json:
    """With the two that the console's own menus lead to, unless the environment has apps of those names.

    The console translates labels itself, but for those in an app's navigation.
    """
    listed, locale = jsontext.load(apps.text), re.split("[,;]", languages)[0].strip()
    texts = translations.texts_for(translations.by_locale(jsontext.load(bundles.text)), locale)
    for app in listed:
        _relabel(app, dig(texts, "apps", app["name"], "navigation"))
    own = [_ACCOUNT, _ADMINISTRATION] if is_administrator else [_ACCOUNT]
    return to_json([*listed, *(each for each in own if all(app["name"] != each["name"] for app in listed))])


def for_editing(item: Json) -> Json:
    """Studio checks an item against closed schemas, and would show these marks as its errors."""
    return to_json({key: value for key, value in jsontext.load(item.text).items() if key not in _MARKS})


def _relabel(holder: Document, texts: Any) -> None:
    for key in ("areas", "navigation", "children"):
        for entry in holder[key] if isinstance(holder.get(key), list) else ():
            if isinstance(entry, dict):
                if isinstance(label := dig(texts, str(entry.get("id")), "label"), str):
                    entry["label"] = label
                _relabel(entry, texts)


def _with_actions(subject: Document, items: list[Document] | None) -> Document:
    """One that is already inside comes first, as when it is run. One that is switched off has no button."""
    if not items:
        return subject
    inner = subject["actions"] if isinstance(subject.get("actions"), list) else []
    actions = {str(each.get("name")): each for each in inner if isinstance(each, dict)}
    for item in items:
        actions.setdefault(name := item["name"].removeprefix(f"{subject['name']}."), item | {"name": name})
        if item.get("_disabled"):
            del actions[name]
    return subject | {"actions": list(actions.values())}


def _without_actions_that_name(is_hidden: Callable[[Use], bool], subject: Document) -> Document:
    """As the registry does for those that an object has inside it."""
    if not subject.get("actions"):
        return subject
    part = Maskable("object", jsontext.dump({key: subject[key] for key in ("name", "actions")}))
    masked: Document = jsontext.load(part.masked(is_hidden))
    return subject | {"actions": []} | masked
