"""The records of objects, as the caller may see and change them."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import grpc

from tenon.records.v1 import queries_pb2, records_pb2
from tenon.records.v1.queries_pb2_grpc import QueryServiceStub
from tenon.records.v1.records_pb2_grpc import RecordServiceStub
from tenon_client.answers import paged, plain
from tenon_client.connection import with_request_id
from tenon_client.documents import to_json, to_names
from tenon_client.errors import Reason, error_for
from tenon_model import limits
from tenon_model.jsontext import Document

_Expansion: TypeAlias = str | Sequence[str] | Document
"""Paths of lookups, or `{lookup: {fields, where, expand}}`."""
_Page: TypeAlias = tuple[list[Document], bool]
"""Its records, and whether more follow."""
_Fetch: TypeAlias = Callable[[list[Document], int, int], _Page]
"""Takes further conditions, an offset and a size."""


class Records:
    """The calls on records."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._queries, self._writes = QueryServiceStub(channel), RecordServiceStub(channel)

    def get(self, object_name: str, record_id: str, *, expand: _Expansion = ()) -> Document:
        """`expand` names the lookups to replace by their records."""
        request = queries_pb2.GetRecordRequest(object=object_name, id=record_id, expand=to_json(_paths(expand)).text)
        return _record(self._queries.GetRecord(request))

    def count(self, object_name: str, where: Document | None = None, *, search: str = "", timezone: str = "") -> int:
        request = queries_pb2.QueryRecordsRequest(
            object=object_name, where=to_json(where), search=to_json(search), limit=0, timezone=timezone
        )
        total: int = self._queries.QueryRecords(request).total
        return total

    def aggregate(
        self,
        object_name: str,
        aggregations: Sequence[Document],
        group_by: str | Sequence[str | Document] = (),
        *,
        where: Document | None = None,
        having: Document | None = None,
        sort: str | Sequence[str] = (),
        timezone: str = "",
    ) -> Iterator[Document]:
        """The groups, a page at a time. Each aggregation is `{function, field, alias, filter}`."""

        def fetch(skip: int) -> _Page:
            request = queries_pb2.QueryRecordsRequest(
                object=object_name,
                where=to_json(where),
                aggregations=to_json(aggregations),
                group_by=to_json(to_names(group_by) if isinstance(group_by, str) else group_by),
                having=to_json(having),
                order_by=to_json(sort),
                offset=skip,
                count=False,
                timezone=timezone,
            )
            page = self._queries.QueryRecords(request)
            return plain(page.records), page.has_more

        return paged(fetch)

    def query(
        self,
        object_name: str,
        where: Document | None = None,
        *,
        fields: str | Sequence[str] = (),
        sort: str | Sequence[str] = (),
        search: str = "",
        expand: _Expansion = (),
        page_size: int = limits.PAGE_SIZE,
        timezone: str = "",
    ) -> Iterator[Document]:
        """`fields` and `sort` are names, in a list or with commas between. In `sort`, a `-` in front descends.

        A page of large records holds fewer than `page_size`. Writes meanwhile make no record repeat, and none
        that they leave alone go missing. `timezone` is that of the days in `where`, if not the organization's.
        """
        if page_size < 1:
            raise error_for(Reason.INVALID_REQUEST, "page_size must be 1 or more.")
        wanted = ["id", *to_names(fields)] if fields else []
        keys = {key.removeprefix("-"): "desc" if key.startswith("-") else "asc" for key in to_names(sort)}
        order = to_json([{"field": name, "order": way} for name, way in (keys or {"id": "asc"}).items()])

        def fetch(tests: list[Document], offset: int, size: int) -> _Page:
            tests = [where, *tests] if where else tests
            request = queries_pb2.QueryRecordsRequest(
                object=object_name,
                where=to_json({"$and": tests}) if tests else None,
                fields=dict.fromkeys([*wanted, *keys]) if wanted else (),
                order_by=order,
                search=to_json(search) if search else None,
                expand=to_json(_paths(expand)) if expand else None,
                limit=size,
                offset=offset,
                count=False,
                timezone=timezone,
            )
            page = self._queries.QueryRecords(request)
            records: list[Document] = plain(page.records)
            return records, page.has_more and bool(records)

        if not keys:
            return _by_id(fetch, page_size)
        unasked = keys.keys() - wanted - {path.partition(".")[0] for path in _paths(expand)} if wanted else set()
        found = _by_position(fetch, max(page_size, 2), list(keys))
        return ({name: value for name, value in record.items() if name not in unasked} for record in found)

    def create(self, object_name: str, values: Document, *, request_id: str | None = None) -> Document:
        """A later write with the same `request_id` gives the first answer, and writes nothing."""
        request = records_pb2.CreateRecordRequest(object=object_name, data=to_json(values))
        return _record(self._writes.CreateRecord(request, metadata=with_request_id(request_id)))

    def update(
        self, object_name: str, record_id: str, values: Document, *, if_match: str = "", request_id: str | None = None
    ) -> Document:
        """`if_match` is the `updated_at` that the record must still have."""
        request = records_pb2.UpdateRecordRequest(
            object=object_name, id=record_id, data=to_json(values), if_match=if_match
        )
        return _record(self._writes.UpdateRecord(request, metadata=with_request_id(request_id)))

    def delete(self, object_name: str, record_id: str, *, if_match: str = "", request_id: str | None = None) -> None:
        request = records_pb2.DeleteRecordRequest(object=object_name, id=record_id, if_match=if_match)
        self._writes.DeleteRecord(request, metadata=with_request_id(request_id))


def _by_id(fetch: _Fetch, most: int) -> Iterator[Document]:
    records, more = fetch([], 0, most)
    yield from records
    while more:
        records, more = fetch([{"id": {"$gt": {"$literal": records[-1]["id"]}}}], 0, _next_size(records, most))
        yield from records


def _next_size(last_page: list[Document], most: int) -> int:
    """The server shortens a page of large records. The size follows it down, and grows back."""
    return min(2 * len(last_page), most)


def _by_position(fetch: _Fetch, most: int, keys: list[str]) -> Iterator[Document]:
    """Pages overlap by one record. Unless that is one already passed, records have moved up, and it steps back."""
    passed: dict[str, int] = {}
    offset, size, more = 0, most, True

    def place(record: Document) -> int:
        return hash(repr([record.get(key) for key in keys]))

    while more:
        records, more = fetch([], offset, size)
        if offset and not (records and passed.get(records[0]["id"]) == place(records[0])):
            offset, more = max(offset - size, 0), True
            continue
        size = max(_next_size(records, most), 2)
        if more and len(records) == 1:  # two do not fit one page, and an overlap alone would never advance
            following, more = fetch([], offset + 1, 1)
            records += following
        fresh = {record["id"]: record for record in records if record["id"] not in passed}
        passed |= {record["id"]: place(record) for record in records}
        offset += len(records) - 1
        yield from fresh.values()


def _paths(expand: _Expansion) -> Sequence[str] | Document:
    return expand if isinstance(expand, dict) else to_names(expand)


def _record(answer: queries_pb2.RecordAnswer) -> Document:
    record: Document = plain(answer.record)
    return record
