"""Datasets, and search across objects."""

from collections.abc import Mapping, Sequence
from typing import Any

import grpc

from tenon.records.v1 import analytics_pb2 as pb
from tenon.records.v1.analytics_pb2_grpc import AnalyticsServiceStub
from tenon.records.v1.objects_pb2 import SearchRecordsRequest
from tenon.records.v1.objects_pb2_grpc import ObjectServiceStub
from tenon_client.answers import Answer, read
from tenon_client.documents import to_json, to_names
from tenon_model.jsontext import Document


class Column(Answer, frozen=True):
    """A dimension or a measure of a result."""

    name: str
    type: str
    label: str
    format: str
    currency: str


class Total(Answer, frozen=True):
    """The measures by fewer dimensions."""

    dimensions: list[str]
    rows: list[Document]


class DatasetResult(Answer, frozen=True):
    """A dataset's answer, with options and lookups as their labels."""

    rows: list[Document]
    fields: list[Column]
    totals: list[Total]
    drill_raw_rows: list[Document] | None
    """For each row, the stored values of its dimensions, but for dates."""
    drill_ranges: list[Document] | None


class Hit(Answer, frozen=True):
    """A record that a search has found."""

    object: str
    id: str
    title: str
    snippet: str
    record: Document


class SearchResult(Answer, frozen=True):
    """The hits of a search, and whether there may be more."""

    hits: list[Hit]
    truncated: bool


class Analytics:
    """The questions that go beyond one object's records."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._analytics, self._objects = AnalyticsServiceStub(channel), ObjectServiceStub(channel)

    def query(
        self,
        dataset: str | Document,
        measures: Sequence[str],
        dimensions: Sequence[str] = (),
        *,
        where: Any = None,
        ranges: Mapping[str, Any] | None = None,
        granularity: str = "",
        compare_to: str = "",
        totals: Sequence[Sequence[str]] = (),
        sort: str | Sequence[str] = (),
        limit: int | None = None,
        timezone: str = "",
    ) -> DatasetResult:
        """`dataset` is a name or a definition. `ranges` gives date dimensions their `[first, last]`, and `compare_to`
        moves the first of them: `previousPeriod` or `previousYear`.
        """
        selection = pb.DatasetSelection(
            measures=[measures] if isinstance(measures, str) else measures,
            dimensions=[dimensions] if isinstance(dimensions, str) else dimensions,
            runtime_filter=to_json(where),
            date_granularity=pb.Granularity.Value(f"GRANULARITY_{granularity.upper() or 'UNSPECIFIED'}"),
            compare_to=pb.Comparison(kind=compare_to, dimension=next(iter(ranges or ()), "")) if compare_to else None,
            totals=pb.TotalsSelection(groupings=to_json(totals)),
            order=to_json(sort),
            limit=limit,
            timezone=timezone,
        )
        for name, days in (ranges or {}).items():
            selection.time_dimensions.add(dimension=name, date_range=to_json(days))
        request = pb.QueryDatasetRequest(selection=selection)
        if isinstance(dataset, str):
            request.dataset_name = dataset
        else:
            request.dataset.CopyFrom(to_json(dataset))
        return read(DatasetResult, self._analytics.QueryDataset(request))

    def search(
        self, words: str, objects: Sequence[str] = (), *, limit: int | None = None, per_object: int | None = None
    ) -> SearchResult:
        request = SearchRecordsRequest(query=words, objects=to_names(objects), limit=limit, per_object=per_object)
        return read(SearchResult, self._objects.SearchRecords(request))
