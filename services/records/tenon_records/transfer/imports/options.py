"""What an import is asked to do, and the plan that reading its file makes of that."""

from typing import Any, Literal

import msgspec


class Options(msgspec.Struct, frozen=True):
    """The options of one import. Each that is empty is left to the file or to the stored mapping."""

    format: str = ""
    sheet: str = ""
    encoding: str = ""
    delimiter: str = ""
    header_row: int = 0
    decimal_separator: str = ""
    date_order: str = ""
    timezone: str = ""
    mapping: Any = None
    mapping_name: str = ""
    write_mode: str = ""
    match_fields: tuple[str, ...] = ()
    skip_blank_match_key: bool = False
    null_values: tuple[str, ...] = ()
    trim_whitespace: bool | None = None
    dry_run: bool = False
    run_automations: bool = True
    historical: bool = False


class Source(msgspec.Struct):
    """Where one field's values come from, and how they are written."""

    field: str
    columns: list[int]
    """Several hold the same, unless they are joined."""
    transform: Literal["none", "constant", "map", "split", "join", "uppercase", "lowercase"] = "none"
    value: Any = None
    """The constant, the map, or the place of the part that a split gives."""
    separator: str = " "
    default: Any = None
    required: bool = False
    key: str = ""
    """Of a lookup: the one field of its target that the cells hold, if the heading says."""
    notation: str = ""
    """The decimal mark, or the order of day and month."""
    field_id: int = 0
    """By which a job follows a rename."""


class IgnoredColumn(msgspec.Struct, frozen=True):
    """A column whose cells are not imported."""

    column: str
    reason: Literal["no_field", "read_only"]


class Plan(msgspec.Struct):
    """All that writing a file's rows needs, apart from the rows."""

    options: Options
    """With the write mode, the match fields and the time zone settled."""
    format: str
    headings: list[str]
    sources: list[Source]
    secret_columns: list[int]
    report_delimiter: str
    is_typed: bool
    """Whether cells are JSON values as the API has them, so that text is never JSON to be parsed."""
    entries: int = 0
    """The staged rows. One in a cycle of lookups counts twice."""
    highest_numbers: dict[str, list[str]] = {}
    """Of a historical import: by autonumber field, the highest value of each series."""


class StagedRow(msgspec.Struct, array_like=True, omit_defaults=True):
    """A row that has been read, with what the rest of the file means for it."""

    number: int
    cells: list[Any]
    problem: tuple[str, str, str] | None = None
    """The field, code and message of a failure that is known already."""
    needs: dict[str, list[int]] | None = None
    """By lookup, the rows of the file that it names. They are written before it."""
    postponed: list[str] | None = None
    """Its lookups that close a cycle. It is written without them, and comes again to get them."""
    is_second: bool = False
    repeats: tuple[list[str], int] | None = None
    """For a dry run: unique fields in which it equals an earlier row, and that row."""


class Outcome(msgspec.Struct, array_like=True, omit_defaults=True):
    """What became of one row."""

    row: int
    action: Literal["created", "updated", "skipped", "failed"]
    id: str = ""
    field: str = ""
    code: str = ""
    error: str = ""
    version: str = ""
    """The record's `updated_at` after the write. With `previous`, it is what undoing takes."""
    previous: dict[str, Any] | None = None
