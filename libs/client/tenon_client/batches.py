"""Many writes in one transaction."""

from collections.abc import Iterable, Mapping
from typing import Literal

import grpc

from tenon.records.v1 import batches_pb2 as pb
from tenon.records.v1.batches_pb2_grpc import BatchServiceStub
from tenon_client.answers import Answer, plain, read
from tenon_client.connection import with_request_id
from tenon_client.documents import to_json
from tenon_model.jsontext import Document


class Refusal(Answer, frozen=True):
    """Why one record of a batch was not written."""

    code: str
    message: str
    details: Document | None


class BatchResult(Answer, frozen=True):
    """What became of one record of a batch."""

    index: int
    id: str
    success: bool
    data: Document | None
    errors: list[Refusal]


class BatchReport(Answer, frozen=True):
    """What became of each record of a batch."""

    succeeded: int
    failed: int
    results: list[BatchResult]
    abridged: bool
    """The answer would have been too large, so each record is only its id."""


class Batches:
    """Each call writes up to 10,000 records. All but `run` write all of them, or raise and write none."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._batches = BatchServiceStub(channel)

    def create(self, object_name: str, records: Iterable[Document], *, request_id: str | None = None) -> list[Document]:
        request = pb.CreateManyRequest(object=object_name, records=to_json(list(records)))
        created: list[Document] = plain(self._batches.CreateMany(request, metadata=with_request_id(request_id)).records)
        return created

    def update(
        self, object_name: str, changes: Mapping[str, Document], *, request_id: str | None = None
    ) -> list[Document]:
        """`changes` has the new values, by id."""
        operations = ({"object": object_name, "action": "update", "id": key, "data": changes[key]} for key in changes)
        return self.transaction(operations, request_id=request_id)

    def delete(self, object_name: str, ids: Iterable[str], *, request_id: str | None = None) -> None:
        listed = [ids] if isinstance(ids, str) else ids
        self.transaction(
            ({"object": object_name, "action": "delete", "id": key} for key in listed), request_id=request_id
        )

    def transaction(self, operations: Iterable[Document], *, request_id: str | None = None) -> list[Document]:
        """Each has `object`, `action`, `id`, `data` and `expected_version`, as far as it needs them."""
        request = pb.RunTransactionRequest()
        for operation in operations:
            request.operations.add(**operation | ({"data": to_json(operation["data"])} if "data" in operation else {}))
        if not request.operations:
            return []
        results: list[Document] = plain(
            self._batches.RunTransaction(request, metadata=with_request_id(request_id)).results
        )
        return results

    def run(
        self,
        object_name: str,
        operation: Literal["create", "update", "upsert", "delete"],
        records: Iterable[Document],
        *,
        request_id: str | None = None,
    ) -> BatchReport:
        """Writes the records that it can, and reports the others. Each names itself by its `id`."""
        request = pb.RunBatchRequest(
            object=object_name, operation=operation, options=pb.BatchOptions(continue_on_error=True)
        )
        for record in records:
            if operation == "create":
                request.records.add(data=to_json(record))
            else:
                values = {name: value for name, value in record.items() if name != "id"}
                request.records.add(id=record.get("id"), data=None if operation == "delete" else to_json(values))
        return read(BatchReport, self._batches.RunBatch(request, metadata=with_request_id(request_id)))
