"""Reads all of a file before any row is written, so that what is unclear in it refuses the import whole."""

from collections.abc import Collection, Iterator
from typing import IO, Any

from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.numbers import decimal_of, nearest, plain
from tenon_model.objects.field_types import MASKED, Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.system_fields import ID
from tenon_model.structs import replace
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope
from tenon_records.transfer.formats import delimited, json_records
from tenon_records.transfer.formats.tables import IsKnown, Percentage, Row, Table, Unreadable, refuse
from tenon_records.transfer.formats.text import encoding_of, opened
from tenon_records.transfer.imports.columns import Columns
from tenon_records.transfer.imports.conversion import cell_of, holds_fractions
from tenon_records.transfer.imports.footers import with_footers_failed
from tenon_records.transfer.imports.mappings import Mapping
from tenon_records.transfer.imports.matching import keys_of
from tenon_records.transfer.imports.notations import Notations
from tenon_records.transfer.imports.options import IgnoredColumn, Options, Plan, Source, StagedRow

_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_UNTRIMMED_TYPES = frozenset({"textarea", "markdown", "html", "richtext", "code", "password", "secret"})
_SERIES = 10_000


def enter(scope: RequestScope, name: str, options: Options) -> ObjectAccessor:
    """The object, if the caller may import into it in this way."""
    methods = {"update": ["update"], "upsert": ["create", "update"]}.get(options.write_mode, ["create"])
    accessor = scope.enter(name, *methods, "bulk")
    if options.write_mode in ("update", "upsert"):
        accessor.access.require("read")
    if options.historical and not accessor.access.permission.modify_all_records:
        message = f"A historical import of {quoted(name)} needs `modifyAllRecords`. Leave `treatAsHistorical` out."
        raise accessor.access.denial(message)
    return accessor


def check_sources(accessor: ObjectAccessor, plan: Plan) -> None:
    """The write path spares read-only fields the test of field permissions, since it drops their values."""
    for source in plan.sources if plan.options.historical else ():
        if source.field in accessor.access.locked and accessor.field(source.field).readonly:
            message = f"You may not write {quoted(source.field)} of {quoted(accessor.name)}. Leave its column out."
            raise accessor.access.denial(message, field=source.field)


def check_key(source: Source, keys: Collection[str]) -> None:
    """`keys` are the fields by which the caller may name the lookup's records."""
    if source.key and source.key not in keys:
        problem = f"{quoted(source.field)} cannot find records by {quoted(source.key)}"
        message = f"{problem}. It can by: {', '.join(keys) or 'nothing'}."
        raise TenonError(Reason.INVALID_REQUEST, message, option="mapping")


def with_mode(options: Options, mapping: Mapping) -> Options:
    mode = options.write_mode or mapping.mode or "insert"
    keys = options.match_fields or mapping.key
    if mode != "insert" and not keys:
        refuse(f"The `writeMode` {mode} needs `matchFields`, by which a row finds its record.", option="matchFields")
    return replace(options, write_mode=mode, match_fields=() if mode == "insert" else keys)


