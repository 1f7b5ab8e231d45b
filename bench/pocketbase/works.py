"""The rows of the comparison: their requests, what each answer must hold, and their aims."""

from collections.abc import Callable
from dataclasses import dataclass

from bench.apps import Document
from bench.pocketbase import records
from bench.pocketbase.sides import HOOKED, PAGE, READ, WRITTEN, PageTest, RecordTest, Side
from bench.wire import Request

_RECORDS, _PAGES = 100, 10
"""How many different ones the requests go round."""


@dataclass(frozen=True, slots=True)
class Work:
    """One row of the comparison."""

    name: str
    object: str
    requests: Callable[[Side], list[Request]]
    aims: dict[int, float]
    """Tenon's requests a second over PocketBase's, by the number of connections."""
    length: int = 1
    """How many times as long its runs on many connections are, so that each connection gets several answers."""


def _has(expected: Document) -> RecordTest:
    """PocketBase serves a date with a time."""

    def test(record: Document) -> bool:
        dates = {name: record[name][:10] for name, kind in records.FIELDS.items() if kind == "date"}
        return expected.items() <= (record | dates).items()

    return test


def _is_page_of(numbers: range) -> PageTest:
    """Neither server is asked for an order, so any of the matches will do."""
    tests = {f"Record {number}": _has(records.a_record(number)) for number in numbers}

    def test(page: list[Document], total: int) -> bool:
        right = {record["name"] for record in page if record["name"] in tests and tests[record["name"]](record)}
        return len(right) == len(page) == PAGE and total == len(numbers)

    return test


def _gets(side: Side) -> list[Request]:
    numbers = range(0, records.ROWS, records.ROWS // _RECORDS)
    return [side.get(side.ids[READ][number], _has(records.a_record(number))) for number in numbers]


def _lists(side: Side) -> list[Request]:
    shelves = (range(first, first + records.MATCHES) for first in range(0, records.ROWS, records.ROWS // _PAGES))
    return [side.on_shelf(records.a_record(numbers[0])["shelf"], _is_page_of(numbers)) for numbers in shelves]


def _searches(side: Side) -> list[Request]:
    step = records.ROWS // records.MATCHES
    return [
        side.search(records.keyword(first), _is_page_of(range(first, records.ROWS, step))) for first in range(_PAGES)
    ]


def _creates(side: Side) -> list[Request]:
    return [side.create(WRITTEN, record, _has(record)) for record in map(records.a_record, range(_RECORDS))]


def _hooked_creates(side: Side) -> list[Request]:
    def request(record: Document) -> Request:
        sent = {name: value for name, value in record.items() if name != records.HOOKED_FIELD}
        return side.create(HOOKED, sent, _has(sent | {records.HOOKED_FIELD: records.HOOKED_VALUE}))

    return [request(records.a_record(number)) for number in range(_RECORDS)]


WORKS = {
    "get": Work("Get a record", READ, _gets, {16: 1.5, 1: 1}),
    "list": Work("List 50, filtered and counted", READ, _lists, {16: 6}),
    "search": Work("Search", READ, _searches, {16: 5}, length=2),
    "create": Work("Create a record", WRITTEN, _creates, {16: 1}),
    "hook": Work("Create with a small JavaScript hook", HOOKED, _hooked_creates, {16: 1}),
}
