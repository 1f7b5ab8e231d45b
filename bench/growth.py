"""Tenon alone, small and then large."""

import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import apps, script, servers
from bench.servers import Server
from bench.timing import Timing, measure
from bench.wire import Connection, Request

_BATCH = 10_000
_TURNS = 5


@dataclass(frozen=True, slots=True)
class Growth:
    """One measure at a small size and at a large one."""

    what: str
    small: float
    large: float
    aim: float


@dataclass(frozen=True, slots=True)
class ManyItems:
    """The measures of an environment with many items."""

    growths: list[Growth]
    install_seconds: float
    reads_meanwhile: Timing
    slowest_read: float
    ready_seconds: float
    megabytes: float


@dataclass(frozen=True, slots=True)
class ManyRows:
    """The measures of an object with many rows."""

    growths: list[Growth]
    conversion_seconds: float
    conversion_megabytes: float
    """The most by which the server's memory grew meanwhile."""


def with_many_items(folder: Path) -> ManyItems:
    with servers.tenon(folder) as server:
        script.furnish(server)

        def medians() -> list[float]:
            return [
                measure(server, requests(server), 1000).median for requests in (script.get_object, script.save_view)
            ]

        small = medians()
        artifact = {"manifest": apps.an_artifact("large", 300, 32)}  # 9,900 items
        with server.connect() as installer, server.connect() as reader:
            taken: list[float] = []
            install = threading.Thread(
                target=lambda: taken.append(installer.time(Request("POST", "/marketplace/install-local", artifact)))
            )
            install.start()
            reads, request = [], next(script.get_object(server))
            while install.is_alive():
                reads.append(reader.time(request))
                time.sleep(0.01)
            reads.append(reader.time(request))
        growths = [
            Growth(f"{what}, from 100 to 10,000 items", before, after, 1.3)
            for what, before, after in zip(("Get an object", "Save a view"), small, medians(), strict=True)
        ]
        server.stop()
        ready = server.start()
        server.call(Request("GET", "/meta/view", None, lambda answer: len(answer["items"]) == 9690))
        return ManyItems(growths, taken[0], Timing.of(reads), 1000 * max(reads), ready, server.megabytes())


def with_many_rows(folder: Path) -> ManyRows:
    """The reader's organization grows to 901,000 rows. Then others bring the table to a million.

    That takes minutes, in which the machine's speed may change. So a second server stays small, and they take turns.
    """
    with servers.tenon(folder / "small", "isolated") as small, servers.tenon(folder / "large", "isolated") as large:
        both = small, large
        operators = {server: _furnish(server) for server in both}

        def reads(stage: str) -> list[Growth]:
            return [
                _in_turns(f"{what}, {stage}", both, partial(_read_median, requests))
                for what, requests in (("Get a record", script.get_record), ("An indexed page", script.list_records))
            ]

        with large.connect() as connection:
            _add_rows(connection, range(1000, 901_000))
        growths = reads("from 1,000 to 901,000 rows")
        _add_organizations(large, range(10, 1000), 100, operators[large])
        growths += reads("to 1,000,000 rows, and from 10 to 1,000 organizations")
        with small.connect() as connection:
            _add_rows(connection, range(1000, 10_000))  # a plan counts no further
        what = "Rename a field, from 10,000 to 1,000,000 rows"
        growths.append(_in_turns(what, both, lambda server: _rename_median(server, operators[server])))
        return ManyRows(growths, *_convert(large, operators[large]))


def _furnish(server: Server) -> str:
    """Signs a reader in, who has 1,000 rows in one of ten organizations. Gives the operator's token."""
    server.call(Request("PUT", f"/meta/object/{script.OBJECT}", apps.an_object(script.OBJECT)))
    reader = {"email": "reader@example.com", "password": "only for this benchmark"}
    server.call(Request("POST", "/auth/admin/create-user", reader | {"mustChangePassword": False}))
    operator_token = server.token
    server.enter("sign-in", **reader)
    _add_organizations(server, range(1), 1000, server.token)
    _add_organizations(server, range(1, 10), 0, operator_token)
    return operator_token


def _add_organizations(server: Server, numbers: range, rows: int, token: str) -> None:
    with server.connect(token) as connection:
        for number in numbers:
            connection.call(Request("POST", "/auth/organization/create", {"name": f"o{number}", "slug": f"o{number}"}))
            _add_rows(connection, range(rows))


def _in_turns(what: str, both: tuple[Server, Server], median_of: Callable[[Server], float]) -> Growth:
    for server in both:
        server.settle()
    small, large = zip(*(map(median_of, both) for _ in range(_TURNS)), strict=True)
    return Growth(what, statistics.median(small), statistics.median(large), 1.5)


def _changed_object(old: str, new: str, field: apps.Document) -> Request:
    document = apps.an_object(script.OBJECT)
    del document["fields"][old]
    document["fields"][new] = field
    return Request("PUT", f"/meta/object/{script.OBJECT}", document, lambda answer: answer["plan"]["storage"])


def _rename_median(server: Server, token: str) -> float:
    """There and back, ten times."""
    names = [("field_0", "renamed"), ("renamed", "field_0")] * 10
    with server.connect(token) as connection:
        requests = (_changed_object("field_0", new, {"type": "text", "renamedFrom": old}) for old, new in names)
        return Timing.of(list(map(connection.time, requests))).median


def _convert(server: Server, token: str) -> tuple[float, float]:
    """From number to text: the seconds, and the megabytes."""
    request, sizes = _changed_object("field_1", "field_1", {"type": "text"}), [server.megabytes()]
    with server.connect(token) as connection, ThreadPoolExecutor(1) as pool:
        converting = pool.submit(connection.time, request)
        while not wait([converting], 0.2).done:
            sizes.append(server.megabytes())
        return converting.result(), max(sizes) - sizes[0]


def _add_rows(connection: Connection, numbers: range) -> None:
    for start in range(0, len(numbers), _BATCH):
        records = [apps.a_record(number) for number in numbers[start : start + _BATCH]]
        connection.call(Request("POST", f"/data/{script.OBJECT}/createMany", records))


def _read_median(requests: Callable[[Server], Iterator[Request]], server: Server) -> float:
    return measure(server, requests(server), 600).median
