"""Reads CSV, with whichever separator makes its header name fields."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import IO

from tenon_model import limits
from tenon_model.errors import TenonError
from tenon_records.transfer import cells
from tenon_records.transfer.formats import tables
from tenon_records.transfer.formats.tables import Header, IsKnown, Row, Table, Verbatim
from tenon_records.transfer.formats.text import opened

_ONE_COLUMN = "\x1f"
_DELIMITERS = (_ONE_COLUMN, ",", ";", "\t", "|")
_DECLARATION = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
_FENCE = re.compile("`{3,}|~{3,}")
_HEAD_CHARACTERS = 256 * 1024
_TEXT_FORMULA = re.compile(r'="([^"]*)"')
"""How programs keep a spreadsheet from dropping leading zeros."""


def read(file: IO[bytes], encoding: str, delimiter: str, header_row: int, is_known: IsKnown) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.IMPORT_ROW_BYTES))
    with opened(file, encoding) as text:
        head = text.read(_HEAD_CHARACTERS)
    declared = _DECLARATION.match(head)
    skipped = declared.end() if declared else 0
    candidates = [delimiter] if delimiter else [declared[1]] if declared else _DELIMITERS
    headers = {each: _header(head[skipped:], each, header_row, is_known) for each in candidates}
    chosen = max(headers, key=lambda each: headers[each][:2])
    header = headers[chosen]

    def rows() -> Iterator[Row]:
        with opened(file, encoding) as text:
            text.read(skipped)
            for row in tables.below(header, _unfenced(header, _rows(text, chosen))):
                if len(row.cells) > len(header.headings) and any(map(str.strip, row.cells[len(header.headings) :])):
                    yield row._replace(problem="It has more cells than the header. Put quotes around a cell's text.")
                else:
                    yield row

    return Table("csv", header.headings, rows(), "" if chosen == _ONE_COLUMN else chosen, encoding)


def _unfenced(header: Header, rows: Iterator[Row]) -> Iterator[Row]:
    """Where a Markdown fence opens above the header, the table ends with it."""
    fence = ""
    for row in rows:
        if row.number < header.number and (opening := _FENCE.match(row.cells[0])):
            fence = opening[0]
        elif fence and row.number > header.number and "".join(row.cells).strip() == fence:
            break
        else:
            yield row
    for row in rows:
        yield row._replace(problem="It comes after the end of the table's code fence. Move it inside, or delete it.")


def _header(head: str, delimiter: str, number: int, is_known: IsKnown) -> Header:
    def rows() -> Iterator[Row]:
        with suppress(TenonError):  # the head ends anywhere, and the separator may be the wrong one
            yield from _rows(io.StringIO(head, newline=""), delimiter, strict=False)

    return tables.find_header(rows(), is_known, number)


def _rows(text: IO[str], delimiter: str, *, strict: bool = True) -> Iterator[Row]:
    number = length = 0
    is_plain, has_ended = True, False

    def lines() -> Iterator[str]:
        nonlocal length, is_plain, has_ended
        for line in iter(partial(text.readline, limits.IMPORT_ROW_BYTES + 1), ""):
            if (length := length + len(line)) > limits.IMPORT_ROW_BYTES:
                tables.too_long(number + 1)
            is_plain = is_plain and "'" not in line and "=" not in line
            yield line
        has_ended = True

    for number, row in enumerate(csv.reader(lines(), delimiter=delimiter, skipinitialspace=delimiter != " "), 1):
        tables.check_row_number(number)
        if has_ended and strict:
            tables.refuse(f"A quote in row {number} is never closed. Close it, or double a quote that is text.")
        if len(row) > limits.IMPORT_COLUMNS:
            if any(row[limits.IMPORT_COLUMNS :]):
                tables.too_wide(number)
            del row[limits.IMPORT_COLUMNS :]
        if any(map(str.strip, row)):
            yield Row(number, row if is_plain else list(map(_text, row)))
        length, is_plain = 0, True


def _text(cell: str) -> str:
    if cells.is_guarded(cell):
        return Verbatim(cell[1:])
    return Verbatim(formula[1]) if (formula := _TEXT_FORMULA.fullmatch(cell)) else cell
