"""Answers a selection from a dataset, with queries for groups."""

from collections.abc import Callable
from typing import Any

import msgspec

from tenon.records.v1 import analytics_pb2 as pb
from tenon_model import limits
from tenon_model.admission.memory import AnswerBudget
from tenon_model.errors import quoted
from tenon_model.folding import fold
from tenon_model.items.datasets import COMPARED, Dataset, Dimension
from tenon_model.jsontext import Document
from tenon_model.objects.field_types import Kind
from tenon_model.structs import replace
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.statements import Statements
from tenon_records.analytics.members import Axis, derive, field_at, measure_column
from tenon_records.analytics.periods import DateRange
from tenon_records.query import parameters, plans
from tenon_records.query.labels import RecordNames, option_labels
from tenon_records.query.parameters import Projection, RecordQuery, Search, json_part, malformed
from tenon_rpc.messages import to_json

Rows = list[Document]
_Run = Callable[[Statements, AnswerBudget], Rows]
_Labels = dict[str, dict[Any, str]]
"""By dimension, and then by stored value."""

_COMPARISONS = ("previousPeriod", "previousYear")
_ZERO_IF_EMPTY = ("count", "count_distinct", "sum")


class DatasetQuery:
    """The plan for one selection. Calling it runs all its queries in one transaction."""

    def __init__(
        self, scope: RequestScope, dataset: Dataset, selection: pb.DatasetSelection, *, labelled: bool
    ) -> None:
        self._scope, self._dataset, self._selection = scope, dataset, selection
        self._accessor = scope.enter(dataset.object, "list")
        self._zone = parameters.zone(selection.timezone) or scope.tokens.zone
        self._check_includes()
        self._names = list(dict.fromkeys(selection.measures))
        if not self._names:
            malformed("Select at least one of the dataset's measures, in `measures`.")
        self._measures = dataset.needed_for(self._names)
        self._ranges = self._date_ranges()
        self._compared = self._compared_dimension()
        self._suffixes = ("", COMPARED) if self._compared else ("",)
        self._values = [name + suffix for suffix in self._suffixes for name in self._names]
        self._axes = self._selected_axes()
        self._order = self._sort_keys()
        stored = {measure.name for measure in self._measures if measure.aggregate}
        self._is_cut_early = bool(self._order) and not self._compared and stored >= {name for name, _ in self._order}
        """Whether the database sorts and cuts the rows, so that the top few of any number of groups can be had."""
        if min(selection.limit, selection.offset) < 0:
            malformed("`limit` and `offset` must not be negative.")
        self._rows = self._plan(self._axes, is_cut=self._is_cut_early)
        self._totals = [(axes, self._plan(axes)) for axes in self._groupings()]
        self._targets = {axis.name: RecordNames.behind(scope, axis.field) for axis in self._axes} if labelled else {}
        self._columns = self._described()

    def __call__(self, statements: Statements) -> pb.DatasetResult:
        budget, selection = AnswerBudget("Select fewer dimensions, or narrow the filter."), self._selection
        rows = self._rows(statements, budget)
        totals = [(axes, run(statements, budget)) for axes, run in self._totals]
        labels = self._labels(statements, [row for some in (rows, *(some for _, some in totals)) for row in some])
        if not self._is_cut_early:
            rows = _sorted(rows, self._axes, self._order, labels)[selection.offset :]
            rows = rows[: selection.limit] if selection.HasField("limit") else rows
        totals = [(axes, _sorted(some, axes, [], labels)) for axes, some in totals]

        def shown(axes: list[Axis], some: Rows) -> Any:
            served = [
                {axis.name: labels[axis.name].get(row[axis.name], row[axis.name]) for axis in axes}
                | {name: row[name] for name in self._values}
                for row in some
            ]
            budget.spend(sum(len(labels[axis.name].get(row[axis.name], "")) for row in some for axis in axes))
            return to_json(served)

        result = pb.DatasetResult(rows=shown(self._axes, rows), fields=self._columns, object=self._dataset.object)
        for axes, some in totals:
            result.totals.add(dimensions=[axis.name for axis in axes], rows=shown(axes, some))
        self._add_drill_downs(result, rows, [some for _, some in totals])
        return result

    def _add_drill_downs(self, result: pb.DatasetResult, rows: Rows, totals: list[Rows]) -> None:
        result.dimension_fields.update({axis.name: axis.dimension.field for axis in self._axes if not axis.granularity})

        def stored(some: Rows) -> Rows:
            return [{name: value for name, value in row.items() if name in result.dimension_fields} for row in some]

        if result.dimension_fields:
            result.drill_raw_rows.CopyFrom(to_json(stored(rows)))
            if totals:
                result.drill_raw_totals.CopyFrom(to_json([stored(some) for some in totals]))
        if dated := [axis for axis in self._axes if axis.granularity]:
            ranges = [
                {axis.name: found for axis in dated if (found := axis.range_of(row[axis.name], self._zone))}
                for row in rows
            ]
            result.drill_ranges.CopyFrom(to_json(ranges))

    def _check_includes(self) -> None:
        """Paths need no join to be declared, so `include` only has to name lookups."""
        for path in self._dataset.include:
            subject = self._scope.schema.object(self._dataset.object)
            for link in path.split(".", limits.LOOKUP_DEPTH - 1):
                if not ((field := subject.fields.get(link) if subject else None) and field.reference):
                    malformed(f"The dataset includes {quoted(path)}, which is no path of lookups.")
                subject = self._scope.schema.object(field.reference)

    def _dimension(self, name: str, *, or_field: bool = False) -> Dimension:
        if found := next((each for each in self._dataset.dimensions if each.name == name), None):
            return found
        if not (or_field and name in self._accessor.object.fields):
            malformed(f"{quoted(self._dataset.name)} has no dimension {quoted(name)}.")
        return Dimension(name=name, field=name)

    def _date_ranges(self) -> dict[str, DateRange]:
        entries = parameters.few(list(self._selection.time_dimensions), "time dimensions")
        if len({entry.dimension for entry in entries}) < len(entries):
            malformed("`timeDimensions` names a dimension twice.")
        for entry in entries:
            field = field_at(self._scope, self._accessor, self._dimension(entry.dimension, or_field=True).field)
            if field.kind not in (Kind.DATE, Kind.DATETIME, Kind.FORMULA, Kind.SUMMARY):
                malformed(f"{quoted(entry.dimension)} is no date, so it cannot be in `timeDimensions`.")
        tokens = replace(self._scope.tokens, zone=self._zone)
        given = {entry.dimension: json_part(entry.date_range.text, "dateRange") for entry in entries}
        return {name: DateRange.of(value, tokens) for name, value in given.items() if value is not None}

    def _compared_dimension(self) -> str | None:
        if not self._selection.HasField("compare_to"):
            return None
        comparison = self._selection.compare_to
        if comparison.kind not in _COMPARISONS:
            malformed(f"`compareTo.kind` is one of: {', '.join(_COMPARISONS)}.")
        if len(candidates := [name for name in self._ranges if comparison.dimension in ("", name)]) != 1:
            malformed(
                "`compareTo` needs one entry of `timeDimensions` with a `dateRange`. "
                "If there are several, name one in `compareTo.dimension`."
            )
        return candidates[0]

    def _selected_axes(self) -> list[Axis]:
        selection, axes = self._selection, []
        stated = {each.dimension: _word(each.granularity) for each in selection.time_dimensions if each.granularity}
        for name in parameters.few(list(dict.fromkeys([*selection.dimensions, *stated])), "dimensions"):
            dimension = self._dimension(name, or_field=name in stated)
            field = field_at(self._scope, self._accessor, dimension.field)
            axes.append(Axis.of(dimension, field, stated.get(name), _word(selection.date_granularity)))
        return axes

    def _sort_keys(self) -> list[tuple[str, bool]]:
        order = parameters.order(json_part(self._selection.order.text, "order"))
        known = [*(axis.name for axis in self._axes), *self._values]
        for name, _ in order:
            if name not in known:
                malformed(f"`order` names {quoted(name)}, which is not selected. Use: {', '.join(known)}.")
        return order

    def _groupings(self) -> list[list[Axis]]:
        groupings = json_part(self._selection.totals.groupings.text, "totals.groupings") or []
        if not isinstance(groupings, list) or len(groupings) > limits.DATASET_TOTALS:
            malformed(f"`totals.groupings` must be a list of at most {limits.DATASET_TOTALS}, which is the limit.")
        by_name, named = {axis.name: axis for axis in self._axes}, []
        for grouping in groupings:
            if not by_name.keys() >= set(names := parameters.names(grouping, "Each of `totals.groupings`")):
                malformed(f"The grouping {quoted(grouping)} has a dimension that is not selected.")
            named.append([by_name[name] for name in names])
        return named

    def _described(self) -> list[pb.DatasetColumn]:
        columns, by_name = [axis.column for axis in self._axes], {each.name: each for each in self._measures}
        for suffix in self._suffixes:
            for measure in map(by_name.__getitem__, self._names):
                path = None if measure.field == "*" else measure.field
                columns.append(measure_column(measure, field_at(self._scope, self._accessor, path) if path else None))
                columns[-1].name += suffix
        return columns

    def _plan(self, axes: list[Axis], *, is_cut: bool = False) -> _Run:
        current, compared, kind = (
            self._groups(axes, self._ranges, is_cut),
            self._compared,
            self._selection.compare_to.kind,
        )
        earlier = compared and self._groups(
            axes, self._ranges | {compared: self._ranges[compared].earlier(kind)}, False
        )
        moved = compared and self._dimension(compared, or_field=True).field

        def run(statements: Statements, budget: AnswerBudget) -> Rows:
            rows = {tuple(row[axis.name] for axis in axes): row for row in current(statements, budget)}
            for row in earlier(statements, budget) if earlier else ():
                key = {axis.name: row.pop(axis.name) for axis in axes}
                for axis in axes:
                    if compared and axis.granularity and axis.dimension.field == moved:
                        key[axis.name] = self._ranges[compared].counterpart(key[axis.name], axis.granularity, kind)
                rows.setdefault(tuple(key.values()), key).update({name + COMPARED: row[name] for name in row})
            for row in rows.values():
                self._complete(row)
            return list(rows.values())

        return run

    def _complete(self, row: Document) -> None:
        for suffix in self._suffixes:
            for measure in self._measures:
                if derived := measure.derived:
                    row[measure.name + suffix] = derive(derived, [row[name + suffix] for name in derived.of])
                else:
                    row.setdefault(measure.name + suffix, 0 if measure.aggregate in _ZERO_IF_EMPTY else None)

    def _groups(self, axes: list[Axis], ranges: dict[str, DateRange], is_cut: bool) -> _Run:
        selection = self._selection
        where = [self._dataset.filter, json_part(selection.runtime_filter.text, "runtimeFilter")]
        for name, days in ranges.items():
            where.append({self._dimension(name, or_field=True).field: {"$between": [days.first, days.last]}})
        is_limited = is_cut and selection.HasField("limit") and selection.limit <= limits.DATASET_ROWS
        aggregations = [
            {"function": each.aggregate, "field": each.field, "alias": each.name, "filter": each.filter}
            for each in self._measures
            if each.aggregate
        ]
        query = RecordQuery(
            [one for one in where if one is not None],
            Search([], []),
            Projection(),
            self._order if is_cut else [],
            selection.limit if is_limited else limits.DATASET_ROWS,
            selection.offset if is_cut else 0,
            count=False,
            group_by=[axis.grouping for axis in axes],
            aggregations=parameters.few(aggregations, "measures"),
            zone=self._zone,
        )
        groups = plans.plan_query(self._scope, self._accessor, query)

        def run(statements: Statements, budget: AnswerBudget) -> Rows:
            page = groups(statements)
            if page.has_more and not is_limited:
                malformed(
                    f"The selection has more than {limits.DATASET_ROWS:,} groups, which is the limit. Narrow it, or "
                    "ask for the first few with a `limit` and an `order` by an aggregate."
                )
            budget.spend(sum(map(len, page.records)))
            return [msgspec.json.decode(row) for row in page.records]

        return run

    def _labels(self, statements: Statements, rows: Rows) -> _Labels:
        labels: _Labels = {}
        for axis in self._axes:
            if target := self._targets.get(axis.name):
                labels[axis.name] = target.of(statements, {row[axis.name] for row in rows if row.get(axis.name)})
            else:
                labels[axis.name] = option_labels(axis.field) if axis.name in self._targets else {}
        return labels


def _word(granularity: pb.Granularity.ValueType) -> str | None:
    return pb.Granularity.Name(granularity).removeprefix("GRANULARITY_").lower() if granularity else None


def _sorted(rows: Rows, axes: list[Axis], order: list[tuple[str, bool]], labels: _Labels) -> Rows:
    """As a query sorts, but a lookup by its name. The dimensions break ties."""
    ranks = {axis.name: {value: rank for rank, value in enumerate(axis.field.options)} for axis in axes}
    for name, descends in reversed([*order, *((axis.name, False) for axis in axes)]):

        def key(row: Document, name: str = name) -> tuple[int, Any]:
            if (value := row[name]) is None:
                return 0, 0
            if value in ranks.get(name, ()):
                return 1, ranks[name][value]
            return (3, fold(labels.get(name, {}).get(value, value))) if isinstance(value, str) else (2, value)

        rows = sorted(rows, key=key, reverse=descends)
    return rows
