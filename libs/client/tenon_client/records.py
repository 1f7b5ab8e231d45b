"""The records of objects, as the caller may see and change them."""

from collections.abc import Iterator, Sequence

import grpc

from tenon.records.v1 import queries_pb2, records_pb2
from tenon.records.v1.queries_pb2_grpc import QueryServiceStub
from tenon.records.v1.records_pb2_grpc import RecordServiceStub
from tenon_client.answers import paged, plain
from tenon_client.documents import to_json
from tenon_client.errors import Reason, error_for
from tenon_model import limits
from tenon_model.jsontext import Document


class Records:
    def __init__(self, channel: grpc.Channel) -> None:
        self._queries, self._writes = QueryServiceStub(channel), RecordServiceStub(channel)

    def get(self, object_name: str, record_id: str) -> Document:
        return _record(self._queries.GetRecord(queries_pb2.GetRecordRequest(object=object_name, id=record_id)))

    def query(
        self,
        object_name: str,
        where: Document | None = None,
        *,
        fields: str | Sequence[str] = (),
        sort: str | Sequence[str] = (),
        page_size: int = limits.PAGE_SIZE,
    ) -> Iterator[Document]:
        """`fields` and `sort` are names, in a list or with commas between. In `sort`, a `-` in front descends.

        Without `sort` each page begins after the last id, so no write meanwhile makes a record repeat or go missing.
        """
        if page_size < 1:
            raise error_for(Reason.INVALID_REQUEST, "page_size must be 1 or more.")
        fields, sort = _names(fields), _names(sort)
        order = [{"field": key.removeprefix("-"), "order": "desc" if key.startswith("-") else "asc"} for key in sort]
        after: list[Document] = []

        def fetch(skip: int) -> tuple[list[Document], bool]:
            tests = [where, *after] if where else after
            request = queries_pb2.QueryRecordsRequest(
                object=object_name,
                where=to_json({"$and": tests}) if tests else None,
                fields=dict.fromkeys(["id", *fields]) if fields else (),
                order_by=to_json(order or [{"field": "id", "order": "asc"}]),
                limit=page_size,
                offset=skip if sort else 0,
                count=False,
            )
            page = self._queries.QueryRecords(request)
            records: list[Document] = plain(page.records)
            if records and not sort:
                after[:] = [{"id": {"$gt": {"$literal": records[-1]["id"]}}}]
            return records, page.has_more and bool(records)

        return paged(fetch)

    def create(self, object_name: str, values: Document) -> Document:
        return _record(
            self._writes.CreateRecord(records_pb2.CreateRecordRequest(object=object_name, data=to_json(values)))
        )

    def update(self, object_name: str, record_id: str, values: Document, *, if_match: str = "") -> Document:
        """`if_match` is the `updated_at` that the record must still have."""
        request = records_pb2.UpdateRecordRequest(
            object=object_name, id=record_id, data=to_json(values), if_match=if_match
        )
        return _record(self._writes.UpdateRecord(request))

    def delete(self, object_name: str, record_id: str, *, if_match: str = "") -> None:
        self._writes.DeleteRecord(records_pb2.DeleteRecordRequest(object=object_name, id=record_id, if_match=if_match))


def _names(given: str | Sequence[str]) -> Sequence[str]:
    return [name.strip() for name in given.split(",") if name.strip()] if isinstance(given, str) else given


def _record(answer: queries_pb2.RecordAnswer) -> Document:
    record: Document = plain(answer.record)
    return record
