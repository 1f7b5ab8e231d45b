"""Finds the rows of a sheet that are no records: subtotals, and the totals and notes below its data."""

from collections.abc import Iterable, Iterator, Sequence

from tenon_model.folding import fold
from tenon_model.objects.field_types import Kind
from tenon_model.objects.fields import Field
from tenon_records.transfer.imports.options import StagedRow

_TOTALS = frozenset(
    fold("total,totals,grand total,sum,summe,gesamt,gesamtergebnis,totale,totaal,razem,итого,合计,合計").split(",")
)
_SUBTOTALS = frozenset(
    fold("subtotal,sub-total,sub total,zwischensumme,sous-total,subtotale,subtotaal,小计,小計").split(",")
)
_LONGEST_WORD = 20
_LONGEST_FOOTER = 10
_TOTAL = ("", "total_row", "It looks like a row of totals. Delete it or, if it is a record, move it to the top.")
_NOTE = ("", "note_row", "It looks like a note below the table. Delete it or, if it is a record, move it to the top.")


def with_footers_failed(rows: Iterable[StagedRow], fields: Sequence[Field | None]) -> Iterator[StagedRow]:
    """A note is a lone cell below fuller rows, after a total or an empty row."""
    footer: list[tuple[StagedRow, tuple[str, str, str]]] = []
    last: StagedRow | None = None
    for row in rows:
        problem = None
        if last and not row.problem:
            word = _word_before_numbers(row, fields)
            if word in _SUBTOTALS:
                row.problem = _TOTAL
            if word in _TOTALS or word in _SUBTOTALS:
                problem = _TOTAL
            elif (footer or row.number > last.number + 1) and _filled(row) == 1 and _filled(last) > 1:
                problem = _NOTE
        if problem and len(footer) < _LONGEST_FOOTER:
            footer.append((row, problem))
            continue
        if footer:
            yield from (each for each, _ in footer)
            footer.clear()
        yield (last := row)
    for row, problem in footer:
        row.problem = problem
        yield row


def _filled(row: StagedRow) -> int:
    return len(row.cells) - row.cells.count(None)


def _word_before_numbers(row: StagedRow, fields: Sequence[Field | None]) -> str:
    word, has_numbers = None, False
    for cell, field in zip(row.cells, fields, strict=False):
        if cell is None:
            continue
        if word is None:
            word = str(cell)
        elif field and field.kind is not Kind.NUMBER:
            return ""
        else:
            has_numbers = True
    return fold(word).strip(" :") if word and has_numbers and len(word) <= _LONGEST_WORD else ""
