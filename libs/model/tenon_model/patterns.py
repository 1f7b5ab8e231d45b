"""Users' regular expressions, in JavaScript's syntax, matched in bounded time.

RE2 runs every pattern that it can, in linear time. Look-around, back-references and counts above 1,000 need an engine
that backtracks, and so run against a time budget.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import msgspec

from tenon_model import limits, pattern_syntax
from tenon_model.caching import cached

P = ParamSpec("P")
T = TypeVar("T")


class TooMuchWorkError(Exception):
    """A check ran out of its budget, and so has no answer."""


_CALL_SECONDS = 10 * limits.BACKTRACKING_SECONDS
_LEAST_SECONDS = 0.001
_of_call: ContextVar["TimeBudget | None"] = ContextVar("backtracking", default=None)


def _seconds_for_a_check() -> float:
    shared = _of_call.get()
    return _LEAST_SECONDS if shared and shared.seconds <= 0 else limits.BACKTRACKING_SECONDS


class TimeBudget(msgspec.Struct):
    """The processor time that is left for all the backtracking of one check."""

    seconds: float = msgspec.field(default_factory=_seconds_for_a_check)


def shared_budget(call: Callable[P, T]) -> Callable[P, T]:
    """For a call on many records. Once its checks have spent it, each gets only what an ordinary match needs."""

    @wraps(call)
    def run(*arguments: P.args, **keywords: P.kwargs) -> T:
        previous = _of_call.set(TimeBudget(_CALL_SECONDS))
        try:
            return call(*arguments, **keywords)
        finally:
            _of_call.reset(previous)

    return run


class Pattern(msgspec.Struct, frozen=True):
    """A compiled regular expression."""

    _compiled: Any
    _linear: bool
    _reads_code_units: bool = False

    def is_in(self, text: str, budget: TimeBudget) -> bool:
        """Whether it matches anywhere in the text. Raises TooMuchWorkError."""
        if self._linear:
            return self._compiled.search(text) is not None
        if budget.seconds <= 0:
            raise TooMuchWorkError
        started, forfeited = time.thread_time(), 0.0
        try:
            subject = pattern_syntax.code_units(text) if self._reads_code_units else text
            # The timeout counts the whole process's time, so the match keeps the GIL: other threads must not spend it.
            return self._compiled.search(subject, timeout=budget.seconds, concurrent=False) is not None
        except (TimeoutError, MemoryError):
            forfeited = budget.seconds
            raise TooMuchWorkError from None
        finally:
            spent = max(time.thread_time() - started, forfeited)
            budget.seconds -= spent
            if shared := _of_call.get():
                shared.seconds -= spent


@cached(16, per_character=200, per_entry=64_000)
def regex(source: str) -> Pattern:
    """Raises ValueError."""
    try:
        return _compile(source)
    except ValueError as error:
        raise ValueError(f"is not a usable regular expression: {str(error)[:200]}") from None


@cached(16, per_character=200, per_entry=64_000)
def linear(source: str) -> Any:
    """A pattern in RE2's own syntax. Raises re2.error."""
    import re2

    options = re2.Options()
    options.log_errors = False
    return re2.compile(source, options)


def _compile(source: str) -> Pattern:
    import re2

    units = pattern_syntax.names_half_a_pair(source)
    if not units:
        with suppress(re2.error):
            return Pattern(linear(pattern_syntax.translated(source, pattern_syntax.RE2)), True)

    if len(source) > limits.BACKTRACKING_REGEX_LENGTH:
        raise ValueError(f"it is longer than {limits.BACKTRACKING_REGEX_LENGTH} characters, which is the limit")
    import regex as backtracking

    try:
        text = pattern_syntax.translated(source, pattern_syntax.PYTHON)
        return Pattern(backtracking.compile(text, backtracking.V0, cache_pattern=False), False, units)
    except backtracking.error as error:
        raise ValueError(error.args[0].partition(" at position")[0]) from None
