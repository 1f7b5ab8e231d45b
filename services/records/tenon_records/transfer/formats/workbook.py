"""Reads a sheet of an xlsx file.

openpyxl's own reader keeps each shared text and a stub of each row, and cannot tell an empty cell from a formula that
was never calculated. So only its knowledge of formats is used.
"""

import re
from array import array
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import IO, Any, NamedTuple
from xml.etree.ElementTree import Element

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel
from openpyxl.utils.escape import unescape

from tenon_model import limits
from tenon_model.errors import quoted
from tenon_records.transfer.formats import tables
from tenon_records.transfer.formats.tables import Header, IsKnown, Percentage, Row, Table, Unreadable, Verbatim
from tenon_records.transfer.formats.workbook_parts import WorkbookParts, local_name, refusing_damage

_FULL_SHEET = 1_048_576
_SEARCHED_SHEETS = 50
_MERGES = 100_000
_STYLES = 65_536
_METADATA_BYTES = 16 * 1024 * 1024
_LOCAL_DATE_FORMATS = {*range(27, 37), *range(50, 59), *range(71, 82)}
"""Built in, and spelled by the locale of East Asia or Thailand."""
_LITERALS = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]')
_PADDING = re.compile(r"0[0 -]*0")


class _Style(NamedTuple):
    is_date: bool = False
    is_percentage: bool = False
    padding: str = ""
    """Such as `00000`, by which a number shows its leading zeros."""
    is_verbatim: bool = False


_PLAIN = _Style()


def read(file: IO[bytes], sheet: str, header_row: int, is_known: IsKnown) -> Table:
    """Without a `sheet`, that whose header names the most fields."""
    with refusing_damage():
        book = _Workbook(WorkbookParts(file))
        names = [book.named(sheet)] if sheet else book.visible[:_SEARCHED_SHEETS]
        headers = {name: tables.find_header(book.rows(name), is_known, header_row) for name in names}
        most = max(header.known for header in headers.values())
    name, *rivals = (name for name, header in headers.items() if header.known == most)
    if most > 0 and any(each.startswith(f"{name} (") for each in rivals) and _is_full(book, name):
        rivals = [each for each in rivals if not each.startswith(f"{name} (")]
    if most > 0 and rivals:
        listed = ", ".join(map(quoted, [name, *rivals]))
        tables.refuse(f"The sheets {listed} fit equally well. Choose one with `sheet`.", option="sheet")
    return Table("xlsx", headers[name].headings, _rows(book, name, headers[name]), sheet=name)


def _is_full(book: "_Workbook", name: str) -> bool:
    with refusing_damage():
        return any(row.number == _FULL_SHEET for row in book.rows(name))


def _rows(book: "_Workbook", name: str, header: Header) -> Iterator[Row]:
    """What a full sheet has no room for follows on `NAME (2)`, as an export writes it."""

    def continued() -> Iterator[Row]:
        sheet, count, last = name, 0, 0
        while sheet in book.sheets and last == count * _FULL_SHEET:
            for row in _unmerged(book.rows(sheet), book.merges(sheet, header.number)):
                tables.check_row_number(last := row.number + count * _FULL_SHEET)
                yield row._replace(number=last) if count else row
            count += 1
            sheet = f"{name} ({count + 1})"

    with refusing_damage():
        yield from tables.below(header, continued())


def _unmerged(rows: Iterator[Row], merges: dict[int, dict[int, int]]) -> Iterator[Row]:
    """A cell that is merged down counts for each of its rows, though only the first one stores it."""
    above: dict[int, tuple[int, Any]] = {}
    for row in rows:
        if above:
            above = {place: each for place, each in above.items() if each[0] >= row.number}
            for place, (_, cell) in above.items():
                row.cells.extend([None] * (place + 1 - len(row.cells)))
                row.cells[place] = cell
            if sum(len(cell) for cell in row.cells if isinstance(cell, str)) > limits.IMPORT_ROW_BYTES:
                tables.too_long(row.number)
        if row.number in merges:
            above |= {at: (last, row.cells[at]) for at, last in merges[row.number].items() if at < len(row.cells)}
        yield row


