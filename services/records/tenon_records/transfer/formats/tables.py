"""What the reader of any format gives: headings, and numbered rows of cells."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple, NoReturn, TypeAlias

import msgspec

from tenon_model import limits
from tenon_model.errors import Reason, TenonError

HEADER_ROWS = 50
"""The header is looked for among so many rows that are not empty."""

IsKnown: TypeAlias = Callable[[str], bool]
"""Whether a heading names something that the import takes."""


class Verbatim(str):
    """Text that the file marks as meant exactly, so that it is not trimmed."""


class Percentage(float):
    """A number that a workbook shows as a percentage: 0.12 for 12%."""


class Unreadable(str):
    """Stands for a cell that has no value, and says why."""


class Row(NamedTuple):
    """One row, numbered as the program that saved it shows it."""

    number: int
    cells: list[Any]
    problem: str = ""
    """Why it cannot be imported, whatever its cells hold."""


class Table(msgspec.Struct):
    """The data of one file. Those of JSON gain headings as their rows are read."""

    format: str
    headings: list[str]
    rows: Iterator[Row]
    delimiter: str = ""
    encoding: str = ""
    sheet: str = ""


class Header(NamedTuple):
    """A row that may hold the headings. The greater of two is the likelier."""

    known: int
    filled: int
    earliness: int
    headings: list[str]

    @property
    def number(self) -> int:
        return -self.earliness


def find_header(rows: Iterable[Row], is_known: IsKnown, number: int = 0) -> Header:
    """The row of that number, or else the one with the most known headings, which passes over a title."""
    best = Header(-1, 0, 0, [])
    for row in rows if number else islice(rows, HEADER_ROWS):
        if number in (0, row.number):
            headings = headings_in(row)
            found = Header(sum(map(is_known, set(headings))), sum(map(bool, headings)), -row.number, headings)
            best = max(best, found) if found.known or best.known < 0 else best
        if 0 < number <= row.number:
            break
    return best


def headings_in(row: Row) -> list[str]:
    return ["" if cell is None else str(cell).strip()[: limits.IMPORT_HEADING_LENGTH] for cell in row.cells]


def below(header: Header, rows: Iterable[Row]) -> Iterator[Row]:
    """Less the header's repeats, which joined files and printed reports have."""
    first = header.headings[0] if header.filled > 1 else None
    for row in rows:
        if row.number > header.number and not ((row.cells[0] or "") == first and headings_in(row) == header.headings):
            yield row


def refuse(problem: str, **details: Any) -> NoReturn:
    raise TenonError(Reason.INVALID_REQUEST, f"Nothing was imported. {problem}", **details) from None


def too_large(problem: str, remedy: str = "Split it.") -> NoReturn:
    raise TenonError(
        Reason.PAYLOAD_TOO_LARGE, f"Nothing was imported. {problem}, which is the limit. {remedy}"
    ) from None


def check_row_number(number: int) -> None:
    if number > limits.IMPORT_ROWS:
        too_large(f"The file has more than {limits.IMPORT_ROWS:,} rows")


def too_long(number: int) -> NoReturn:
    too_large(f"Row {number} is longer than {limits.IMPORT_ROW_BYTES >> 20} MB", "Shorten it, or close its quotes.")


def too_wide(number: int) -> NoReturn:
    too_large(f"Row {number} reaches past column {limits.IMPORT_COLUMNS:,}", "Remove the columns that are not needed.")
