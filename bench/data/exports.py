"""Exports of a large table in each format, and a report over it. `BENCH_ROWS` sets its size."""

import os
import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.data.costs import Cost, cost_of, server
from tenon_client import Client
from tests.support.processes import Deployment

_MEGABYTES, _EXPORT_SECONDS, _REPORT_SECONDS = 100, 30, 2
"""The seconds are for a million rows."""
_BATCH, _CUSTOMERS = 5_000, 1_000
_STAGES = ("new", "qualified", "proposal", "won", "lost")
_FIELDS = {
    "name": {"type": "text"},
    "customer": {"type": "lookup", "reference": "customer"},
    "stage": {"type": "select", "options": [{"value": value, "label": value.title()} for value in _STAGES]},
    "amount": {"type": "currency"},
    "closes": {"type": "date"},
}
_DATASET = {
    "object": "deal",
    "dimensions": [
        {"name": "stage", "field": "stage"},
        {"name": "month", "field": "closes", "dateGranularity": "month"},
    ],
    "measures": [{"name": "deals", "aggregate": "count"}, {"name": "amount", "aggregate": "sum", "field": "amount"}],
}


def measure(folder: Path, database: str) -> Iterator[Cost]:
    rows = int(os.environ.get("BENCH_ROWS", "1000000"))
    with server(folder, database) as deployment:
        token = deployment.sign_in().token
        with Client(deployment.addresses["records"], token) as client:
            _fill(client, rows)
        deployment.processes["all"].stop()  # so that memory which the writes left behind hides nothing
        deployment.processes["all"].start()
        deployment.wait_until_ready()
        exports = {
            "CSV": {},
            "CSV, sorted": {"sort": "-amount"},
            "xlsx": {"format": "xlsx"},
            "JSON": {"format": "json"},
        }
        for title, parameters in exports.items():
            work = f"Export {rows:,} rows, {title} (target: {_EXPORT_SECONDS * rows / 1e6:g} s)"
            yield cost_of(deployment, work, _MEGABYTES, partial(_export, deployment, token, parameters, rows))
        work = f"Report over {rows:,} rows, by stage and month (target: {_REPORT_SECONDS * rows / 1e6:g} s)"
        yield cost_of(deployment, work, _MEGABYTES, partial(_report, deployment, token, rows))


def _fill(client: Client, rows: int) -> None:
    for name, fields in {"customer": {"name": {"type": "text"}}, "deal": _FIELDS}.items():
        client.items.save("object", name, {"label": name, "sharingModel": "public_read_write", "fields": fields})
    customers = client.batches.create("customer", ({"name": f"Customer {n}"} for n in range(_CUSTOMERS)))
    chance = random.Random(1)
    for start in range(0, rows, _BATCH):
        deals = (
            {
                "name": f"Deal {number}",
                "customer": chance.choice(customers)["id"],
                "stage": chance.choice(_STAGES),
                "amount": chance.randrange(1_000_000) / 100,
                "closes": f"2026-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}",
            }
            for number in range(start, min(start + _BATCH, rows))
        )
        client.batches.create("deal", deals)


def _export(deployment: Deployment, token: str, parameters: dict[str, str], rows: int) -> None:
    headers = {"Authorization": f"Bearer {token}"}
    with deployment.http.stream("GET", "/data/deal/export", params=parameters, headers=headers, timeout=60) as answer:
        lines = sum(chunk.count(b"\n") for chunk in answer.raise_for_status().iter_bytes())
    if (expected := {"": rows + 1, "json": rows + 2}.get(parameters.get("format", ""), lines)) != lines:
        raise SystemExit(f"The export has {lines:,} lines, and should have {expected:,}.")


def _report(deployment: Deployment, token: str, rows: int) -> None:
    body = {"dataset": _DATASET, "selection": {"dimensions": ["stage", "month"], "measures": ["deals", "amount"]}}
    headers = {"Authorization": f"Bearer {token}"}
    answer = deployment.http.post("/analytics/dataset/query", json=body, headers=headers, timeout=60)
    if sum(row["deals"] for row in answer.raise_for_status().json()["rows"]) != rows:
        raise SystemExit("The report does not count every row.")
