"""An import of 100,000 rows, and of ten times that, from CSV and from xlsx. Each row has a lookup by name."""

import csv
from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from itertools import chain, product
from pathlib import Path
from typing import Any

import openpyxl

from bench.data.costs import Cost, cost_of, server
from tenon_client import Client
from tests.support.records import define

_TARGET = 100
_CUSTOMERS = 200
_FIELDS = {
    "name": {"type": "text", "required": True},
    "code": {"type": "number", "unique": True},
    "amount": "currency",
    "due": "date",
    "paid": "boolean",
    "customer": {"type": "lookup", "reference": "customer"},
}


def measure(folder: Path, database: str, counts: tuple[int, ...] = (100_000, 1_000_000)) -> Iterator[Cost]:
    for count, kind in product(counts, ("csv", "xlsx")):
        _save(file := folder / f"{count}.{kind}", chain([list(_FIELDS)], map(_row, range(count))))
        with server(folder / f"{kind}-{count}", database) as deployment:
            deployment.operator = operator = deployment.sign_in()  # type: ignore[attr-defined]
            define(deployment, "customer", {"name": "text"})
            define(deployment, "invoice", _FIELDS)
            with Client(deployment.addresses["records"], operator.token) as client:
                client.imports.run("customer", ({"name": f"Customer {each}"} for each in range(_CUSTOMERS)))
                yield cost_of(deployment, f"Import {count:,} rows, {kind}", _TARGET, partial(_run, client, file, count))


def _row(number: int) -> list[Any]:
    due = date(2026, 1, 1) + timedelta(number % 365)
    return [f"Invoice {number}", number, number % 9_999 / 100, due, number % 2 == 0, f"Customer {number % _CUSTOMERS}"]


def _save(file: Path, rows: Iterator[list[Any]]) -> None:
    if file.suffix == ".csv":
        with file.open("w", newline="") as text:
            csv.writer(text).writerows(rows)
        return
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(file)


def _run(client: Client, file: Path, count: int) -> None:
    if (job := client.imports.run("invoice", file)).created != count:
        raise SystemExit(f"The import created {job.created} records of {count}. {job.error}")
