"""BatchService."""

from collections.abc import Sequence
from functools import partial
from typing import cast, get_args

from tenon.records.v1 import batches_pb2 as pb
from tenon_model import jsontext
from tenon_model.errors import quoted
from tenon_model.objects.system_fields import ID
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope
from tenon_records.query.parameters import malformed
from tenon_records.servicers.answer_size import within_limit
from tenon_records.servicers.dropped import dropped_fields
from tenon_records.servicers.records import values_in
from tenon_records.servicers.writing import WriteCalls
from tenon_records.write.batches import all_or_nothing, numbered, reported
from tenon_records.write.operations import Action, Operation, check_count, enter
from tenon_records.write.outcomes import Outcome, Unwritten, Written
from tenon_rpc.call import Call
from tenon_rpc.messages import to_json


class BatchServicer:
    """The handlers that write many records in one transaction."""

    def __init__(self, writes: WriteCalls) -> None:
        self._writes = writes

    def create_many(self, request: pb.CreateManyRequest, call: Call) -> pb.CreateManyResponse:
        def operations(scope: RequestScope) -> list[Operation]:
            accessor = enter(scope, request.object, "create", bulk=True)
            rows = jsontext.parse(request.records.text, "The body")
            if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
                malformed("The body must be a list of records, each a JSON object.")
            check_count(len(rows))
            return [Operation(accessor, "create", data=row) for row in rows]

        def answer(writes: list[Written]) -> pb.CreateManyResponse:
            return pb.CreateManyResponse(
                object=request.object,
                records=to_json([written.record for written in writes]),
                count=len(writes),
                dropped_fields=dropped_fields(request.object, writes),
            )

        return self._writes.run(call, operations, all_or_nothing, within_limit(call, answer))

    def run_transaction(self, request: pb.RunTransactionRequest, call: Call) -> pb.RunTransactionResponse:
        if request.HasField("atomic") and not request.atomic:
            malformed("A batch across objects is always atomic. Leave `atomic` out, or use each object's own batch.")
        check_count(len(request.operations))

        def operation(scope: RequestScope, index: int, given: pb.Operation) -> Operation:
            with numbered(index):
                action = _action(given.action or "create")
                return _operation(enter(scope, given.object, action, bulk=True), action, given)

        def operations(scope: RequestScope) -> list[Operation]:
            return [operation(scope, index, given) for index, given in enumerate(request.operations)]

        def answer(writes: list[Written]) -> pb.RunTransactionResponse:
            records, dropped = [], []
            for index, (written, given) in enumerate(zip(writes, request.operations, strict=True)):
                records.append(written.record | {"success": True} if given.action == "delete" else written.record)
                dropped += dropped_fields(given.object, [written], index)
            return pb.RunTransactionResponse(results=to_json(records), dropped_fields=dropped)

        return self._writes.run(call, operations, all_or_nothing, within_limit(call, answer))

    def run_batch(self, request: pb.RunBatchRequest, call: Call) -> pb.BatchReport:
        return self._report(call, request.object, _action(request.operation), request.records, request.options)

    def update_many(self, request: pb.UpdateManyRequest, call: Call) -> pb.BatchReport:
        return self._report(call, request.object, "update", request.records, request.options)

    def delete_many(self, request: pb.DeleteManyRequest, call: Call) -> pb.BatchReport:
        check_count(len(request.ids))
        records = [pb.BatchRecord(id=record_id) for record_id in request.ids]
        return self._report(call, request.object, "delete", records, request.options)

    def _report(
        self, call: Call, name: str, action: Action, records: Sequence[pb.BatchRecord], options: pb.BatchOptions
    ) -> pb.BatchReport:
        def operations(scope: RequestScope) -> list[Operation]:
            accessor, operations = enter(scope, name, action, bulk=True), []
            check_count(len(records))
            for index, record in enumerate(records):
                with numbered(index):
                    operations.append(_operation(accessor, action, record))
            return operations

        with_data = action != "delete" and (options.return_records or not options.HasField("return_records"))
        apply = partial(reported, atomic=options.atomic, persevere=options.continue_on_error)
        answer = partial(_batch_report, action, records, with_data)
        return self._writes.run(call, operations, apply, within_limit(call, answer))


def _batch_report(
    action: Action, records: Sequence[pb.BatchRecord], with_data: bool, outcomes: list[Outcome]
) -> pb.BatchReport:
    report = pb.BatchReport(operation=action, total=len(records))
    for index, outcome in enumerate(outcomes):
        if isinstance(outcome, Unwritten):
            details = to_json(outcome.details) if outcome.details else None
            error = pb.BatchError(code=outcome.code, message=outcome.message, details=details)
            report.results.add(id=records[index].id, index=index, errors=[error])
            report.failed += 1
        else:
            report.results.add(
                id=outcome.record[ID],
                success=True,
                index=index,
                data=to_json(outcome.record) if with_data else None,
                dropped_fields=dropped_fields(outcome.object, [outcome]),
            )
    report.succeeded, report.success = report.total - report.failed, not report.failed
    return report


def _action(name: str) -> Action:
    if name not in get_args(Action):
        malformed(f"There is no operation {quoted(name)}. There are: {', '.join(get_args(Action))}.")
    return cast(Action, name)


def _operation(accessor: ObjectAccessor, action: Action, given: pb.BatchRecord | pb.Operation) -> Operation:
    if action in ("update", "delete") and not given.id:
        malformed(f"To {action} a record, give its `id`.")
    return Operation(accessor, action, given.id, values_in(given.data), given.expected_version)
