"""Writes an export's records as CSV or JSON, a piece at a time."""

import csv
import io
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias

from tenon_model import jsontext, numbers
from tenon_model.objects.field_types import Kind
from tenon_model.objects.fields import Field
from tenon_records.transfer.cells import guarded, joined

Piece: TypeAlias = list[Sequence[Any]]
"""Some records: for each column, its values."""

_PLAIN = (Kind.DATE, Kind.DATETIME, Kind.TIME)
_LIKE_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
"""Gets a fourth decimal, since 1.234 is over a thousand in much of the world."""


class Column(NamedTuple):
    """One column of an export."""

    heading: str
    field: Field


class FileWriter(ABC):
    """Turns pieces into the bytes of one file."""

    suffix: ClassVar[str]
    content_type: ClassVar[str]

    def __init__(self, title: str, columns: Sequence[Column], *, header: bool) -> None:
        self._title, self._columns, self._header = title, columns, header
        self._has_begun = False

    @abstractmethod
    def write(self, piece: Piece) -> bytes:
        """Called at least once."""

    def end(self) -> bytes:
        return b""

    def close(self) -> None:  # noqa: B027
        """Frees what it holds, whether the file was ended or not."""


class CsvWriter(FileWriter):
    """RFC 4180, in UTF-8 with the mark by which spreadsheets know that."""

    suffix, content_type = "csv", "text/csv; charset=utf-8"

    def write(self, piece: Piece) -> bytes:
        rows = csv.writer(text := io.StringIO())
        if not self._has_begun:
            self._has_begun = bool(text.write("\ufeff"))
            if self._header:
                rows.writerow(guarded(column.heading) for column in self._columns)
        cells = (_cells(column.field, values) for column, values in zip(self._columns, piece, strict=True))
        rows.writerows(zip(*cells, strict=True))
        return text.getvalue().encode()


class JsonWriter(FileWriter):
    """One array, with a record on each line."""

    suffix, content_type = "json", "application/json"

    def write(self, piece: Piece) -> bytes:
        names = [column.heading for column in self._columns]
        lines = [jsontext.encode(dict(zip(names, row, strict=True))) for row in zip(*piece, strict=True)]
        if not lines:
            return b""
        start, self._has_begun = b",\n" if self._has_begun else b"[\n", True
        return start + b",\n".join(lines)

    def end(self) -> bytes:
        return b"\n]\n" if self._has_begun else b"[]\n"


def structured_text(field: Field, value: Any) -> str:
    return joined(value) if field.multiple else jsontext.dump(value)


def _cells(field: Field, values: Sequence[Any]) -> Sequence[Any]:
    if field.structured:
        return [None if value is None else guarded(structured_text(field, value)) for value in values]
    if field.kind in _PLAIN:
        return values
    return [guarded(value) if type(value) is str else None if value is None else _cell(value) for value in values]


def _cell(value: Any) -> Any:
    if type(value) is int:
        return value
    if type(value) is float:
        text = numbers.plain(value) if "e" in (text := repr(value)) else text
        return f"{text}0" if text[-4:-3] == "." and _LIKE_THOUSANDS.fullmatch(text) else text
    return jsontext.dump(value)
