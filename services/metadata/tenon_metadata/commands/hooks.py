"""The switches that an install sets on hooks."""

from collections.abc import Collection

from tenon_metadata.writing.edit import Edit
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.hooks import lacks_body
from tenon_model.keys import Key
from tenon_model.packages.bundles import Bundle
from tenon_model.structs import replace


def hook_keys(bundles: Collection[Bundle]) -> list[Key]:
    return [
        Key("hook", item.name, each.manifest["id"]) for each in bundles for item in each.items if item.type == "hook"
    ]


def require_known(bundles: Collection[Bundle], names: Collection[str]) -> None:
    if unknown := sorted(set(names) - {key.name for key in hook_keys(bundles)}):
        message = f"The install has no hook {quoted(unknown[0])} to switch off. Leave it out of `disableHooks`."
        raise TenonError(Reason.INVALID_REQUEST, message)


def switch_hooks(edit: Edit, bundles: Collection[Bundle], disabled: Collection[str]) -> None:
    """One that was off for lack of a body is switched on when it gets one."""
    for key in hook_keys(bundles):
        if (entry := edit.after(key)) is None:
            continue
        before = edit.ledger.entry(key)
        if key.name in disabled:
            edit.put(replace(entry, disabled=True))
        elif entry.disabled and before and lacks_body(before.live.document()) and not lacks_body(entry.live.document()):
            edit.put(replace(entry, disabled=False))
