"""The state of one evaluation, and how it fails."""

from contextvars import ContextVar
from datetime import UTC, datetime, tzinfo
from typing import Any, Final

import msgspec

from tenon_model.patterns import TimeBudget

BLANK: Final = "a value is blank"
WRONG_TYPE: Final = "a value is of the wrong type"
TOO_MUCH_WORK: Final = "it takes too much work"

_WORK: Final = 1_000_000
"""Values that one evaluation may build or read in loops. Sixteen characters count as one."""


class ExpressionError(Exception):
    """An expression does not compile, or has no value for these variables. It never quotes a variable's value."""


class Evaluation(msgspec.Struct):
    """What the functions of one evaluation share."""

    now: datetime
    zone: tzinfo = UTC
    work_left: int = _WORK
    backtracking: TimeBudget = msgspec.field(default_factory=TimeBudget)


running: ContextVar[Evaluation] = ContextVar("evaluation")


def spend(work: int) -> None:
    evaluation = running.get()
    evaluation.work_left -= work
    if evaluation.work_left < 0:
        raise ExpressionError(TOO_MUCH_WORK)


def charged(value: Any) -> Any:
    """Counts a value against the evaluation's budget, so that no expression grows or loops without bound."""
    spend(1 + (len(value) // 16 if isinstance(value, str | bytes | bytearray) else 0))
    if isinstance(value, list | dict):
        for inner in value.items() if isinstance(value, dict) else value:
            charged(list(inner) if isinstance(inner, tuple) else inner)
    return value


def unusable(*values: Any) -> ExpressionError:
    return ExpressionError(BLANK if any(value is None for value in values) else WRONG_TYPE)
