"""Turns a row's cells into the values of a record. The write path then judges them as it does any."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, time
from functools import partial
from typing import Any

from tenon_model import jsontext, time_zones
from tenon_model.errors import TenonError
from tenon_model.folding import fold
from tenon_model.jsontext import Document
from tenon_model.numbers import plain
from tenon_model.objects.field_types import MASKED, STRUCTURED, Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.values import DAY, MASK, BadValueError
from tenon_records.transfer import cells
from tenon_records.transfer.formats import dates, numbers
from tenon_records.transfer.imports.options import Plan, Source

_TRUE = (
    "true t yes y 1 1.0 on x checked ja j wahr waar oui vrai si verdadero vero sim verdadeiro tak да истина 是 はい ✓ ✔"
)
_FALSE = "false f no n 0 0.0 off unchecked nein falsch nee onwaar non faux falso nao nej nie нет ложь 否 いいえ ✗ ✘"
_BOOLEANS = dict.fromkeys(fold(_TRUE).split(), True) | dict.fromkeys(fold(_FALSE).split(), False)
_NO_VALUE = frozenset({"null", "NULL", "N/A", "n/a", "NA", "#N/A", "NaN", "\\N"})
"""What programs write for nothing. It counts only where text cannot be meant."""
_NOT_TEXT = frozenset({Kind.NUMBER, Kind.BOOLEAN, Kind.DATE, Kind.DATETIME, Kind.TIME})
_COORDINATES = re.compile(r"(-?[0-9]{1,3}(?:\.[0-9]+)?) *, *(-?[0-9]{1,3}(?:\.[0-9]+)?)")


class RowError(Exception):
    """The reason why one row is not imported."""

    def __init__(self, field: str, code: str, message: str) -> None:
        self.field, self.code, self.message = field, code, message


class Converter:
    """The reader of one plan's rows."""

    def __init__(self, plan: Plan, fields: Mapping[str, Field]) -> None:
        self._plan, self._zone = plan, time_zones.zone(plan.options.timezone)
        self._readers = [(each, fields[each.field], self._reader(each, fields[each.field])) for each in plan.sources]

    def values(self, row: list[Any]) -> Document:
        """A blank cell gives none. Lookups still hold what their cells say. Raises RowError."""
        values = {}
        for source, field, read in self._readers:
            cell = cell_of(source, row)
            if cell is None or (field.kind in _NOT_TEXT and type(cell) is str and cell in _NO_VALUE):
                if source.required:
                    raise RowError(field.name, "required", f"{field.label} is required")
            elif not (field.kind in MASKED and cell == MASK):
                try:
                    values[field.name] = read(cell)
                except BadValueError as error:
                    raise RowError(field.name, error.code, f"{field.label} {error.message}") from None
        return values

    def _reader(self, source: Source, field: Field) -> Callable[[Any], Any]:
        if field.kind in STRUCTURED:
            return _same if self._plan.is_typed else partial(_structure, field, self._plan.format == "json")
        readers: dict[Kind, Callable[[Any], Any]] = {
            Kind.NUMBER: partial(_number, source.notation, holds_fractions(field)),
            Kind.BOOLEAN: _boolean,
            Kind.DATE: partial(_date, source.notation),
            Kind.DATETIME: partial(self._instant, source.notation),
            Kind.TIME: _time,
        }
        if field.kind is Kind.OPTION:
            options = _Options(field)
            return options.several if field.multiple else options.one
        return (lambda cell: list(map(as_text, listed(cell)))) if field.multiple else readers.get(field.kind, as_text)

    def _instant(self, order: str, cell: Any) -> Any:
        moment = dates.readings(str(cell)).get(order)
        if moment is None:
            raise _no_date(order)
        if moment.tzinfo is None and self._zone is not UTC:
            early, late = (moment.replace(tzinfo=self._zone, fold=each) for each in (0, 1))
            if early.utcoffset() != late.utcoffset() and moment.time() != time():
                message = f"is a time that clocks skip or repeat in {self._zone}. Add its offset, such as {early:%z}"
                raise BadValueError("invalid_date", message)
            moment = early
        return moment.isoformat()


