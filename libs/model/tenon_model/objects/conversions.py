"""Carries a value from one field type to another. Nothing is rounded or cut: such a value does not convert."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from tenon_model import jsontext, numbers
from tenon_model.errors import TenonError
from tenon_model.objects.field_types import MASKED, STRUCTURED, TEXTS, Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.renames import moved
from tenon_model.objects.values import READERS, BadValueError, check_options, normalised

_SEPARATOR = re.compile(r"[,;|\r\n]")
_MIDNIGHT = "T00:00:00.000Z"
_BELOW_MILLISECONDS = re.compile(r"\.[0-9]{3}0*[1-9]")


def can_convert(source: Field, target: Field) -> bool:
    """A password goes nowhere, and a secret only where it stays hidden."""
    return source.kind is not Kind.PASSWORD and (source.kind is not Kind.SECRET or target.kind in MASKED)


def converter(source: Field, target: Field, moves: Mapping[str, str] = {}) -> Callable[[Any], Any]:
    """For values that are not null. It raises BadValueError. Length and range are rules, which it does not check.

    `moves` renames options. If that is all, a value that was left invalid stays as it is.
    """
    if not can_convert(source, target):
        return _refuse_hidden
    if source.kind is Kind.OPTION and source.form == target.form:
        return lambda value: moved(value, moves)
    drops_blanks, unpacks = target.kind is not Kind.TEXT, source.multiple and not target.structured
    splits, adapt = source.kind in TEXTS and target.multiple and target.options, _ADAPTERS.get(target.kind)

    def convert(value: Any) -> Any:
        if drops_blanks and isinstance(value, str) and not value.strip():
            return None
        if unpacks:
            if not value:
                return None
            value = _only(value)
        if splits and isinstance(value, str):
            value = _split(value, target, moves)
            if not value:
                return None
        elif moves:
            value = moved(value, moves)
        if adapt:
            value = [adapt(one) for one in value] if target.multiple and isinstance(value, list) else adapt(value)
        value = normalised(target, value)
        if target.options and value is not None:
            check_options(target, value)
        return value

    return convert


def _only(values: list[Any]) -> Any:
    if len(values) > 1:
        raise BadValueError("invalid_type", "holds several values")
    return values[0]


def _refuse_hidden(_: Any) -> NoReturn:
    raise BadValueError("invalid_type", "is hidden, and stays so")


def _split(text: str, target: Field, moves: Mapping[str, str]) -> list[str]:
    """The options that a text lists, by value or else by label. One whose name holds a separator must stand alone."""

    def option(name: str) -> str | None:
        if name in moves or name in target.options:
            return moves.get(name, name)
        folded = name.casefold()
        alike = [
            each["value"]
            for each in target.body["options"]
            if folded in (each["value"].casefold(), str(each.get("label") or each["value"]).casefold())
        ]
        return alike[0] if len(alike) == 1 else None

    if whole := option(text) or option(text.strip()):
        return [whole]
    parts = filter(None, map(str.strip, _SEPARATOR.split(text)))
    return list(dict.fromkeys(option(part) or part for part in parts))


def _to_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if type(value) is int:
        return str(value)
    return numbers.plain(value) if type(value) is float else jsontext.dump(value)


def _to_json(value: Any) -> Any:
    try:
        return jsontext.parse(value, "") if isinstance(value, str) else value
    except TenonError:
        return value  # any other text is a JSON string


def _to_number(value: Any) -> Any:
    return int(value) if isinstance(value, bool) else value


def _to_datetime(value: Any) -> Any:
    if isinstance(value, str) and _BELOW_MILLISECONDS.search(value):
        raise BadValueError("invalid_date", "is finer than a millisecond")
    return value.strip() + _MIDNIGHT if isinstance(value, str) and len(value.strip()) == 10 else value


def _to_date(value: Any) -> Any:
    return READERS[Kind.DATETIME](_to_datetime(value)).removesuffix(_MIDNIGHT)


_ADAPTERS: dict[Kind, Callable[[Any], Any]] = {
    **dict.fromkeys(TEXTS | MASKED | {Kind.OPTION, Kind.REFERENCE, Kind.FILE}, _to_text),
    **dict.fromkeys(STRUCTURED, _to_json),
    Kind.NUMBER: _to_number,
    Kind.DATE: _to_date,
    Kind.DATETIME: _to_datetime,
}
