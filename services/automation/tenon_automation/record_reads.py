"""Reads records as one caller, to learn what that caller may be shown of the values kept here."""

from collections.abc import Collection
from typing import Final, NamedTuple

import grpc

from tenon.api.v1.json_pb2 import Json
from tenon.records.v1.events_pb2 import ListRecordHistoryRequest
from tenon.records.v1.events_pb2_grpc import EventServiceStub
from tenon.records.v1.queries_pb2 import QueryRecordsRequest
from tenon.records.v1.queries_pb2_grpc import QueryServiceStub
from tenon_automation.definitions import Definitions
from tenon_model import jsontext, limits
from tenon_model.background import is_transient
from tenon_model.errors import TenonError
from tenon_model.jsontext import Document
from tenon_rpc.headers import MAX_ANSWER_BYTES
from tenon_rpc.messages import to_json

Credential = tuple[tuple[str, str], ...]

LARGE_ANSWER: Final = ((MAX_ANSWER_BYTES, str(limits.ANSWER_BYTES)),)
"""The metadata that lets the records service answer with as much as it ever does."""


class ObjectOutline(NamedTuple):
    """What it takes to show a record to a person."""

    label: str
    name_field: str
    field_labels: dict[str, str]
    references: dict[str, str]
    """By lookup, its target."""


def outlines(definitions: Definitions) -> dict[str, ObjectOutline]:
    """By object. Get it through `Definitions.derived`."""
    return {each["name"]: _outline(each) for each in definitions.items("object")}


def present_name(definitions: Definitions, name: str, table_id: int) -> str | None:
    """Of the object that had this name and has this table. None if no object has the table."""
    if (layout := definitions.layout(name)) and layout.table_id == table_id:
        return definitions.present_name(name) if name in layout.former_names else name
    return definitions.derived(_names_by_table).get(table_id)


class RecordReader:
    """A record that the caller may not read is left out, and so are all of an object that they may not."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._queries, self._events = QueryServiceStub(channel), EventServiceStub(channel)

    def read(
        self, credential: Credential, name: str, ids: Collection[str], fields: Collection[str] | None = None
    ) -> dict[str, Document]:
        """By id. Each has those of the `fields`, or of all, that the caller may read."""
        found: dict[str, Document] = {}
        listed = sorted(ids)
        for start in range(0, len(listed), limits.PAGE_SIZE):
            wanted = listed[start : start + limits.PAGE_SIZE]
            query = QueryRecordsRequest(object=name, where=_among(wanted), count=False, limit=limits.PAGE_SIZE)
            if fields is not None and len(listed) > 1:  # to ask for a hidden field would be refused
                query.limit = 1
                if not (sample := self._query(query, credential)[0]):
                    continue
                query.limit = limits.PAGE_SIZE
                query.fields.extend(sample[0].keys() & {"id", *fields})
            has_more = True
            while has_more:  # a page of large records is cut short
                records, has_more = self._query(query, credential)
                found |= {record["id"]: record for record in records}
                query.where.CopyFrom(_among([each for each in wanted if each not in found]))
        return found

    def read_deleted(self, credential: Credential, name: str, record_id: str) -> Document | None:
        """The stored values that it last had."""
        request = ListRecordHistoryRequest(object=name, id=record_id, page_size=1)
        try:
            entries = self._events.ListRecordHistory(request, metadata=credential + LARGE_ANSWER).entries
        except TenonError as error:
            if is_transient(error):
                raise
            return None
        if not entries:
            return None
        return {field: jsontext.load(change.before.text or "null") for field, change in entries[0].changes.items()}

    def _query(self, query: QueryRecordsRequest, credential: Credential) -> tuple[list[Document], bool]:
        """A page, and whether more follow."""
        try:
            page = self._queries.QueryRecords(query, metadata=credential + LARGE_ANSWER)
        except TenonError as error:
            if is_transient(error) or error.reason.http_status == 413:
                raise
            return [], False
        records: list[Document] = jsontext.load(page.records.text)
        return records, page.has_more and bool(records)


def _among(ids: list[str]) -> Json:
    return to_json({"id": {"$in": ids}})


def _outline(document: Document) -> ObjectOutline:
    fields = document.get("fields") or {}
    return ObjectOutline(
        str(document.get("label") or document["name"]),
        document.get("nameField") or "name",
        {name: label for name, field in fields.items() if isinstance(label := field.get("label"), str)},
        {name: target for name, field in fields.items() if isinstance(target := field.get("reference"), str)},
    )


def _names_by_table(definitions: Definitions) -> dict[int, str]:
    return {layout.table_id: name for name in definitions.derived(outlines) if (layout := definitions.layout(name))}
