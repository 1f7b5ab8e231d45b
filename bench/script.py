"""The REST script that every server is driven with. Each request says what its answer must be."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bench import apps
from bench.servers import Server
from bench.wire import Request

OBJECT = "shop_thing0"
_PACKAGE = "com.example.shop"
_BATCH = 200  # the most that ObjectStack takes


@dataclass(frozen=True, slots=True)
class Work:
    """One row of the benchmark: its requests and its aim."""

    name: str
    requests: Callable[[Server], Iterator[Request]]
    """It may call the server between requests, to prepare the next. That is not timed."""
    aim: float
    """How many times faster than ObjectStack."""
    most: int = 3000
    """Samples. A slow server gives fewer."""
    concurrent: bool = True


def furnish(server: Server) -> None:
    """A package of 10 objects and 90 views, and 1,000 records."""
    _draft_package(server, "shop")
    server.call(_publish("shop"))
    for start in range(0, 1000, _BATCH):
        server.call(
            Request("POST", f"/data/{OBJECT}/createMany", [apps.a_record(n) for n in range(start, start + _BATCH)])
        )


def get_object(_: Server, name: str = OBJECT) -> Iterator[Request]:
    return itertools.repeat(
        Request("GET", f"/meta/object/{name}", None, lambda answer: "field_17" in answer["item"]["fields"])
    )


def list_views(_: Server) -> Iterator[Request]:
    return itertools.repeat(
        Request("GET", f"/meta/view?package={_PACKAGE}", None, lambda answer: len(answer["items"]) == 90)
    )


def get_record(server: Server) -> Iterator[Request]:
    with server.connect() as connection:
        records = connection.call(Request("GET", f"/data/{OBJECT}?top=100"))["records"]

    def request(record: apps.Document) -> Request:
        return Request(
            "GET", f"/data/{OBJECT}/{record['id']}", None, lambda answer: answer["record"]["name"] == record["name"]
        )

    return itertools.cycle(map(request, records))


def list_records(_: Server, shelves: int = 10) -> Iterator[Request]:
    def request(shelf: str) -> Request:
        def expect(answer: apps.Document) -> bool:
            return [record["shelf"] for record in answer["records"]] == [shelf] * 50 and answer["total"] == 100

        return Request("GET", f"/data/{OBJECT}?top=50&shelf={shelf}", None, expect)

    return itertools.cycle([request(f"s{number}") for number in range(shelves)])


def create_record(_: Server) -> Iterator[Request]:
    def request(record: apps.Document) -> Request:
        return Request("POST", f"/data/{OBJECT}", record, lambda answer: answer["record"]["name"] == record["name"])

    return map(request, map(apps.a_record, itertools.count(1000)))


def save_view(_: Server) -> Iterator[Request]:
    """Each save changes a label."""
    for number in itertools.count(next(_labels)):
        yield _save("view", apps.a_view(f"shop_thing{number % 10}", f"view{number % 9}", f"Label {number}"), _PACKAGE)


def add_field(_: Server) -> Iterator[Request]:
    for extra in itertools.count(1):
        yield from (_save("object", apps.an_object(f"shop_thing{number}", extra), _PACKAGE) for number in range(1, 10))


def publish_drafts(server: Server) -> Iterator[Request]:
    for number in itertools.count():
        _draft_package(server, f"drafted{number}")
        yield _publish(f"drafted{number}")


def install(server: Server) -> Iterator[Request]:
    for number in itertools.count():
        artifact = apps.an_artifact(f"installed{number}", 50, 4)
        yield Request("POST", "/marketplace/install-local", {"manifest": artifact}, lambda answer: answer["hotLoaded"])
        server.call(Request("GET", f"/data/installed{number}_thing49", None, lambda answer: answer["records"] == []))


def _draft_package(server: Server, namespace: str) -> None:
    manifest = apps.a_manifest(namespace)
    server.call(Request("POST", "/packages", {"manifest": manifest}))
    with server.connect() as connection:
        for kind, documents in zip(("object", "view"), apps.items(namespace, 10, 9), strict=True):
            for document in documents:
                connection.call(_save(kind, document, f"{manifest['id']}&mode=draft"))


def _publish(namespace: str) -> Request:
    return Request(
        "POST", f"/packages/com.example.{namespace}/publish-drafts", {}, lambda answer: answer["publishedCount"] == 100
    )


def _save(kind: str, document: apps.Document, package: str) -> Request:
    path = f"/meta/{kind}/{document['name']}?package={package}"
    return Request("PUT", path, document, lambda answer: answer["success"] and answer["version"].startswith("sha256:"))


_labels = itertools.count(0, 1_000_000)

SCRIPT = (
    Work("Get an object of 20 fields", get_object, 20),
    Work("List 90 views", list_views, 15),
    Work("Get a record", get_record, 50),
    Work("List 50 filtered records", list_records, 25),
    Work("Create a record", create_record, 30),
    Work("Save a view", save_view, 15, most=1000),
    Work("Save an object, adding a field", add_field, 10, most=45, concurrent=False),
    Work("Publish 100 drafts", publish_drafts, 30, most=4, concurrent=False),
    Work("Install 50 objects and 200 views", install, 2, most=5, concurrent=False),
)