class Staging:
    """One file on its way to becoming a plan and rows. The plan is whole once `rows` has ended."""

    def __init__(self, scope: RequestScope, name: str, file: IO[bytes], options: Options, mapping: Mapping) -> None:
        self._scope, self._accessor = scope, enter(scope, name, options)
        self._fields = self._accessor.object.fields
        self._columns = Columns(scope, name, mapping, options)
        options = replace(
            options,
            match_fields=tuple(dict.fromkeys(map(self._columns.field_named, options.match_fields))),
            timezone=options.timezone or scope.principal.timezone,
        )
        self.table = table = _read(file, options, self._columns.is_known)
        is_typed = table.format == "json" and options.format != "rows"
        self.plan = Plan(options, table.format, table.headings, [], [], table.delimiter or ",", is_typed)
        self.total, self.has_malformed = 0, False
        self._notations = Notations(options, table.format == "json")
        self._blanks = {"", *options.null_values} - ({""} if is_typed else set())
        self._targets: list[Field | None] = []
        self._trimmed: list[bool] = []
        self._watched: list[Source] = []
        self._doubled: list[Source] = []
        self._numbered: list[Source] = []
        self._filled: set[int] = set()
        self._highest: dict[tuple[str, str], tuple[int, str]] = {}
        self._extend()
        if table.format != "json":
            self._check_columns()

    @property
    def ignored(self) -> list[IgnoredColumn]:
        """Less those that have neither a heading nor a value."""
        headings = self.table.headings
        listed = {at: IgnoredColumn(f"#{at + 1}", "no_field") for at in self._filled if at >= len(headings)}
        listed |= {at: each for at, each in self._columns.ignored.items() if headings[at] or at in self._filled}
        return [listed[place] for place in sorted(listed)]

    def rows(self) -> Iterator[StagedRow]:
        rows = map(self._staged, self.table.rows)
        for staged in rows if self.table.format == "json" else with_footers_failed(rows, self._targets):
            self.total += 1
            if not staged.problem:
                self._survey(staged)
            yield staged
        if self.table.format == "json" and self.table.headings:
            self._check_columns()
        if not self.total and self.plan.options.format != "rows":  # a program may have nothing to send
            refuse("The file has no rows of data.")
        self._notations.settle()
        for (name, _), (_, value) in self._highest.items():
            self.plan.highest_numbers.setdefault(name, []).append(value)

    def _extend(self) -> None:
        self._columns.extend(self.table.headings)
        plan, layout = self.plan, self._accessor.object.rows.layout
        plan.sources = self._columns.sources
        by_place = {place: self._fields[each.field] for each in plan.sources for place in each.columns}
        self._targets = [by_place.get(place) for place in range(len(self.table.headings))]
        trims = not plan.is_typed if plan.options.trim_whitespace is None else plan.options.trim_whitespace
        self._trimmed = [trims and not (each and each.type in _UNTRIMMED_TYPES) for each in self._targets]
        plan.secret_columns = [
            place for each in plan.sources if self._fields[each.field].kind in MASKED for place in each.columns
        ]
        for source in plan.sources:
            source.field_id = 0 if source.field == ID else layout.columns[source.field].field_id
        self._watched = [each for each in plan.sources if self._notations.watches(each, self._fields[each.field])]
        self._doubled = [each for each in plan.sources if len(each.columns) > 1 and each.transform != "join"]
        self._numbered = [
            each for each in plan.sources if plan.options.historical and self._fields[each.field].autonumber
        ]

    def _check_columns(self) -> None:
        plan, accessor = self.plan, self._accessor
        if not self.table.headings:
            refuse("The file has no rows of data.")
        if not any(source.columns for source in plan.sources):
            listed = ", ".join(map(quoted, self.table.headings[:10]))
            refuse(
                f"No heading names a field of {quoted(accessor.name)} that can be written: {listed}. Use the fields' "
                "names or labels, or give a `mapping`.",
                option="mapping",
            )
        self._columns.require_mapped()
        check_sources(accessor, plan)
        for name in plan.options.match_fields:
            if (field := accessor.readable_field(name)).structured or field.kind in MASKED or not field.stored:
                refuse(f"Records cannot be found by {quoted(name)}. Give other `matchFields`.", option="matchFields")
            if not any(source.field == name and (source.columns or source.value) for source in plan.sources):
                refuse(f"No column holds {quoted(name)}, which is in `matchFields`.", option="matchFields")
        for source in plan.sources:
            check_key(source, keys_of(self._scope, self._fields[source.field]))

    def _staged(self, row: Row) -> StagedRow:
        if len(self.table.headings) > len(self._targets):
            self._extend()
        staged, blanks = StagedRow(row.number, []), self._blanks
        if row.problem:
            staged.problem, self.has_malformed = ("", "malformed_row", row.problem), True
        for place, (cell, trims) in enumerate(zip(row.cells, self._trimmed, strict=False)):
            if type(cell) is str:
                text = cell.strip()
                cell = None if text in blanks else text if trims else cell
            elif cell is not None:
                cell = self._special(staged, self._targets[place], cell)
            staged.cells.append(cell)
            if cell is not None and self._targets[place] is None:
                self._filled.add(place)
        if row.problem:
            staged.cells += row.cells[len(self._targets) :]
        elif self.table.format == "xlsx":
            self._filled.update(at for at in range(len(self._targets), len(row.cells)) if row.cells[at] is not None)
        return staged

    def _special(self, staged: StagedRow, field: Field | None, cell: Any) -> Any:
        if isinstance(cell, Unreadable):
            if field and not staged.problem:
                staged.problem = (field.name, "invalid_cell", f"{field.label} {cell}")
            return "#VALUE!"
        if isinstance(cell, Percentage):
            shown = nearest(decimal_of(float(cell)).scaleb(2))
            if field and field.kind is Kind.NUMBER:
                return float(cell) if holds_fractions(field) else shown
            return f"{plain(shown)}%"
        return str(cell) if isinstance(cell, str) else cell

    def _survey(self, row: StagedRow) -> None:
        for source in self._watched:
            self._notations.see(source, row.number, cell_of(source, row.cells))
        for source in self._doubled:
            places = [place for place in source.columns if place < len(row.cells) and row.cells[place] is not None]
            if other := next((place for place in places if row.cells[place] != row.cells[places[0]]), None):
                refuse(
                    f"Columns {places[0] + 1} and {other + 1} both hold {quoted(source.field)}, and differ in row "
                    f'{row.number}. Rename one, or drop it with a `mapping` such as {{"#{other + 1}": null}}.',
                    option="mapping",
                )
        for source in self._numbered:
            autonumber, value = self._fields[source.field].autonumber, str(cell_of(source, row.cells))
            if autonumber and len(value) <= limits.ID_BYTES and (parts := autonumber.read(value)):
                series = source.field, parts[0]
                if series in self._highest or len(self._highest) < _SERIES:
                    self._highest[series] = max(self._highest.get(series, (0, "")), (parts[1], value))


def _read(file: IO[bytes], options: Options, is_known: IsKnown) -> Table:
    file.seek(0)
    signature = file.read(len(_ZIP))
    if signature == _OLD_OFFICE:
        refuse("The file is an xls workbook, or one with a password. Save it as xlsx without one, or as CSV.")
    if options.format == "xlsx" or (signature == _ZIP and not options.format):
        from tenon_records.transfer.formats import workbook

        return workbook.read(file, options.sheet, options.header_row, is_known)
    encoding = options.encoding or encoding_of(file)
    with opened(file, encoding) as text:
        start = "".join(text.read(1024).split())
    if options.format in ("json", "rows") or (not options.format and start.startswith(("{", "[{", "[]"))):
        return json_records.read(file, encoding, options.sheet, is_known)
    return delimited.read(file, encoding, options.delimiter, options.header_row, is_known)
