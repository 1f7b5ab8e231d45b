"""The ways in which a script fails."""

from enum import StrEnum


class ScriptError(Exception):
    """A script's own failure. `line` counts from 1 in its source, where it is known."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.message, self.line = message, line


class ScriptSyntaxError(ScriptError):
    """A source that does not compile. None of it has run."""


class ScriptThrew(ScriptError):  # noqa: N818
    """A value that a script threw and did not catch.

    `name` is an error's class, such as `TypeError`, and empty for any other value. `properties` is a JSON object of
    the value's own properties, such as a `code` that the script gave it.
    """

    def __init__(self, message: str, line: int | None, name: str, properties: str) -> None:
        super().__init__(message, line)
        self.name, self.properties = name, properties


class Limit(StrEnum):
    """What a run can use up."""

    CPU = "cpu"
    WALL_TIME = "wall_time"
    MEMORY = "memory"
    RECURSION = "recursion"
    MESSAGE_SIZE = "message_size"
    CALLS = "calls"


class LimitExceeded(ScriptError):  # noqa: N818
    """A run that was stopped at one of its limits."""

    def __init__(self, limit: Limit, message: str) -> None:
        super().__init__(message)
        self.limit = limit
