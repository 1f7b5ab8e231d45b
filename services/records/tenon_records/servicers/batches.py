"""BatchService."""

from collections.abc import Callable, Sequence
from typing import cast, get_args

from tenon.records.v1 import batches_pb2 as pb
from tenon_model import jsontext
from tenon_model.errors import quoted
from tenon_model.objects.system_fields import ID
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope
from tenon_records.query.parameters import malformed
from tenon_records.servicers.dropped import dropped_fields
from tenon_records.servicers.records import values_in
from tenon_records.sql.statements import Statements
from tenon_records.sql.transactions import Transactions
from tenon_records.write.batches import Unwritten, all_or_nothing, numbered, one_by_one
from tenon_records.write.operations import Action, Operation, check_count, enter, make_ready
from tenon_records.write.writer import Writer, Written
from tenon_rpc.call import Call
from tenon_rpc.messages import to_json


class BatchServicer:
    def __init__(self, transactions: Transactions) -> None:
        self._transactions = transactions

    def create_many(self, request: pb.CreateManyRequest, call: Call) -> pb.CreateManyResponse:
        def operations(scope: RequestScope) -> list[Operation]:
            accessor = enter(scope, request.object, "create", bulk=True)
            rows = jsontext.parse(request.records.text, "The body")
            if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
                malformed("The body must be a list of records, each a JSON object.")
            check_count(len(rows))
            return [Operation(accessor, "create", data=row) for row in rows]

        writes = self._all_or_nothing(call, operations)
        return pb.CreateManyResponse(
            object=request.object,
            records=to_json([written.record for written in writes]),
            count=len(writes),
            dropped_fields=dropped_fields(request.object, writes),
        )

    def run_transaction(self, request: pb.RunTransactionRequest, call: Call) -> pb.RunTransactionResponse:
        if request.HasField("atomic") and not request.atomic:
            malformed("A batch across objects is always atomic. Leave `atomic` out, or use each object's own batch.")
        check_count(len(request.operations))

        def operation(scope: RequestScope, index: int, given: pb.Operation) -> Operation:
            with numbered(index):
                action = _action(given.action or "create")
                return _operation(enter(scope, given.object, action, bulk=True), action, given)

        writes = self._all_or_nothing(
            call, lambda scope: [operation(scope, index, given) for index, given in enumerate(request.operations)]
        )
        records, dropped = [], []
        for index, (written, given) in enumerate(zip(writes, request.operations, strict=True)):
            records.append(written.record | {"success": True} if given.action == "delete" else written.record)
            dropped += dropped_fields(given.object, [written], index)
        return pb.RunTransactionResponse(results=to_json(records), dropped_fields=dropped)

    def run_batch(self, request: pb.RunBatchRequest, call: Call) -> pb.BatchReport:
        return self._report(call, request.object, _action(request.operation), request.records, request.options)

    def update_many(self, request: pb.UpdateManyRequest, call: Call) -> pb.BatchReport:
        return self._report(call, request.object, "update", request.records, request.options)

    def delete_many(self, request: pb.DeleteManyRequest, call: Call) -> pb.BatchReport:
        check_count(len(request.ids))
        records = [pb.BatchRecord(id=record_id) for record_id in request.ids]
        return self._report(call, request.object, "delete", records, request.options)

    def _all_or_nothing(self, call: Call, operations_of: Callable[[RequestScope], list[Operation]]) -> list[Written]:
        def plan(scope: RequestScope) -> Callable[[Statements], list[Written]]:
            operations = operations_of(scope)
            make_ready(scope, operations)
            return lambda statements: all_or_nothing(Writer(scope, statements), operations)

        return self._transactions.write(call.caller, plan)

    def _report(
        self, call: Call, name: str, action: Action, records: Sequence[pb.BatchRecord], options: pb.BatchOptions
    ) -> pb.BatchReport:
        def plan(scope: RequestScope) -> Callable[[Statements], list[Written | Unwritten]]:
            accessor, operations = enter(scope, name, action, bulk=True), []
            check_count(len(records))
            for index, record in enumerate(records):
                with numbered(index):
                    operations.append(_operation(accessor, action, record))
            make_ready(scope, operations)
            return lambda statements: one_by_one(
                Writer(scope, statements),
                statements,
                operations,
                atomic=options.atomic,
                persevere=options.continue_on_error,
            )

        report = pb.BatchReport(operation=action, total=len(records))
        with_data = action != "delete" and (options.return_records or not options.HasField("return_records"))
        for index, outcome in enumerate(self._transactions.write(call.caller, plan)):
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
                    dropped_fields=dropped_fields(name, [outcome]),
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
