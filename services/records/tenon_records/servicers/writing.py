"""The one function through which every RPC that writes records runs."""

from collections.abc import Callable, Sequence
from typing import TypeVar, cast

from google.protobuf.message import Message

from tenon_records.access.request_scope import RequestScope
from tenon_records.servicers.repeats import once
from tenon_records.write.batches import single
from tenon_records.write.early import prepare_create
from tenon_records.write.operations import Operation, make_ready
from tenon_records.write.outcomes import Outcome
from tenon_records.write.unit import UnitOfWork, UnitRunner
from tenon_rpc.call import Call
from tenon_store.request_log import RequestLog

M = TypeVar("M", bound=Message)
R = TypeVar("R", bound=Outcome)


class WriteCalls:
    """The runner of the calls that write records, each as one unit of work."""

    def __init__(self, units: UnitRunner, requests: RequestLog) -> None:
        self._units, self._requests = units, requests

    def run(
        self,
        call: Call,
        operations_of: Callable[[RequestScope], list[Operation]],
        apply: Callable[[UnitOfWork, Sequence[Operation]], list[R]],
        answer: Callable[[list[R]], M],
    ) -> M:
        """The answer is made before the commit, so that one which cannot be given leaves nothing written."""

        def plan(scope: RequestScope) -> Callable[[UnitOfWork], M]:
            operations = operations_of(scope)
            make_ready(scope, operations)
            if apply is single and operations[0].action == "create" and self._units.has_one_writer:
                prepare_create(scope, operations[0])
            if request_id := call.request_id:
                return lambda unit: answer(cast(list[R], once(self._requests, request_id, unit, operations, apply)))
            return lambda unit: answer(apply(unit, operations))

        return self._units.run(call.caller, plan, optimistic=apply is single)
