"""Keeps a write's answer within what its caller can receive, so that no commit ends in RESOURCE_EXHAUSTED."""

from collections.abc import Callable
from typing import TypeVar, cast

from tenon.records.v1 import batches_pb2 as pb
from tenon.records.v1.queries_pb2 import RecordAnswer
from tenon_model import limits
from tenon_model.admission.interpreter import yield_after
from tenon_model.objects.system_fields import ID
from tenon_records.query.parameters import malformed
from tenon_records.write.outcomes import Outcome, Unwritten, Written
from tenon_rpc.call import Call

A = TypeVar("A", pb.CreateManyResponse, pb.RunTransactionResponse, pb.BatchReport, RecordAnswer)
R = TypeVar("R", bound=Outcome)

_MESSAGE_LENGTH = 160


def within_limit(call: Call, answer: Callable[[list[R]], A], *, is_single: bool = False) -> Callable[[list[R]], A]:
    """Gives the whole answer if it fits, or else an abridged one. If that is too large as well, it refuses.

    The caller of a single write is not presumed to have gRPC's default limit, since one with a higher limit that does
    not state it relies on getting the record.
    """
    limit = limits.ANSWER_BYTES
    if call.states_max_answer_bytes or not is_single:
        limit = min(limit, call.max_answer_bytes)

    def fitting(outcomes: list[R]) -> A:
        is_whole = not any(isinstance(outcome, Written) and outcome.abridged for outcome in outcomes)
        if is_whole:
            yield_after(size := (whole := answer(outcomes)).ByteSize())
            if size <= limit:
                return whole
        short = answer([cast(R, _abridged(outcome)) for outcome in outcomes])
        short.abridged = True
        if short.ByteSize() > limit:
            malformed(f"Nothing was written: the answer would pass your limit of {limit} bytes. Split the batch.")
        return short

    return fitting


def _abridged(outcome: Outcome) -> Outcome:
    if isinstance(outcome, Written):
        return outcome._replace(record={ID: outcome.record[ID]})
    return Unwritten(outcome.code, outcome.message[:_MESSAGE_LENGTH])
