"""Plans and diffs, for people and as JSON."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec

from tenon_cli.failures import sample_records
from tenon_cli.plans.proposals import PlannedWrite, subject_of
from tenon_cli.plans.renames import hint, likely_renames
from tenon_cli.terminal import Terminal
from tenon_client.history import ItemDiff
from tenon_client.writes import Change, Receipt, StorageStep
from tenon_model.errors import counted
from tenon_model.items.diffs import Diff, diff
from tenon_model.items.secrets import split_secrets
from tenon_model.jsontext import Document
from tenon_model.keys import PACKAGE
from tenon_model.objects.values import MASK

_SIGNS = {"create": ("+", "green"), "update": ("~", "yellow"), "delete": ("-", "red")}
_MAY_HOLD_CREDENTIALS = frozenset(
    {PACKAGE, "action", "agent", "api", "external_catalog", "flow", "hook", "job", "tool"}
)
_WIDTH = 100
_OF_A_PACKAGE = ("artifact", "manifest")
_SAMPLED_ROWS = 10_000
"""The server counts no further for a step that rewrites no row."""
_STEPS = {
    "create": ("new table", "green"),
    "add": ("new column", "green"),
    "index": ("new index", "green"),
    "convert": ("converted", "yellow"),
    "fill": ("filled with its default", "yellow"),
    "rename": ("renamed", "yellow"),
    "rename_options": ("options renamed", "yellow"),
    "number": ("numbered", "yellow"),
    "restore": ("restored", "green"),
    "keep_invalid": ("left in breach of its rules", "red"),
    "retire": ("retired, until a revert or a purge", "red"),
    "drop": ("destroyed", "red"),
}


def report(proposal: PlannedWrite, outcome: Receipt | None = None) -> Document:
    """`outcome` is the receipt of the real write, once there is one."""
    planned, receipt = proposal.receipt.plan, outcome or proposal.receipt
    changes = [
        {
            "type": each.type,
            "name": each.name,
            "packageId": each.package_id,
            "action": each.action,
            "diff": _lines(each),
        }
        for each in planned.changes
    ]
    document: Document = msgspec.to_builtins(msgspec.structs.replace(receipt.plan, changes=[]))
    return document | {
        "changes": changes,
        "commitId": receipt.commit_id or None,
        "dangers": proposal.dangers(),
        "losses": proposal.losses,
        "renames": list(likely_renames(planned)),
        "advisories": msgspec.to_builtins(receipt.advisories),
    }


def show_plan(terminal: Terminal, proposal: PlannedWrite) -> None:
    plan = proposal.receipt.plan
    for change in sorted(plan.changes, key=lambda each: (each.package_id or "", each.type != PACKAGE)):
        version = (change.after or change.before or {}).get("manifest", {}) if change.type == PACKAGE else {}
        heading = f"{change.type} {change.name} {version.get('version', '')}".rstrip()
        show_change(terminal, change.action, heading, _lines(change))
        if change.action == "update" and not _lines(change) and split_secrets(change.type, change.after or {})[1]:
            terminal.say(("    a secret changes", "yellow"))
    if plan.storage:
        terminal.say()
        terminal.say(("Storage", "bold"))
        exact = {(loss["object"], loss["field"] or None): loss["count"] for loss in proposal.losses if "count" in loss}
        for step in plan.storage:
            words, colour = _STEPS.get(step.action, (step.action, ""))
            subject = subject_of(step.object, step.field)
            terminal.say(f"  {subject}: ", (words, colour), _rows(step, exact.get((step.object, step.field))))
        if plan.rewritten_rows:
            terminal.say((f"  Rewrites {counted(plan.rewritten_rows, 'row')} while writes wait.", "yellow"))
    _show_remarks(terminal, proposal)
    actions = Counter(change.action for change in plan.changes)
    if actions:
        terminal.say()
        terminal.say(("Plan: ", "bold"), ", ".join(f"{actions[action]} to {action}" for action in _SIGNS), ".")


def show_change(terminal: Terminal, action: str, heading: str, lines: list[Document]) -> None:
    sign, colour = _SIGNS.get(action, ("~", "yellow"))
    terminal.say((f"{sign} {heading}", colour))
    for line in lines:
        sign, colour = _SIGNS[line["action"]]
        values = _brief(*(line[side] for side in ("from", "to") if side in line))
        terminal.say((f"    {sign} {line['path']}", colour), f": {values}" if values else "")


def diff_lines(type_name: str, diff: Diff | ItemDiff) -> list[Document]:
    lines = [
        *({"action": "delete", "path": each["path"], "from": each["value"]} for each in diff.removed),
        *({"action": "create", "path": each["path"], "to": each["value"]} for each in diff.added),
        *({"action": "update"} | each for each in diff.changed),
    ]
    return [_redacted(type_name, line) for line in lines]


def _redacted(type_name: str, line: Document) -> Document:
    """The server masks the secrets that it knows of. A seed's rows and a plugin's settings may hold others."""
    location = {"action": line["action"], "path": line["path"]}
    if type_name == "seed" and line["path"].startswith("records"):
        return location
    if type_name not in _MAY_HOLD_CREDENTIALS:
        return line
    values: Document = {side: line[side] for side in ("from", "to") if side in line}
    if split_secrets("datasource", dict.fromkeys(re.split(r"[.\[\]]", line["path"]), "value"))[1]:
        return location | dict.fromkeys(values, MASK)
    return location | split_secrets("datasource", values)[0]


def _lines(change: Change) -> list[Document]:
    if change.before and change.after:
        return diff_lines(change.type, diff(change.before, change.after))
    if change.type not in ("object", "object_extension"):
        return []
    before, after = ({"fields": (side or {}).get("fields") or {}} for side in (change.before, change.after))
    return diff_lines(change.type, diff(before, after))


def _brief(*values: Any) -> str:
    """Two long values are shown from where they begin to differ."""
    texts = [json.dumps(value, ensure_ascii=False) for value in values]
    start = 0
    if len(texts) == 2 and max(map(len, texts)) > _WIDTH:
        shared = next(
            (at for at, (old, new) in enumerate(zip(*texts, strict=False)) if old != new), min(map(len, texts))
        )
        start = max(shared - _WIDTH // 4, 0)
    cut = ("…" * bool(start) + text[start : start + _WIDTH] + "…" * (len(text) > start + _WIDTH) for text in texts)
    return " -> ".join(cut)


def _rows(step: StorageStep, exact: int | None) -> str:
    if step.action in ("create", "add", "index"):
        return ""
    if exact is not None and step.action == "retire":
        return f" ({counted(exact, 'row')})"
    sampled = step.rows == _SAMPLED_ROWS and step.action in ("rename", "retire", "restore", "drop")
    return f" ({'at least ' * sampled}{counted(step.rows, 'row')})"


def _show_remarks(terminal: Terminal, proposal: PlannedWrite) -> None:
    remarks = list(_remarks(proposal))
    if remarks:
        terminal.say()
    for label, colour, text in remarks:
        terminal.say((f"{label}: ", colour), text)


def _remarks(proposal: PlannedWrite) -> Iterator[tuple[str, str, str]]:
    plan = proposal.receipt.plan
    changed = {(change.type, change.name) for change in plan.changes if change.action != "delete"}
    idle: dict[tuple[str, str], list[str]] = {}
    package_changed = any(kind == PACKAGE for kind, _ in changed)
    for each_idle in plan.not_run:
        if (each_idle.type, each_idle.name) in changed or (package_changed and each_idle.type in _OF_A_PACKAGE):
            idle.setdefault((each_idle.type, each_idle.reason), []).append(each_idle.name)
    for (kind, reason), names in idle.items():
        yield "note", "dim", f"{kind} {', '.join(names)}: {reason}"
    for label, remarks in (("warning", proposal.receipt.advisories), ("conflict", plan.conflicts)):
        for each in remarks:
            yield label, "yellow", ": ".join(filter(None, (f"{each.type} {each.name}", each.path, each.message)))
    for danger in proposal.dangers():
        yield "destructive", "red", danger
    for loss in proposal.losses:
        if not loss["code"].endswith("_removed") and (records := sample_records(loss)):
            yield "records", "dim", f"{subject_of(loss['object'], loss['field'])}, such as {records}"
    for each_rename in likely_renames(plan):
        yield "hint", "cyan", hint(each_rename)
