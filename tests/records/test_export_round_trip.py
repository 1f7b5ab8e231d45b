"""What is exported imports back as the same records."""

import random
from datetime import UTC, date, datetime, timedelta

import pytest

from tenon_client import Client
from tests.support.records import define

FRAGMENTS = [
    "=1+1",
    "-",
    "+49",
    "@a",
    "'",
    "''=",
    " ",
    "\t",
    "\r\n",
    "\n",
    '"',
    ",",
    ";",
    "|",
    "007",
    "1,5",
    "null",
    "N/A",
]
FRAGMENTS += ["true", "[1]", "é", "日本", "🙂", "<&>", "_x0041_", "\x07", "03/04/2026", "1e5", "#N/A", "\uff1d", "\xa0"]
OPTIONS = {"a": "Same", "b": "same", "c": "d", "d": "=Dee", "e": "One, two", "f": "1"}
CUSTOMERS = ["Élan", "Twin", "twin", "Twin ", "=Ltd", "A, B", "007", None]


def text(chance):
    return "".join(chance.choices(FRAGMENTS, k=chance.randint(1, 4)))


def some(chance, values):
    return chance.sample(list(values), chance.randint(1, 3))


@pytest.mark.parametrize(("suffix", "raw"), [("csv", False), ("csv", True), ("xlsx", False), ("json", False)])
def test_an_export_imports_back_as_the_same_records(start_stack, tmp_path, suffix, raw):
    stack, chance = start_stack(), random.Random(f"{suffix}{raw}")
    options = [{"value": value, "label": label} for value, label in OPTIONS.items()]
    lookup, ids = {"type": "lookup", "reference": "customer"}, [f"c{n}" for n in range(len(CUSTOMERS))]
    kinds = {
        "name": ({"type": "text", "label": "Notes"}, lambda: text(chance)),
        "notes": ({"type": "textarea", "label": "=Name"}, lambda: text(chance)),
        "net": ("number", lambda: chance.choice([0, -1.5, 1.234, 1e-9, 2**62 + 1, 0.1 + 0.2, 1e25, chance.random()])),
        "share": ("percent", lambda: chance.randint(0, 100) / 100),
        "done": ("boolean", lambda: chance.random() < 0.5),
        "due": ("date", lambda: date(1890, 1, 1) + timedelta(chance.randrange(60_000))),
        "at": ("datetime", lambda: datetime(2026, 1, 1, tzinfo=UTC) + timedelta(milliseconds=chance.randrange(10**11))),
        "opens": ("time", lambda: f"{chance.randrange(24):02}:30:00"),
        "phone": ("phone", lambda: chance.choice(["+49 30 1234567", "0301234567"])),
        "stage": ({"type": "select", "options": options}, lambda: chance.choice(list(OPTIONS))),
        "stages": ({"type": "multiselect", "options": options}, lambda: some(chance, OPTIONS)),
        "tags": ("tags", lambda: some(chance, ["a, b", "x;y", "=1", "[", "é"])),
        "customer": (lookup, lambda: chance.choice(ids)),
        "customers": (lookup | {"multiple": True}, lambda: some(chance, ids)),
        "extra": ("json", lambda: chance.choice([{"a": [text(chance)]}, text(chance), -1, True, [None]])),
    }
    fields = {name: body for name, (body, _) in kinds.items()} | {
        "twice": {"type": "formula", "expression": "record.share * 2"}
    }
    define(stack, "customer", {"name": "text"})
    define(stack, "source", fields)
    define(stack, "copy", fields)
    with Client(stack.grpc_address, stack.operator.token) as tenon:
        tenon.batches.create("customer", [{"id": key, "name": name} for key, name in zip(ids, CUSTOMERS, strict=True)])
        rows = [{name: make() for name, (_, make) in kinds.items() if chance.random() < 0.8} for _ in range(200)]
        tenon.batches.create("source", rows)
        tenon.exports.save("source", file := tmp_path / f"source.{suffix}", raw=raw)
        job = tenon.imports.run("copy", file, treat_as_historical=True)
        assert (job.status, job.error, tenon.imports.failures(job.job_id)[:3]) == ("succeeded", "", [])
        for original, copy in zip(tenon.records.query("source"), tenon.records.query("copy"), strict=True):
            assert copy == original
