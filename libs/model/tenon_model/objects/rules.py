"""An object's validation rules."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tenon_model import jsontext, patterns
from tenon_model.errors import TenonError
from tenon_model.expressions import ExpressionError, compiled, source_of
from tenon_model.jsontext import Document
from tenon_model.objects.definition import can_block
from tenon_model.objects.field_types import Kind
from tenon_model.objects.values import READERS, BadValueError, is_missing


@dataclass(frozen=True, slots=True)
class Failure:
    field: str
    """`_record` where a rule names none."""
    code: str
    message: str


@dataclass(frozen=True, slots=True)
class Write:
    values: Mapping[str, Any]
    previous: Mapping[str, Any] | None
    variables: Document
    now: int
    seeding: bool
    unreadable: Collection[str] = ()
    """The fields that the writer may not read. No message says anything of their values."""


def rule_failures(rules: tuple[Document, ...], write: Write) -> Iterator[Failure]:
    event = "insert" if write.previous is None else "update"
    for rule in rules:
        if (rule.get("events") is None or event in rule["events"]) and (failure := _failure(rule, write)):
            yield failure


def _failure(rule: Document, write: Write) -> Failure | None:
    field = rule.get("field") or next(iter(rule.get("fields") or ()), "_record")
    name = f"The rule {rule.get('name') or rule['type']}"
    try:
        if rule["type"] == "conditional":
            branch = rule.get("then" if _is_true(rule["when"], write) else "otherwise")
            if not branch or not can_block(branch):
                return None
            return _failure(branch | {"message": branch.get("message") or rule.get("message")}, write)
        code = _broken(rule, write)
    except ExpressionError as error:
        if _reads_unreadable(rule, write):
            message = f"{name}, which reads a field that you may not see, could not be evaluated. Ask an administrator"
            return Failure(field, "rule_violation", message)
        return Failure(field, "rule_violation", f"{name} could not be evaluated: {error}")
    return Failure(field, code, rule.get("message") or f"{name} is broken") if code else None


def _reads_unreadable(rule: Document, write: Write) -> bool:
    source = source_of(rule.get("when" if rule["type"] == "conditional" else "condition"))
    return source is not None and any(
        compiled(source).may_read(variable, name) for variable in ("record", "previous") for name in write.unreadable
    )


def _broken(rule: Document, write: Write) -> str | None:
    if rule["type"] in ("script", "cross_field"):
        return "rule_violation" if _is_true(rule["condition"], write) else None
    value = write.values.get(rule["field"])
    if value is None or (isinstance(value, str) and is_missing(value)):
        return None
    if rule["type"] == "state_machine":
        return None if write.seeding else _bad_state(rule, value, write.previous)
    fits = _fits_format(rule, value) if rule["type"] == "format" else _fits_schema(rule["schema"], value)
    return None if fits else "rule_violation"


def _is_true(condition: Any, write: Write) -> bool:
    result = compiled(source_of(condition)).evaluate(write.variables, write.now)
    if not isinstance(result, bool):
        raise ExpressionError("its result is neither true nor false")
    return result


def _bad_state(rule: Document, value: Any, previous: Mapping[str, Any] | None) -> str | None:
    if previous is None:
        allowed = rule.get("initialStates")
        return "invalid_initial_state" if allowed and _text(value) not in allowed else None
    old = previous.get(rule["field"])
    allowed = None if old is None or old == value else rule["transitions"].get(_text(old))
    return "invalid_transition" if allowed is not None and _text(value) not in allowed else None


def _fits_format(rule: Document, value: Any) -> bool:
    if rule.get("regex") is not None and not patterns.regex(rule["regex"]).search(_text(value)):
        return False
    try:
        if rule.get("format") == "json":
            jsontext.parse(_text(value), "")
        elif rule.get("format"):
            READERS[Kind(rule["format"])](value)
    except (BadValueError, TenonError):
        return False
    return True


def _fits_schema(schema: Document, value: Any) -> bool:
    """Text may be the value itself, or hold it as JSON."""
    validator = patterns.json_schema(jsontext.dump(schema))
    try:
        return bool(
            validator.is_valid(value) or (isinstance(value, str) and validator.is_valid(jsontext.parse(value, "")))
        )
    except TenonError:
        return False


def _text(value: Any) -> str:
    return value if isinstance(value, str) else jsontext.dump(value)
