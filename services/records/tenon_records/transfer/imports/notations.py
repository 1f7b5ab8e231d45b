"""Settles each column's decimal mark and order of day and month from all of the file, or refuses to guess."""

import re
from typing import Any, NoReturn

import msgspec

from tenon_model.errors import quoted
from tenon_model.objects.field_types import Kind
from tenon_model.objects.fields import Field
from tenon_records.transfer.formats import dates, numbers
from tenon_records.transfer.formats.tables import refuse
from tenon_records.transfer.imports.options import Options, Source

_NUMERIC_TEXT = re.compile(r"-?[0-9]+\.[0-9]+")
"""How a program writes a decimal in JSON."""


class _Evidence(msgspec.Struct):
    source: Source
    label: str
    is_number: bool
    clues: set[str] = msgspec.field(default_factory=set)
    """The notations that alone fit some cell."""
    doubt: tuple[int, str] | None = None
    """The first cell that means different things under two."""
    usual: set[str] = msgspec.field(default_factory=set)
    """For each such cell, the notation that its form suggests, if any."""
    year_doubt: tuple[int, str] | None = None
    """The first cell whose year may as well be first as last."""
    ends_in_year: bool = False
    """Whether the year of some cell can only be last."""


class Notations:
    """The evidence on how one file writes numbers and dates."""

    def __init__(self, options: Options, is_json: bool) -> None:
        self._options, self._is_json = options, is_json
        self._columns: dict[str, _Evidence] = {}

    def watches(self, source: Source, target: Field) -> bool:
        if target.kind not in (Kind.NUMBER, Kind.DATE, Kind.DATETIME):
            return False
        is_number = target.kind is Kind.NUMBER
        source.notation = self._options.decimal_separator if is_number else self._options.date_order
        if not source.notation:
            self._columns.setdefault(source.field, _Evidence(source, target.label, is_number))
        return not source.notation

    def see(self, source: Source, number: int, cell: Any) -> None:
        if not isinstance(cell, str) or cell.isdigit():
            return
        evidence = self._columns[source.field]
        found: dict[str, Any]
        if evidence.is_number:
            found = {".": cell} if numbers.POINTED.fullmatch(cell) else numbers.readings(cell)
        elif cell[:4].isdigit():
            return
        else:
            found = dates.readings(cell)
            year_first = found.pop("ymd", None)
            if year_first and dates.may_begin_with_year(cell):
                evidence.year_doubt = evidence.year_doubt or (number, cell)
            elif year_first not in found.values():
                evidence.ends_in_year |= bool(found)
        if len(found) == 1:
            evidence.clues.update(found)
        elif len(set(found.values())) > 1:
            evidence.doubt = evidence.doubt or (number, cell)
            evidence.usual.add(self._usual(evidence, cell))

    def settle(self) -> None:
        """A column's own clues count first, then those of the others, and then the form of its cells."""
        for evidence in self._columns.values():
            alike = [each for each in self._columns.values() if each.is_number == evidence.is_number]
            in_file = set().union(*(each.clues for each in alike))
            fitting = evidence.clues or in_file or evidence.usual
            if evidence.year_doubt and not any(each.ends_in_year for each in alike):
                _refuse(evidence, *evidence.year_doubt)
            if evidence.doubt and (len(fitting) != 1 or "" in fitting):
                _refuse(evidence, *evidence.doubt)
            if evidence.is_number:  # where no cell is in doubt, each speaks for itself
                evidence.source.notation = min(fitting) if evidence.doubt or len(evidence.clues) == 1 else ""
            elif len(evidence.clues) > 1:
                problem = f"{quoted(evidence.label)} has dates with the day first and dates with the month first"
                refuse(f"{problem}. Mend them, or give `dateOrder`: dmy or mdy.", option="dateOrder")
            else:
                evidence.source.notation = min(fitting, default="dmy")

    def _usual(self, evidence: _Evidence, cell: str) -> str:
        if evidence.is_number:
            return "." if self._is_json and _NUMERIC_TEXT.fullmatch(cell) else ""
        return "dmy" if dates.is_dotted(cell) else ""


def _refuse(evidence: _Evidence, number: int, cell: str) -> NoReturn:
    if evidence.is_number:
        option, choices = "decimalSeparator", "a point or a comma"
        meanings = [f"{each.number.normalize():f}" for each in numbers.readings(cell).values()]
    else:
        found = dates.readings(cell)
        orders = [order for order in found if order != "ymd" or dates.may_begin_with_year(cell)]
        option, choices = "dateOrder", " or ".join(orders)
        meanings = list(dict.fromkeys(f"{found[order].day} {found[order]:%B %Y}" for order in orders))
    refuse(
        f"In row {number}, {quoted(evidence.label)} is {quoted(cell)}, which may mean {' or '.join(meanings)}, and the "
        f"rest of the file does not settle which. Give `{option}`: {choices}.",
        option=option,
        row=number,
        field=evidence.source.field,
    )
