"""The nodes at which a run waits: for a time, a signal, or a person at a screen."""

from collections.abc import Callable, Iterator
from typing import Any, Final

from tenon_automation.flows.failures import FlowError, NodeError
from tenon_automation.flows.state import Signal
from tenon_automation.flows.steps import Done, NodeType, Pause, Step
from tenon_automation.notifications.quotes import Quotes
from tenon_automation.notifications.subjects import Subject
from tenon_model import clock
from tenon_model.expressions import source_of
from tenon_model.items.flows import DURATION_FORMS, milliseconds_of
from tenon_model.jsontext import Document

_FIELD_KEYS = "name", "label", "type", "options", "placeholder", "visibleWhen"


def missing_fields(fields: list[Document], given: Document, is_visible: Callable[[str], bool]) -> Iterator[str]:
    """The required ones that have no value. `is_visible` judges a field's condition."""
    for field in fields:
        value, condition = given.get(field["name"]), source_of(field.get("visibleWhen") or None)
        is_blank = value is None or (isinstance(value, str) and not value.strip())
        if field.get("required") and is_blank and (condition is None or is_visible(condition)):
            yield field["name"]


def _wait(step: Step) -> Done | Pause:
    memo, event = step.visit.memo, step.node.document.get("waitEventConfig") or {}
    if step.visit.signal:
        return _resumed(step, step.visit.signal, memo)
    if event.get("eventType", "timer") != "timer":
        return Pause()
    if (duration := milliseconds_of(step.render(event.get("timerDuration")))) is None:
        raise FlowError(f"Its `waitEventConfig.timerDuration` must be {DURATION_FORMS}.")
    memo["waitUntil"] = clock.iso(until := clock.now() + duration)
    return Pause(until)


def _screen(step: Step) -> Done | Pause:
    if step.visit.signal:
        return _resumed(step, step.visit.signal, {})
    config, fields = step.config, step.config.get("fields") or []
    screen: Document = {
        "nodeId": step.node.id,
        "title": step.text(config.get("title")) or step.node.document.get("label") or "Input",
        "description": step.text(config.get("description")) or None,
        "fields": [],
    }
    if config.get("objectName"):
        screen |= {
            "kind": "object-form",
            "objectName": step.progress.definitions.present_name(str(config["objectName"])),
            "mode": config.get("mode") or "create",
            "recordId": step.text(config.get("recordId")) or None,
            "defaults": step.render(config.get("defaults")),
            "idVariable": config.get("idVariable"),
        }
    elif config.get("waitForInput") or (config.get("waitForInput") is None and fields and not _is_answered(step)):
        screen["fields"] = [_served(step, field) for field in fields]
    else:
        return Done()
    return Pause(screen=_present(screen), subjects=_subjects(step))


def _subjects(step: Step) -> list[Subject] | None:
    quotes, config = Quotes(step), step.config
    shown = [config.get(key) for key in ("title", "description", "recordId", "defaults")]
    try:
        quotes.add_template([*shown, *(field.get("defaultValue") for field in config.get("fields") or ())])
    except NodeError:  # too many to list
        return None
    return quotes.subjects


def _is_answered(step: Step) -> bool:
    """By the inputs that the run was started with."""
    fields, own = step.config["fields"], step.activation
    given = {field["name"]: own.variables.get(field["name"]) for field in fields if field["name"] in own.supplied}
    return bool(given) and not any(missing_fields(fields, given, lambda _: True))


def _served(step: Step, field: Document) -> Document:
    worked_out = {"required": bool(field.get("required")), "defaultValue": step.render(field.get("defaultValue"))}
    return _present({key: field.get(key) for key in _FIELD_KEYS} | worked_out)


def _present(document: Document) -> Document:
    return {key: value for key, value in document.items() if value is not None}


def _resumed(step: Step, signal: Signal, outputs: dict[str, Any]) -> Done:
    for name, value in signal.variables.items():
        step.assign(name, value)
    return Done(signal.outputs | outputs, signal.label)


TYPES: Final = {
    "wait": NodeType("Wait", "logic", _wait, pauses=True, repeatable=True),
    "screen": NodeType("Screen", "human", _screen, pauses=True, repeatable=True),
}
