"""Evaluates the conditions of rules and fields, and says why one has no answer without showing a value."""

from collections.abc import Collection
from datetime import UTC, tzinfo
from typing import Any

import msgspec

from tenon_model.errors import quoted
from tenon_model.expressions import ExpressionError, compiled, source_of
from tenon_model.jsontext import Document


class UnevaluableError(Exception):
    """An expression has no value for this write. Its text is the cause and the remedy, fit for the writer to read."""

    def __init__(self, cause: str, *, blank: bool = False) -> None:
        super().__init__(cause)
        self.blank = blank


class Scope(msgspec.Struct, frozen=True):
    """What the expressions of one write see."""

    variables: Document
    now: int
    unreadable: Collection[str] = ()
    """The fields that the writer may not read. No message says anything of their values."""
    zone: tzinfo = UTC

    def value(self, expression: Any) -> Any:
        """Raises UnevaluableError."""
        try:
            return compiled(source_of(expression)).evaluate(self.variables, self.now, self.zone)
        except ExpressionError as error:
            raise self._explained(expression, str(error)) from None

    def is_true(self, condition: Any) -> bool:
        """Raises UnevaluableError."""
        if not isinstance(result := self.value(condition), bool):
            raise self._explained(condition, "its result is neither true nor false")
        return result

    def holds(self, condition: Any) -> bool:
        """For a field's condition. As in SQL, a test of a blank does not hold. Any other failure is raised."""
        try:
            return self.is_true(condition)
        except UnevaluableError as error:
            if error.blank:
                return False
            raise

    def _explained(self, expression: Any, cause: str) -> UnevaluableError:
        program = compiled(source_of(expression))
        path = program.blank_cause(self.variables, self.now, self.zone)
        variable, _, field = (path or "").partition(".")
        if any(program.may_read(each, name) for each in ("record", "previous") for name in self.unreadable):
            cause = "it reads a field that you may not see. Ask an administrator"
        elif path is None:
            cause += ". Change the values that it reads, or ask an administrator"
        elif variable == "record":
            cause = f"{quoted(field)} is blank. Give it a value"
        elif variable == "parent":  # whose fields the writer may not be allowed to read
            cause = "a value of the master record is blank. Its author can test for null"
        elif path == "previous":
            cause = "a new record has no `previous`. Its author can test for null"
        else:
            cause = f"{quoted(path) if path else 'a value that it reads'} is blank. Its author can test for null"
        return UnevaluableError(cause, blank=path is not None)
