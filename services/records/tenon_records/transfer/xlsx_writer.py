"""Writes a workbook as a stream (ECMA-376). The libraries for xlsx keep every sheet in a file until the last row."""

import io
import re
import zipfile
from collections.abc import Sequence
from datetime import date
from html import escape
from typing import IO, Any

from tenon_model import numbers
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.objects.field_types import Kind
from tenon_records.transfer.cells import needs_guard
from tenon_records.transfer.export_formats import Column, FileWriter, Piece, structured_text

SHEET_ROWS = 1_048_576
_SHEET_BYTES = 1024**3
"""So that no sheet needs ZIP64, which not every spreadsheet reads."""
_CELL_LENGTH = 32_767
_DIGITS = 15
"""That a spreadsheet keeps of a number."""
_DAY_ZERO, _FIRST_DAY = date(1899, 12, 30).toordinal(), "1900-03-01"

_SPECIAL = re.compile("[&<>\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}
_START = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN, _RELATIONS = f"{_SCHEMAS}/spreadsheetml/2006/main", f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_STYLES = (
    f'<styleSheet xmlns="{_MAIN}"><numFmts count="1"><numFmt numFmtId="164" formatCode="yyyy\\-mm\\-dd"/></numFmts>'
    '<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts><fills count="2"><fill>'
    '<patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs>'
    '<cellXfs count="3"><xf xfId="0"/><xf numFmtId="164" xfId="0" applyNumberFormat="1"/>'
    '<xf xfId="0" quotePrefix="1"/></cellXfs>'
    '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
)


class _Output(io.RawIOBase):
    """A file that cannot seek, and forgets what is taken from it."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def write(self, data: Any) -> int:
        self._parts.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


class XlsxWriter(FileWriter):
    """A workbook that goes on in another sheet when one is full. Text is never a formula."""

    suffix, content_type = "xlsx", f"{_TYPE}.sheet"

    def __init__(self, title: str, columns: Sequence[Column], *, header: bool) -> None:
        super().__init__(title, columns, header=header)
        self._output = _Output()
        self._archive = zipfile.ZipFile(self._output, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
        self._sheets = 0
        self._sheet = self._begin_sheet()

    def write(self, piece: Piece) -> bytes:
        cells = (_cells(column, values) for column, values in zip(self._columns, piece, strict=True))
        rows = list(map("".join, zip(*cells, strict=True)))
        while rows:
            if self._rows >= SHEET_ROWS or self._bytes >= _SHEET_BYTES:
                self._end_sheet()
                self._sheet = self._begin_sheet()
            fitting, rows = rows[: SHEET_ROWS - self._rows], rows[SHEET_ROWS - self._rows :]
            self._bytes += self._sheet.write(f"<row>{'</row><row>'.join(fitting)}</row>".encode())
            self._rows += len(fitting)
        return self._output.take()

    def end(self) -> bytes:
        self._end_sheet()
        numbers = range(1, self._sheets + 1)
        name = re.sub(r"[\W_]+", " ", str(self._title)).strip().encode("utf-16-le")[:44].decode("utf-16-le", "ignore")
        name = name if name.lower() not in ("", "history") else "Records"  # Excel keeps that name for itself
        sheets = "".join(
            f'<sheet name="{escape(name)}{f" ({n})" if n > 1 else ""}" sheetId="{n}" r:id="r{n}"/>' for n in numbers
        )
        parts = [*((f"worksheets/sheet{n}.xml", "worksheet") for n in numbers), ("styles.xml", "styles")]
        overrides = "".join(
            f'<Override PartName="/xl/{path}" ContentType="{_TYPE}.{kind}+xml"/>'
            for path, kind in (*parts, ("workbook.xml", "sheet.main"))
        )
        files = {
            "xl/styles.xml": _STYLES,
            "xl/workbook.xml": f'<workbook xmlns="{_MAIN}" xmlns:r="{_RELATIONS}"><sheets>{sheets}</sheets></workbook>',
            "xl/_rels/workbook.xml.rels": _relationships(parts),
            "_rels/.rels": _relationships([("xl/workbook.xml", "officeDocument")]),
            "[Content_Types].xml": (
                f'<Types xmlns="{_SCHEMAS}/package/2006/content-types"><Default Extension="rels" '
                f'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{overrides}</Types>'
            ),
        }
        for path, text in files.items():
            self._archive.writestr(path, _START + text)
        self._archive.close()
        return self._output.take()

    def close(self) -> None:
        self._sheet.close()
        self._archive.close()

    def _begin_sheet(self) -> IO[bytes]:
        self._sheets, self._rows, self._bytes = self._sheets + 1, int(self._header), 0
        sheet = self._archive.open(f"xl/worksheets/sheet{self._sheets}.xml", "w")
        widths = f'<cols><col min="1" max="{len(self._columns)}" width="20" customWidth="1"/></cols>'
        headings = "".join(_text(column.heading, column) for column in self._columns)
        first = f"<row>{headings}</row>" if self._header else ""
        sheet.write(f'{_START}<worksheet xmlns="{_MAIN}">{widths}<sheetData>{first}'.encode())
        return sheet

    def _end_sheet(self) -> None:
        self._sheet.write(b"</sheetData></worksheet>")
        self._sheet.close()


def _relationships(parts: Sequence[tuple[str, str]]) -> str:
    entries = "".join(
        f'<Relationship Id="r{number}" Type="{_RELATIONS}/{kind}" Target="{path}"/>'
        for number, (path, kind) in enumerate(parts, 1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{entries}</Relationships>'


def _cells(column: Column, values: Sequence[Any]) -> list[str]:
    write = _json if column.field.structured else _day if column.field.kind is Kind.DATE else _cell
    return ["<c/>" if value is None else write(value, column) for value in values]


def _cell(value: Any, column: Column) -> str:
    if type(value) is str:
        return _text(value, column)
    if type(value) is bool:
        return f'<c t="b"><v>{value:d}</v></c>'
    if type(value) in (int, float):
        text = repr(value)
        is_exact = len(text) <= _DIGITS or float(f"{value:.{_DIGITS}g}") == value
        return f"<c><v>{text}</v></c>" if is_exact else _text(numbers.plain(value), column)
    return _json(value, column)


def _json(value: Any, column: Column) -> str:
    return _text(structured_text(column.field, value), column)


def _day(value: str, column: Column) -> str:
    if value < _FIRST_DAY:  # spreadsheets have no earlier dates, or disagree on them
        return _text(value, column)
    return f'<c s="1"><v>{date.fromisoformat(value).toordinal() - _DAY_ZERO}</v></c>'


def _text(text: str, column: Column) -> str:
    if len(text) > _CELL_LENGTH // 2 and len(text.encode("utf-16-le")) > 2 * _CELL_LENGTH:
        message = (
            f"A value of {quoted(column.field.name)} has more than {_CELL_LENGTH:,} characters, which is the limit of "
            "a spreadsheet's cell. Export CSV or JSON, or leave that field out."
        )
        raise TenonError(Reason.INVALID_REQUEST, message, field=column.field.name)
    style = ' s="2"' if needs_guard(text) else ""
    return f'<c{style} t="inlineStr"><is><t xml:space="preserve">{_SPECIAL.sub(_escaped, text)}</t></is></c>'


def _escaped(match: re.Match[str]) -> str:
    return _ENTITIES.get(match[0]) or f"_x{ord(match[0]):04X}_"
