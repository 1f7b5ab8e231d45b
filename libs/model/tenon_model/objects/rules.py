"""An object's validation rules."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from tenon_model import json_schemas, jsontext, links, patterns
from tenon_model.errors import TenonError
from tenon_model.expressions import source_of
from tenon_model.jsontext import Document
from tenon_model.objects.conditions import Scope, UnevaluableError
from tenon_model.objects.contacts import LOOSE_EMAIL
from tenon_model.objects.definition import can_block

_ABSOLUTE_URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*+:/*+\S++")
_PHONE = re.compile(r"\+?[0-9\s().-]{7,20}")


class FieldError(msgspec.Struct, frozen=True):
    """One reason to refuse a record."""

    field: str
    """`_record` where a rule names none."""
    code: str
    message: str


class Write(msgspec.Struct, frozen=True):
    """An insert or an update, as a validation rule sees it."""

    values: Mapping[str, Any]
    previous: Mapping[str, Any] | None
    scope: Scope
    seeding: bool


def rule_failures(rules: tuple[Document, ...], write: Write) -> Iterator[FieldError]:
    event = "insert" if write.previous is None else "update"
    for rule in rules:
        if (rule.get("events") is None or event in rule["events"]) and (failure := _failure(rule, write)):
            yield failure


def on_delete(rules: tuple[Document, ...]) -> list[Document]:
    return [rule for rule in rules if "delete" in (rule.get("events") or ())]


def conditions_of(rule: Document) -> Iterator[str]:
    """The expressions in a rule and in its branches."""
    yield from filter(None, (source_of(rule.get(key)) for key in ("condition", "when")))
    for key in ("then", "otherwise"):
        yield from conditions_of(rule[key]) if rule.get(key) else ()


def delete_failures(rules: tuple[Document, ...], record: Mapping[str, Any], scope: Scope) -> list[FieldError]:
    """A delete writes no value, so only a rule with a condition can refuse it."""
    return [failure for rule in on_delete(rules) if (failure := _failure(rule, Write({}, record, scope, False)))]


def _failure(rule: Document, write: Write) -> FieldError | None:
    field = rule.get("field") or next(iter(rule.get("fields") or ()), "_record")
    name = f"The rule {rule.get('name') or rule['type']}"
    try:
        if rule["type"] == "conditional":
            branch = rule.get("then" if write.scope.is_true(rule["when"]) else "otherwise")
            if not branch or not can_block(branch):
                return None
            return _failure(branch | {key: branch.get(key) or rule.get(key) for key in ("name", "message")}, write)
        code = _broken(rule, write)
    except UnevaluableError as error:
        return FieldError(field, "rule_violation", f"{name} could not be evaluated: {error}")
    except patterns.TooMuchWorkError:
        return FieldError(field, "rule_violation", f"{name} takes too long to check. Give a shorter value")
    return FieldError(field, code, rule.get("message") or f"{name} is broken") if code else None


def _broken(rule: Document, write: Write) -> str | None:
    if rule["type"] in ("script", "cross_field"):
        return "rule_violation" if write.scope.is_true(rule["condition"]) else None
    value = write.values.get(rule["field"])
    if rule["type"] == "state_machine":
        written = rule["field"] in write.values and not write.seeding
        return _bad_state(rule, value, write.previous) if written else None
    if value is None or value == "":
        return None
    if rule["type"] == "json_schema":
        return None if _fits_schema(rule["schema"], value) else "rule_violation"
    return None if _fits_format(rule, value) else "rule_violation"


def _bad_state(rule: Document, value: Any, previous: Mapping[str, Any] | None) -> str | None:
    """Clearing the field is a move like any other, and a record's first state is initial whenever it gets it."""
    old, new = ("" if each is None else _text(each) for each in ((previous or {}).get(rule["field"]), value))
    if old == new:
        return None
    if not old:
        allowed = rule.get("initialStates")
        return "invalid_initial_state" if allowed and new not in allowed else None
    allowed = rule["transitions"].get(old)
    return "invalid_transition" if allowed is not None and new not in allowed else None


def _fits_format(rule: Document, value: Any) -> bool:
    """Each member of a list must fit."""
    budget, name = patterns.TimeBudget(), rule.get("format")
    pattern = None if rule.get("regex") is None else patterns.regex(rule["regex"])
    return all(
        (pattern is None or pattern.is_in(text, budget)) and (name is None or _has_format(name, text))
        for text in map(_text, value if isinstance(value, list) and name != "json" else [value])
    )


def _has_format(name: str, text: str) -> bool:
    if name == "url":
        return bool(_ABSOLUTE_URL.fullmatch(text.strip())) and not links.runs_script(text)
    if name == "phone":
        return bool(_PHONE.fullmatch(text))
    if name != "json":
        return bool(LOOSE_EMAIL.fullmatch(text.strip()))
    try:
        jsontext.parse(text, "")
    except TenonError:
        return False
    return True


def _fits_schema(body: Document, value: Any) -> bool:
    """Text must hold JSON that fits, unless the schema describes the text itself."""
    schema = json_schemas.json_schema(jsontext.dump(body))
    if not isinstance(value, str):
        return schema.fits(value)
    if schema.describes_text and schema.fits(value):
        return True
    try:
        parsed = jsontext.parse(value, "")
    except TenonError:
        return False
    return (isinstance(parsed, str) or not schema.describes_text) and schema.fits(parsed)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else jsontext.dump(value)
