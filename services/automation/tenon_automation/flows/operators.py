"""JavaScript's operators, for the expressions in templates."""

import math
import operator
import re
from collections.abc import Callable
from typing import Any, Final

from tenon_automation.flows.values import as_text, too_large
from tenon_model import limits

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def number(value: Any) -> float:
    if isinstance(value, str):
        return float(text) if _NUMBER.fullmatch(text := value.strip() or "0") else math.nan
    try:
        return math.nan if isinstance(value, list | dict) else float(value or 0)
    except OverflowError:
        return math.inf


def is_true(value: Any) -> bool:
    return isinstance(value, list | dict) or (bool(value) and value == value)  # NaN differs from itself


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "null" if value is None else as_text(value)


def _add(left: Any, right: Any) -> Any:
    if not (isinstance(left, str | list | dict) or isinstance(right, str | list | dict)):
        return number(left) + number(right)
    if len(text := _text(left) + _text(right)) > limits.RUN_BYTES:
        raise too_large()
    return text


def _numeric(function: Callable[..., float]) -> Callable[..., float]:
    def apply(*operands: Any) -> float:
        try:
            return function(*map(number, operands))
        except (ArithmeticError, ValueError):
            return math.nan

    return apply


def _ordered(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    return lambda left, right: (
        compare(left, right) if type(left) is type(right) is str else compare(number(left), number(right))
    )


def _identical(left: Any, right: Any) -> bool:
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def _equal(left: Any, right: Any) -> bool:
    if left is None or right is None or type(left) is type(right):
        return bool(left == right)
    return number(left) == number(right)


BINARY: Final[dict[str, tuple[int, Callable[[Any, Any], Any]]]] = {
    "??": (1, lambda left, right: right if left is None else left),
    "||": (1, lambda left, right: left if is_true(left) else right),
    "&&": (2, lambda left, right: right if is_true(left) else left),
    "==": (3, _equal),
    "!=": (3, lambda left, right: not _equal(left, right)),
    "===": (3, _identical),
    "!==": (3, lambda left, right: not _identical(left, right)),
    "<": (4, _ordered(operator.lt)),
    "<=": (4, _ordered(operator.le)),
    ">": (4, _ordered(operator.gt)),
    ">=": (4, _ordered(operator.ge)),
    "+": (5, _add),
    "-": (5, _numeric(operator.sub)),
    "*": (6, _numeric(operator.mul)),
    "/": (6, _numeric(operator.truediv)),
    "%": (6, _numeric(math.fmod)),
    "**": (7, _numeric(math.pow)),
}
"""Each with its precedence."""

UNARY: Final[dict[str, Callable[[Any], Any]]] = {
    "!": lambda value: not is_true(value),
    "-": _numeric(operator.neg),
    "+": number,
}

FUNCTIONS: Final[dict[str, tuple[int, Callable[..., Any]]]] = {
    "abs": (1, _numeric(abs)),
    "round": (1, _numeric(lambda value: math.floor(value + 0.5))),
    "floor": (1, _numeric(math.floor)),
    "ceil": (1, _numeric(math.ceil)),
    "min": (2, lambda left, right: left if number(left) <= number(right) else right),
    "max": (2, lambda left, right: left if number(left) >= number(right) else right),
}
"""Each with its number of arguments."""
