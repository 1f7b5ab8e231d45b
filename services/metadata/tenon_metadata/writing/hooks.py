"""The hooks that an edit leaves in force, for its seed rows."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache

from tenon_metadata.writing.edit import Edit
from tenon_model.errors import TenonError
from tenon_model.items.hooks import EVERY_OBJECT, Hook, ObjectHooks, objects_of
from tenon_model.jsontext import Document
from tenon_model.keys import package_key


def hooks_after(edit: Edit) -> Callable[[str], ObjectHooks]:
    """By object. The registry does not have the edit yet."""
    entries = {entry.key: entry for entry in edit.ledger.hooks()} | edit.changes
    live: list[tuple[Document, str]] = []
    for key, entry in entries.items():
        if key.type == "hook" and entry and not entry.disabled:
            package = edit.after(package_key(key.package_id))
            if not (package and package.disabled):
                with suppress(TenonError):  # a damaged one is not served
                    live.append((entry.live.document() | {"name": key.name}, key.package_id))

    @cache
    def on(name: str) -> ObjectHooks:
        named = (each for each in live if any(one in (name, EVERY_OBJECT) for one in objects_of(each[0])))
        return ObjectHooks(Hook.of(*each) for each in named)

    return on
