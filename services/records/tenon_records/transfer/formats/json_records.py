"""Reads JSON a record at a time: a list, JSON Lines, or a small object that holds lists."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import IO, Any

from tenon_model import jsontext, limits
from tenon_model.errors import TenonError, quoted
from tenon_records.transfer.formats import tables
from tenon_records.transfer.formats.tables import IsKnown, Row, Table
from tenon_records.transfer.formats.text import opened

_DOCUMENT_CHARACTERS = 4 * 1024 * 1024
_SCANNER = json.JSONDecoder(parse_int=len, parse_float=len)
"""It only finds where a value ends."""
_SPACE = re.compile(r"\s*")


def read(file: IO[bytes], encoding: str, key: str, is_known: IsKnown) -> Table:
    """`key` chooses among an object's lists."""
    places: dict[str, int] = {}

    def rows() -> Iterator[Row]:
        for number, record in _records(file, encoding, key, is_known):
            tables.check_row_number(number)
            if not isinstance(record, dict):
                yield Row(number, [], record.message if isinstance(record, TenonError) else "It is no JSON object.")
                continue
            if not record.keys() <= places.keys():
                for name in record:
                    places.setdefault(name, len(places))
                if len(places) > limits.IMPORT_COLUMNS:
                    tables.too_wide(number)
                table.headings += [name[: limits.IMPORT_HEADING_LENGTH] for name in list(places)[len(table.headings) :]]
            yield Row(number, list(map(record.get, places)))

    table = Table("json", [], rows(), encoding=encoding)
    return table


def _records(file: IO[bytes], encoding: str, key: str, is_known: IsKnown) -> Iterator[tuple[int, Any]]:
    with opened(file, encoding) as text:
        head = text.read(_DOCUMENT_CHARACTERS).lstrip()
        if head.startswith("["):
            yield from enumerate(_elements(head, text), 1)
            return
        if not text.read(1) and _is_one_object(head):
            yield from enumerate(_listed(jsontext.parse_document(head, "The file"), key, is_known), 1)
            return
    if head.partition("\n")[0].strip() == "{":
        tables.refuse(f"The file is no JSON object of at most {_DOCUMENT_CHARACTERS >> 20} MB. Give a list of records.")
    with opened(file, encoding) as text:
        for number, line in enumerate(iter(partial(text.readline, limits.IMPORT_ROW_BYTES + 1), ""), 1):
            tables.check_row_number(number)
            if len(line) > limits.IMPORT_ROW_BYTES:
                tables.too_long(number)
            if not line.isspace():
                yield number, _parsed(line)


def _is_one_object(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        return text.startswith("{") and not text[_SCANNER.raw_decode(text)[1] :].strip()
    return False


def _listed(document: dict[str, Any], key: str, is_known: IsKnown) -> list[Any]:
    lists = {
        name: value
        for name, value in document.items()
        if isinstance(value, list) and value and isinstance(value[0], dict) and (key or not is_known(name))
    }
    if key in lists:
        return lists[key]
    if key or len(lists) > 1:
        names = ", ".join(map(quoted, list(lists)[:20]))
        tables.refuse(f"Choose one of the file's lists with `sheet`: {names or 'it has none'}.", option="sheet")
    return next(iter(lists.values()), [document])


def _elements(buffer: str, text: IO[str]) -> Iterator[Any]:
    at, number = 1, 0

    def next_character() -> str:
        """Past white space, and with a whole row's length in the buffer."""
        nonlocal buffer, at
        while True:
            at = _SPACE.match(buffer, at).end()  # type: ignore[union-attr]
            if len(buffer) - at > limits.IMPORT_ROW_BYTES or not (more := text.read(limits.IMPORT_ROW_BYTES)):
                return buffer[at : at + 1]
            buffer, at = buffer[at:] + more, 0

    while (character := next_character()) != "]":
        if number:
            if character != ",":
                tables.refuse(f"The file is not JSON after row {number}, where a comma or `]` must follow.")
            at += 1
            if next_character() == "]":
                break
        number += 1
        try:
            end = _SCANNER.raw_decode(buffer, at)[1]
        except (ValueError, RecursionError):
            tables.refuse(f"Row {number} is not JSON, or is longer than {limits.IMPORT_ROW_BYTES >> 20} MB. Mend it.")
        if end - at > limits.IMPORT_ROW_BYTES:
            tables.too_long(number)
        yield _parsed(buffer[at:end])
        at = end
    at += 1
    if next_character():
        tables.refuse("The file goes on after its list of records. Give one list, or a record on each line.")


def _parsed(text: str) -> Any:
    try:
        return jsontext.parse(text, "The row", one_line=True)
    except TenonError as error:
        return error
