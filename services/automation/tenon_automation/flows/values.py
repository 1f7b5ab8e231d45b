"""The values of variables: JSON, of bounded size."""

import math
from datetime import datetime
from typing import Any, Final

from tenon_automation.flows.failures import FlowError
from tenon_model import clock, jsontext, limits

UNBOUND: Final[Any] = object()
"""What a name or a path without a value resolves to."""


def too_large() -> FlowError:
    return FlowError(
        f"The run's variables pass {limits.RUN_BYTES // 2**20} MB or {limits.NESTING} levels, which is the limit. "
        "Read fewer records or fields at a time."
    )


def size_of(value: Any) -> int:
    """About its bytes as JSON. It stops at the limit, since parts that are shared count each time that they occur."""
    size, level = 0, [value]
    for _ in range(limits.NESTING):
        below: list[Any] = []
        for each in level:
            kind = type(each)
            if kind is str:
                size += len(each) + 3
            elif kind is dict:
                size += 2 + 4 * len(each) + sum(map(len, each))
                below += each.values()
            elif kind is list:
                size += 2 + len(each)
                below += each
            else:
                size += 4
            if size > limits.RUN_BYTES:
                raise too_large()
        if not (level := below):
            return size
    raise too_large()


def as_text(value: Any) -> str:
    if value is None or value is UNBOUND:
        return ""
    return value if isinstance(value, str) else jsontext.dump(value)


def as_json(value: Any) -> Any:
    """Of a computed value."""
    if isinstance(value, float):
        if not math.isfinite(value):
            raise FlowError("The result is not a finite number. Check for a division by zero, or text that is none.")
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, list):
        return [as_json(each) for each in value]
    if isinstance(value, dict):
        return {as_text(key): as_json(each) for key, each in value.items()}
    if isinstance(value, datetime):
        return clock.instant_text(value)
    if value is None or isinstance(value, str | int):
        return value
    raise FlowError("The result is no JSON value. Convert it with string().")
