"""The file of an import's failed rows, which can be mended and imported again."""

import csv
import io
from collections.abc import Iterable
from typing import Any

from tenon_model import jsontext
from tenon_records.transfer.cells import guarded
from tenon_records.transfer.imports.columns import REPORT_HEADINGS
from tenon_records.transfer.imports.conversion import as_text
from tenon_records.transfer.imports.options import Outcome, Plan, StagedRow


def content_type(file_format: str) -> str:
    return "application/x-ndjson" if file_format == "json" else "text/csv; charset=utf-8"


def report(plan: Plan, failures: Iterable[tuple[StagedRow, Outcome]], *, is_first: bool) -> bytes:
    """JSON Lines for JSON, and else CSV. It leaves out passwords, secrets and the columns of an earlier report."""
    hidden = {*plan.secret_columns, *(at for at, heading in enumerate(plan.headings) if heading in REPORT_HEADINGS)}

    def kept(cells: list[Any]) -> list[Any]:
        return [cell for place, cell in enumerate(cells) if place not in hidden]

    headings = [*REPORT_HEADINGS, *kept(plan.headings)]
    rows = [[why.row, why.field, why.error, *kept(row.cells)] for row, why in failures]
    if plan.format == "json":
        pairs = (zip(headings, row, strict=False) for row in rows)
        return b"".join(jsontext.encode({k: v for k, v in each if v is not None}) + b"\n" for each in pairs)
    text = io.StringIO()
    text.write("\ufeff" if is_first else "")
    csv.writer(text, delimiter=plan.report_delimiter, quoting=csv.QUOTE_ALL).writerows(
        [guarded(cell) if isinstance(cell, str) else as_text(cell) for cell in row]
        for row in ([headings, *rows] if is_first else rows)
    )
    return text.getvalue().encode()
