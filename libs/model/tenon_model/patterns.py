"""Users' regular expressions, in JavaScript's syntax, matched in bounded time.

RE2 runs every pattern that it can, in linear time. Look-around, back-references and counts above 1,000 need an engine
that backtracks, and so run against a time budget.
"""

import time
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from tenon_model import limits, pattern_syntax


class TooMuchWorkError(Exception):
    """A check ran out of its budget, and so has no answer."""


@dataclass(slots=True)
class Budget:
    """The processor time that is left for all the backtracking of one check."""

    seconds: float = limits.BACKTRACKING_SECONDS


@dataclass(frozen=True, slots=True)
class Pattern:
    """A compiled regular expression."""

    _compiled: Any
    _linear: bool
    _reads_code_units: bool = False

    def is_in(self, text: str, budget: Budget) -> bool:
        """Whether it matches anywhere in the text. Raises TooMuchWorkError."""
        if self._linear:
            return self._compiled.search(text) is not None
        if budget.seconds <= 0:
            raise TooMuchWorkError
        started = time.thread_time()
        try:
            subject = pattern_syntax.code_units(text) if self._reads_code_units else text
            # The timeout counts the whole process's time, so the match keeps the GIL: other threads must not spend it.
            return self._compiled.search(subject, timeout=budget.seconds, concurrent=False) is not None
        except (TimeoutError, MemoryError):
            budget.seconds = 0
            raise TooMuchWorkError from None
        finally:
            budget.seconds -= time.thread_time() - started


@lru_cache(maxsize=256)
def regex(source: str) -> Pattern:
    """Raises ValueError."""
    try:
        return _compile(source)
    except ValueError as error:
        raise ValueError(f"is not a usable regular expression: {str(error)[:200]}") from None


@lru_cache(maxsize=256)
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
