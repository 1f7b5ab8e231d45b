"""A dataset: the dimensions and measures by which an object's records are reported."""

from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal

from pydantic import Field

from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.shapes import UNKNOWN_KEY, ClosedShape, read

COMPARED = "__compare"
"""Ends the name of a measure's value in an earlier period."""

_MEMBERS = 1_000
_Name = Annotated[str, Field(min_length=1, max_length=200)]


class _Named(ClosedShape):
    name: _Name
    label: str | dict[str, str] | None = None

    @property
    def title(self) -> str:
        if isinstance(self.label, dict):
            return self.label.get("en") or next(iter(self.label.values()), self.name)
        return self.label or self.name


class Dimension(_Named):
    """A field, or a path to one, by which records are grouped."""

    field: _Name
    type: Literal["string", "number", "date", "boolean", "lookup"] | None = None
    date_granularity: Literal["day", "week", "month", "quarter", "year"] | None = None


class Derivation(ClosedShape):
    """Arithmetic on other measures."""

    op: Literal["ratio", "sum", "difference", "product"]
    of: Annotated[list[str], Field(min_length=1, max_length=32)]


class Measure(_Named):
    """An aggregate of a group's records, or a derivation."""

    aggregate: Literal["count", "count_distinct", "sum", "avg", "min", "max"] | None = None
    field: _Name | None = None
    filter: Any = None
    format: str | None = None
    currency: str | None = None
    derived: Derivation | None = None


class Dataset(_Named):
    """A dataset's definition."""

    name: _Name = "dataset"
    description: Any = None
    protection: Any = None
    object: _Name
    include: list[_Name] = Field(default_factory=list, max_length=_MEMBERS)
    filter: Any = None
    dimensions: list[Dimension] = Field(default_factory=list, max_length=_MEMBERS)
    measures: list[Measure] = Field(default_factory=list, max_length=_MEMBERS)

    def needed_for(self, names: list[str]) -> list[Measure]:
        """These measures and all that they derive from, each after its operands."""
        by_name, graph, waiting = {each.name: each for each in self.measures}, dict[str, list[str]](), list(names)
        while waiting:
            if (name := waiting.pop()) not in by_name:
                raise TenonError(Reason.INVALID_REQUEST, f"{quoted(self.name)} has no measure {quoted(name)}.")
            if name not in graph:
                graph[name] = derived.of if (derived := by_name[name].derived) else []
                waiting += graph[name]
        return [by_name[name] for name in TopologicalSorter(graph).static_order()]


def dataset_of(document: Any) -> Dataset:
    """Refuses a definition that could not be followed in full."""
    if isinstance(document, dict):
        document = {key: value for key, value in document.items() if not key.startswith("_")}
    dataset, findings = read(Dataset, document)
    if dataset is None:
        issue = findings.errors[0]
        is_unknown = issue.message == UNKNOWN_KEY
        problem = "is no key of a dataset, which takes no SQL. Remove it" if is_unknown else issue.message
        raise _invalid(issue.path, problem)
    seen: set[str] = set()
    for member in (*dataset.dimensions, *dataset.measures):
        if member.name in seen or member.name.endswith(COMPARED):
            raise _invalid(member.name, f"is used twice, or ends in `{COMPARED}`. Rename it")
        seen.add(member.name)
    for measure in dataset.measures:
        if fault := _fault(measure):
            raise _invalid(measure.name, fault)
    try:
        dataset.needed_for([measure.name for measure in dataset.measures])
    except CycleError as cycle:
        raise _invalid(cycle.args[1][0], "derives from itself") from None
    return dataset


def _fault(measure: Measure) -> str | None:
    if measure.derived is None:
        if measure.aggregate is None:
            return "needs `aggregate` or `derived`"
        return None if measure.field or measure.aggregate == "count" else "needs a `field`"
    if measure.aggregate or measure.field or measure.filter:
        return "is derived, and so takes no `aggregate`, `field` or `filter`. Put those on its operands"
    return (
        "is a ratio, and so needs two operands"
        if measure.derived.op == "ratio" and len(measure.derived.of) != 2
        else None
    )


def _invalid(path: str, problem: str) -> TenonError:
    return TenonError(Reason.INVALID_REQUEST, f"The dataset cannot be queried: {quoted(path or 'it')} {problem}.")
