"""Keeps a batch's answer within what its caller can receive, so that no commit ends in RESOURCE_EXHAUSTED."""

from collections.abc import Callable
from typing import TypeVar, cast

from tenon.records.v1 import batches_pb2 as pb
from tenon_model.objects.system_fields import ID
from tenon_records.query.parameters import malformed
from tenon_records.write.outcomes import Outcome, Unwritten, Written
from tenon_rpc.call import Call

A = TypeVar("A", pb.CreateManyResponse, pb.RunTransactionResponse, pb.BatchReport)
R = TypeVar("R", bound=Outcome)

_MESSAGE_LENGTH = 160


def within_limit(call: Call, answer: Callable[[list[R]], A]) -> Callable[[list[R]], A]:
    """Gives the whole answer if it fits, or else an abridged one. If that is too large as well, it refuses."""
    limit = call.max_answer_bytes

    def fitting(outcomes: list[R]) -> A:
        if (whole := answer(outcomes)).ByteSize() <= limit:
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