class _Workbook:
    def __init__(self, parts: WorkbookParts) -> None:
        self._parts = parts
        path = dict(parts.related("").values())["officeDocument"]
        related = parts.related(path)
        self.sheets: dict[str, str] = {}
        self.visible: list[str] = []
        self._epoch = WINDOWS_EPOCH
        for section in parts.children(path, most=_METADATA_BYTES):
            if local_name(section) == "workbookPr" and section.get("date1904") in ("1", "true"):
                self._epoch = MAC_EPOCH
            for sheet in section if local_name(section) == "sheets" else ():
                [(kind, part)] = (related[value] for key, value in sheet.items() if key.endswith(":id"))
                if kind == "worksheet":
                    self.sheets[sheet.attrib["name"]] = part
                    self.visible += [sheet.attrib["name"]] if sheet.get("state", "visible") == "visible" else []
        if len(set(self.sheets.values())) < len(self.sheets):
            raise ValueError  # the same part would be read again for each of its names
        by_kind = dict(related.values())
        self._styles = self._read_styles(by_kind["styles"]) if "styles" in by_kind else {}
        self._texts, self._ends = bytearray(), array("I", [0])
        for item in parts.children(by_kind["sharedStrings"]) if "sharedStrings" in by_kind else ():
            self._texts += _text_of(item).encode()
            self._ends.append(len(self._texts))
            if len(self._texts) + 4 * len(self._ends) > limits.IMPORT_SHARED_TEXT_BYTES:
                problem = f"The workbook's distinct texts take more than {limits.IMPORT_SHARED_TEXT_BYTES >> 20} MB"
                tables.too_large(problem, "Save the sheet as CSV.")

    def named(self, sheet: str) -> str:
        """By its name, or else by its place from 1."""
        places = {str(place): name for place, name in enumerate(self.sheets, 1)}
        if sheet not in self.sheets and sheet not in places:
            listed = ", ".join(map(quoted, list(self.sheets)[:20]))
            tables.refuse(f"The workbook has no `sheet` {quoted(sheet)}. It has {listed}.", option="sheet")
        return sheet if sheet in self.sheets else places[sheet]

    def merges(self, name: str, header_row: int) -> dict[int, dict[int, int]]:
        """Of the cells below the header that are merged down: by first row and place, the last row."""
        found: dict[int, dict[int, int]] = {}
        tall = (each for each in self._parts.merges(self.sheets[name]) if header_row < each[1] < each[2])
        for count, (column, first, last) in enumerate(tall):
            if count == _MERGES:
                tables.too_large(f"The sheet has more than {_MERGES:,} merged cells")
            found.setdefault(first, {})[column_index_from_string(column) - 1] = last
        return found

    def rows(self, name: str) -> Iterator[Row]:
        """Those that hold anything."""
        number = 0
        for row in self._parts.children(self.sheets[name], "sheetData"):
            previous, number = number, int(row.get("r") or number + 1)
            if number <= previous:
                raise ValueError
            tables.check_row_number(number)
            cells: list[Any] = []
            space, column, length = row.tag.removesuffix("row"), 0, 0
            for cell in row:
                place = cell.get("r")
                column = column_index_from_string(place.rstrip("0123456789")) if place else column + 1
                if not len(cell) or (value := self._value(cell, space)) is None or value == "":
                    continue
                if column > limits.IMPORT_COLUMNS:
                    tables.too_wide(number)
                if isinstance(value, str) and (length := length + len(value)) > limits.IMPORT_ROW_BYTES:
                    tables.too_long(number)
                if column <= len(cells):
                    raise ValueError
                cells += [None] * (column - 1 - len(cells))
                cells.append(value)
            if any(type(cell) is not str or not cell.isspace() for cell in cells if cell is not None):
                yield Row(number, cells)

    def _value(self, cell: Element, space: str) -> Any:
        kind, style = cell.get("t", "n"), self._styles.get(cell.get("s", "0"), _PLAIN)
        if kind == "inlineStr":
            text = _text_of(cell.find(f"{space}is"))
        elif not (text := cell.findtext(f"{space}v", "")):
            was_calculated = kind == "str" or cell.find(f"{space}f") is None
            return None if was_calculated else Unreadable("is a formula with no result. Open the workbook and save it")
        elif kind == "n":
            return self._number(text, style)
        elif kind == "s":
            text = self._texts[self._ends[int(text)] : self._ends[int(text) + 1]].decode()
        elif kind == "b":
            return text in ("1", "true")
        elif kind == "e":
            return Unreadable(f"holds the error {text[:20]}. Mend its formula")
        return Verbatim(text) if style.is_verbatim else text

    def _number(self, text: str, style: _Style) -> Any:
        """A fraction has the 15 digits that a spreadsheet shows, without the noise of its arithmetic."""
        if style.is_date:
            return _moment(float(text), self._epoch)
        number = int(text) if text.lstrip("-").isdigit() else float(f"{float(text):.15g}")
        if style.is_percentage:
            return Percentage(number)
        number = int(number) if abs(number) < 2**53 and number == int(number) else number
        if style.padding and type(number) is int and 0 <= number < 10 ** style.padding.count("0"):
            digits = iter(str(number).zfill(style.padding.count("0")))
            return "".join(next(digits) if mark == "0" else mark for mark in style.padding)
        return number

    def _read_styles(self, path: str) -> dict[str, _Style]:
        def listed(section: str) -> Iterator[Element]:
            return islice(self._parts.children(path, section, _METADATA_BYTES), _STYLES)

        codes = BUILTIN_FORMATS | dict.fromkeys(_LOCAL_DATE_FORMATS, "yyyy")
        codes |= {int(each.attrib["numFmtId"]): each.attrib["formatCode"][:255] for each in listed("numFmts")}
        styles = {}
        for place, each in enumerate(listed("cellXfs")):
            code = codes.get(int(each.get("numFmtId", 0)), "")
            padding = code.replace("\\", "")
            styles[str(place)] = _Style(
                is_date_format(code),
                "%" in _LITERALS.sub("", code),
                padding if _PADDING.fullmatch(padding) else "",
                each.get("quotePrefix") in ("1", "true"),
            )
        return styles


def _moment(serial: float, epoch: datetime) -> str:
    """In ISO 8601: a day, a time of day, or both."""
    try:
        moment = from_excel(serial, epoch)
    except (ValueError, OverflowError):
        moment = None
    if moment is None or isinstance(moment, timedelta):
        return Unreadable("is formatted as a date, but is none")
    return str(moment.isoformat().removesuffix("T00:00:00"))


def _text_of(item: Element | None) -> str:
    """Its runs, without their phonetic readings."""
    if item is None:
        return ""
    if len(item) == 1 and not len(item[0]):
        text = item[0].text or ""
    else:
        runs = (each for child in item if local_name(child) != "rPh" for each in child.iter())
        text = "".join(each.text or "" for each in runs if local_name(each) == "t")
    return unescape(text).encode("utf-16", "surrogatepass").decode("utf-16") if "_x" in text else text