def cell_of(source: Source, row: list[Any]) -> Any:
    """None if it is blank."""
    if source.transform == "join":
        parts = (row[place] for place in source.columns if place < len(row))
        return source.separator.join(str(as_text(part)) for part in parts if part is not None) or None
    cell = None
    for place in source.columns:
        if place < len(row) and (cell := row[place]) is not None:
            break
    if source.transform != "none":
        cell = _transformed(source, cell)
    return source.default if cell is None else cell


def holds_fractions(field: Field) -> bool:
    """Whether 12% is 0.12 in it. As in ObjectStack, it is 12 in a percent field whose `max` is over 1."""
    return field.type == "percent" and (field.max is None or field.max <= 1)


def as_text(cell: Any) -> Any:
    if type(cell) is str:
        return cell
    return plain(cell) if type(cell) in (int, float) else str(cell).lower() if type(cell) is bool else cell


def listed(cell: Any) -> list[Any]:
    return cells.split(cell) if isinstance(cell, str) else cell if isinstance(cell, list) else [cell]


def _transformed(source: Source, cell: Any) -> Any:
    if source.transform == "constant":
        return source.value
    if not isinstance(text := as_text(cell), str):
        return cell
    if source.transform == "map":
        return source.value.get(text, cell)
    if source.transform == "split":
        return "".join(text.split(source.separator)[source.value : source.value + 1]).strip() or None
    return text.upper() if source.transform == "uppercase" else text.lower()


def _same(cell: Any) -> Any:
    return cell


def _number(mark: str, holds_fractions: bool, cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    if len(cell) < 18 and cell.isascii() and cell.isdigit():
        return int(cell)
    if mark != "," and numbers.POINTED.fullmatch(cell):
        return cell
    found = numbers.readings(cell)
    if (reading := found.get(mark) if mark else next(iter(found.values()), None)) is None:
        raise BadValueError("invalid_number", f"must be a number such as 1234{mark or '.'}5")
    return str(reading.number.scaleb(-2) if reading.is_percentage and holds_fractions else reading.number)


def _boolean(cell: Any) -> Any:
    return _BOOLEANS.get(fold(cell.strip()), cell) if isinstance(cell, str) else cell


def _date(order: str, cell: Any) -> Any:
    if isinstance(cell, str) and DAY.fullmatch(cell):
        return cell
    moment: datetime | None = dates.readings(str(cell)).get(order)
    if moment is None:
        raise _no_date(order)
    return moment.isoformat()


def _no_date(order: str) -> BadValueError:
    example = {"dmy": "30/04/2026", "mdy": "04/30/2026", "ymd": "2026/04/30"}[order]
    return BadValueError("invalid_date", f"must be a date such as 2026-04-30 or {example}")


def _time(cell: Any) -> Any:
    moment = dates.time_of_day(cell) if isinstance(cell, str) and "." not in cell[8:9] else None
    return moment.isoformat() if moment else cell


def _structure(field: Field, is_from_json: bool, cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    if field.kind is Kind.LOCATION and (place := _COORDINATES.fullmatch(cell)):
        return {"lat": float(place[1]), "lng": float(place[2])}
    is_nested = cell.lstrip().startswith(("{", "["))
    with suppress(TenonError):
        return jsontext.parse(cell, "The cell") if is_nested or not is_from_json else cell
    if is_nested:
        raise BadValueError("invalid_type", "must be well-formed JSON")
    return cell


class _Options:
    """A value counts before a label, and what is exact before what is only spelt alike."""

    def __init__(self, field: Field) -> None:
        options = field.body.get("options") or ()
        labels = [(str(each.get("label") or each["value"]), each["value"]) for each in options]
        self._exact = _grouped(labels) | {value: {value} for value in field.options}
        self._folded = _grouped((_loose(text), value) for label, value in labels for text in (label, str(value)))

    def one(self, cell: Any) -> Any:
        if not isinstance(text := as_text(cell), str):
            return cell
        values = self._exact.get(text) or self._folded.get(_loose(text)) or {text}
        if len(values) > 1:
            raise BadValueError("invalid_option", f"has several options of that label: {', '.join(sorted(values))}")
        return next(iter(values))

    def several(self, cell: Any) -> Any:
        return [self.one(each) for each in ([cell] if isinstance(cell, str) and cell in self._exact else listed(cell))]


def _loose(text: str) -> str:
    return " ".join(fold(text).replace("_", " ").split())


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, set[str]]:
    groups = defaultdict(set)
    for key, value in pairs:
        groups[key].add(value)
    return dict(groups)
