"""What one row of a file means for another: a lookup to it, which decides their order, or a repeated unique value."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import msgspec

from tenon_model import limits
from tenon_model.folding import fold
from tenon_model.objects.system_fields import ID, ORGANIZATION
from tenon_model.structs import replace
from tenon_records.access.request_scope import RequestScope
from tenon_records.transfer.formats.tables import too_large
from tenon_records.transfer.imports.conversion import as_text, cell_of, listed
from tenon_records.transfer.imports.matching import identity, keys_of
from tenon_records.transfer.imports.options import Plan, Source, StagedRow

Rows: TypeAlias = Callable[[], Iterable[StagedRow]]
"""Reads the file's rows from the start."""

_ROW = msgspec.json.Decoder(StagedRow)
_BUCKETS = 256
_OVERHEAD_BYTES = 250
"""What the index takes for one value or row, besides its text."""


class Ordering:
    """The passes over a file's rows that come before the first is written."""

    def __init__(self, scope: RequestScope, name: str, plan: Plan) -> None:
        definition = scope.enter(name).object.definition
        self._fields, self._plan = definition.fields, plan
        self._sources = {source.field: source for source in plan.sources}
        self._links = [
            (source, keys)
            for source in plan.sources
            if (field := self._fields[source.field]).reference == name
            if (keys := [key for key in keys_of(scope, field) if key in self._sources and source.key in ("", key)])
        ]
        unique = [
            [each for each in index.fields if each != ORGANIZATION] for index in definition.indexes if index.unique
        ]
        compared = [list(plan.options.match_fields), [ID], *unique] if plan.options.dry_run else []
        self._unique = [names for names in compared if names and self._sources.keys() >= set(names)]
        self._held_bytes = 0

    @property
    def is_needed(self) -> bool:
        return bool(self._links or self._unique)

    def arranged(self, rows: Rows) -> Iterator[StagedRow]:
        """In the file's order, except that a row which another names comes before it."""

        def ordered() -> Iterable[StagedRow]:
            return self._targets_first(rows, *index) if self._links else rows()

        index = self._index(rows) if self._links else ({}, {})
        return self._with_repeats(rows, ordered()) if self._unique else iter(ordered())

    def _index(self, rows: Rows) -> tuple[dict[tuple[str, str], list[int]], dict[int, bytes]]:
        """The rows that some lookup may name, by key field and folded value, and by number."""
        wanted = set()
        for row in rows():
            for source, _ in self._links:
                for text in self._texts(source, row):
                    if (folded := fold(text)) not in wanted:
                        wanted.add(folded)
                        self._hold(len(folded))
        holders, held = defaultdict(list), {}
        keys = {key for _, keys in self._links for key in keys}
        for row in rows() if wanted else ():
            for key in keys:
                if (folded := fold(self._key_text(key, row))) in wanted:
                    holders[key, folded].append(row.number)
                    held[row.number] = msgspec.json.encode(row)
                    self._hold(len(held[row.number]))
        return dict(holders), held

    def _targets_first(
        self, rows: Rows, holders: dict[tuple[str, str], list[int]], held: dict[int, bytes]
    ) -> Iterator[StagedRow]:
        done: set[int] = set()
        for first in rows():
            if first.number in done:
                continue
            path, seconds = {first.number: (first, self._targets(first, holders, held))}, []
            while path:
                row, targets = path[next(reversed(path))]
                for field, number in targets:
                    if number in path:
                        row.postponed = sorted({field, *(row.postponed or ())})
                    elif number not in done:
                        path[number] = (target := _ROW.decode(held[number]), self._targets(target, holders, held))
                        break
                else:
                    del path[row.number]
                    done.update([row.number] if row.number in held else ())
                    seconds += [replace(row, is_second=True)] if row.postponed else []
                    yield row
            yield from seconds

    def _targets(
        self, row: StagedRow, holders: dict[tuple[str, str], list[int]], held: dict[int, bytes]
    ) -> Iterator[tuple[str, int]]:
        """It notes them in the row, or else that a cell of it fits several."""
        needs: dict[str, list[int]] = {}
        for source, keys in self._links:
            for text in self._texts(source, row):
                alike = [(key, number) for key in keys for number in holders.get((key, fold(text)), ())[:20]]
                exact = [pair for pair in alike if self._key_text(pair[0], _ROW.decode(held[pair[1]])) == text]
                chosen = [pair for pair in exact if pair[0] == ID] or exact or [e for e in alike if e[0] != ID]
                numbers = sorted({number for _, number in chosen})
                if len(numbers) > 1 and not self._is_one_record(numbers, held):
                    label = self._fields[source.field].label
                    message = f"{label} fits both row {numbers[0]} and row {numbers[1]}. Give a unique value, or an id"
                    row.problem = row.problem or (source.field, "reference_ambiguous", message)
                elif numbers:
                    needs.setdefault(source.field, []).append(numbers[0])
        row.needs = needs or None
        return ((field, number) for field, numbers in needs.items() for number in numbers if not row.problem)

    def _is_one_record(self, numbers: list[int], held: dict[int, bytes]) -> bool:
        keys = {self._key(list(self._plan.options.match_fields), _ROW.decode(held[number])) for number in numbers}
        return len(keys) == 1 and keys != {None}

    def _with_repeats(self, rows: Rows, ordered: Iterable[StagedRow]) -> Iterator[StagedRow]:
        """A dry run keeps no row for a later one to collide with. A hash takes 8 bytes, where a set's takes 70."""
        buckets = [array("q") for _ in range(_BUCKETS)]
        for row in rows():
            for _, digest in self._digests(row):
                buckets[digest % _BUCKETS].append(digest)
        first_rows = {each: 0 for bucket in buckets for each, count in Counter(bucket).items() if count > 1}
        for row in ordered:
            for names, digest in self._digests(row) if first_rows and not row.is_second else ():
                if earlier := first_rows.get(digest):
                    row.repeats = row.repeats or (names, earlier)
                elif digest in first_rows:
                    first_rows[digest] = row.number
            yield row

    def _digests(self, row: StagedRow) -> Iterator[tuple[list[str], int]]:
        for place, names in enumerate(self._unique if not row.problem else ()):
            if key := self._key(names, row):
                yield names, hash(repr((place, key)))

    def _key(self, names: list[str], row: StagedRow) -> tuple[Any, ...] | None:
        cells = [cell_of(self._sources[name], row.cells) for name in names]
        if not cells or None in cells:
            return None
        return tuple(str(identity(self._fields[name], cell) or cell) for name, cell in zip(names, cells, strict=True))

    def _key_text(self, key: str, row: StagedRow) -> str:
        return text if isinstance(text := as_text(cell_of(self._sources[key], row.cells)), str) else ""

    def _texts(self, source: Source, row: StagedRow) -> list[str]:
        cell = cell_of(source, row.cells)
        cells = listed(cell) if cell is not None and self._fields[source.field].multiple else [cell]
        return [text for text in map(as_text, cells) if text and isinstance(text, str)]

    def _hold(self, size: int) -> None:
        self._held_bytes += size + _OVERHEAD_BYTES
        if self._held_bytes > limits.IMPORT_LINKED_BYTES:
            too_large(
                f"The rows that other rows of the file name take more than {limits.IMPORT_LINKED_BYTES >> 20} MB",
                "Import them without that lookup, and then import the file again as an update.",
            )
