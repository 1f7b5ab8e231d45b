"""Keeps a write's answer within what its caller can receive, so that no commit ends in RESOURCE_EXHAUSTED."""

from collections.abc import Callable
from typing import TypeVar, cast

from tenon.records.v1 import batches_pb2 as pb
from tenon.records.v1.queries_pb2 import RecordAnswer
from tenon_model import jsontext, limits
from tenon_model.admission.interpreter import yield_after
from tenon_model.objects.system_fields import ID
from tenon_records.query.parameters import malformed
from tenon_records.servicers.dropped import dropped_fields
from tenon_records.write.outcomes import Outcome, Unwritten, Written
from tenon_rpc.call import Call

A = TypeVar("A", pb.CreateManyResponse, pb.RunTransactionResponse, pb.BatchReport, RecordAnswer)
R = TypeVar("R", bound=Outcome)

_MESSAGE_LENGTH = 160
_FRAMING_BYTES = 10
"""At most, around a document in a message: two tags and two lengths."""


def within_limit(call: Call, answer: Callable[[list[R]], A]) -> Callable[[list[R]], A]:
    """For a batch."""
    limit = min(limits.ANSWER_BYTES, call.max_answer_bytes)

    def measured(outcomes: list[R]) -> tuple[A, int]:
        return (message := answer(outcomes)), message.ByteSize()

    return lambda outcomes: _fitting(outcomes, measured, limit)


def record_answer(call: Call, writes: list[Written]) -> RecordAnswer:
    """For a single write.

    Its caller is not presumed to have gRPC's default limit, since one with a higher limit that does not state it relies
    on getting the record.
    """
    limit = min(limits.ANSWER_BYTES, call.max_answer_bytes) if call.states_max_answer_bytes else limits.ANSWER_BYTES
    return _fitting(writes, _measured_record, limit)


def _measured_record(writes: list[Written]) -> tuple[RecordAnswer, int]:
    """It does not measure the whole message, which would copy it twice."""
    [(name, record, _, _)] = writes
    answer = RecordAnswer(object=name, id=record[ID], dropped_fields=dropped_fields(name, writes))
    size = answer.ByteSize() + len(text := jsontext.encode(record)) + _FRAMING_BYTES
    answer.record.text = text  # type: ignore[assignment]  # a message given whole would be copied
    return answer, size


def _fitting(outcomes: list[R], measured: Callable[[list[R]], tuple[A, int]], limit: int) -> A:
    """The whole answer if it fits, or else an abridged one. If that is too large as well, it refuses."""
    if not any(isinstance(outcome, Written) and outcome.abridged for outcome in outcomes):
        whole, size = measured(outcomes)
        yield_after(size)
        if size <= limit:
            return whole
    short, _ = measured([cast(R, _abridged(outcome)) for outcome in outcomes])
    short.abridged = True
    if short.ByteSize() > limit:
        malformed(f"Nothing was written: the answer would pass your limit of {limit} bytes. Split the batch.")
    return short


def _abridged(outcome: Outcome) -> Outcome:
    if isinstance(outcome, Written):
        return outcome._replace(record={ID: outcome.record[ID]})
    return Unwritten(outcome.code, outcome.message[:_MESSAGE_LENGTH])
