"""AnalyticsService."""

from collections.abc import Iterator
from contextlib import contextmanager

from tenon.records.v1 import analytics_pb2 as pb
from tenon_model.admission import memory
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.datasets import Dataset, dataset_of
from tenon_model.jsontext import Document
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.transactions import Transactions
from tenon_records.analytics.datasets import DatasetQuery
from tenon_records.analytics.members import Axis, field_at, measure_column
from tenon_records.query import parameters
from tenon_records.query.parameters import json_part, malformed
from tenon_records.schema.listings import Listings
from tenon_records.schema.snapshots import Principal
from tenon_rpc.call import Call
from tenon_rpc.messages import to_json


class AnalyticsServicer:
    """The handlers of AnalyticsService."""

    def __init__(self, transactions: Transactions, listings: Listings) -> None:
        self._transactions, self._listings = transactions, listings

    @memory.metered
    def query_dataset(self, request: pb.QueryDatasetRequest, call: Call) -> pb.DatasetResult:
        if bool(request.dataset_name) == request.HasField("dataset"):
            malformed("Give either `datasetName` or a whole `dataset`.")
        inline = None if request.dataset_name else dataset_of(json_part(request.dataset.text, "dataset"))

        def plan(scope: RequestScope) -> DatasetQuery:
            dataset = inline or self._named(scope, request.dataset_name)
            return DatasetQuery(scope, dataset, request.selection, labelled=True)

        return self._transactions.read(call.caller, plan)

    @memory.metered
    def query_cube(self, request: pb.QueryCubeRequest, call: Call) -> pb.DatasetResult:
        def short(name: str) -> str:
            return name.removeprefix(f"{request.cube}.")

        order = parameters.order(json_part(request.order.text, "order"))
        selection = pb.DatasetSelection(
            dimensions=map(short, request.dimensions),
            measures=map(short, request.measures),
            runtime_filter=request.where,
            time_dimensions=request.time_dimensions,
            order=to_json([{"field": short(name), "order": "desc" if down else "asc"} for name, down in order]),
            limit=request.limit if request.HasField("limit") else None,
            offset=request.offset,
            timezone=request.timezone,
        )
        for entry in selection.time_dimensions:
            entry.dimension = short(entry.dimension)
        return self._transactions.read(
            call.caller, lambda scope: DatasetQuery(scope, self._named(scope, request.cube), selection, labelled=False)
        )

    def list_cubes(self, request: pb.ListCubesRequest, call: Call) -> pb.ListCubesResponse:
        scope, answer = self._transactions.scope(Principal.of(call.caller)), pb.ListCubesResponse()
        for document in self._listings.datasets(scope.schema):
            if request.cube in ("", document["name"]):
                with _unless_refused():
                    answer.cubes.append(_cube(scope, document))
        return answer

    def _named(self, scope: RequestScope, name: str) -> Dataset:
        found = [each for each in self._listings.datasets(scope.schema) if each["name"] == name]
        if not found:
            raise TenonError(Reason.RESOURCE_NOT_FOUND, f"There is no dataset {quoted(name)}.")
        if len(found) > 1:
            message = f"Several packages declare the dataset {quoted(name)}. Rename or remove all but one."
            raise TenonError(Reason.RESOURCE_CONFLICT, message)
        return dataset_of(found[0])


@contextmanager
def _unless_refused() -> Iterator[None]:
    try:
        yield
    except TenonError as error:
        if error.reason.http_status >= 500:
            raise


def _cube(scope: RequestScope, document: Document) -> pb.Cube:
    dataset = dataset_of(document)
    accessor, cube = scope.enter(dataset.object, "list"), pb.Cube(name=dataset.name, title=dataset.title)

    def member(column: pb.DatasetColumn) -> pb.CubeMember:
        return pb.CubeMember(name=f"{dataset.name}.{column.name}", type=column.type, title=column.label)

    for dimension in dataset.dimensions:
        with _unless_refused():
            field = field_at(scope, accessor, dimension.field)
            cube.dimensions.append(member(Axis.of(dimension, field, None, None).column))
    for measure in dataset.measures:
        with _unless_refused():
            paths = {each.name: each.field for each in dataset.needed_for([measure.name])}
            fields = {name: field_at(scope, accessor, path) for name, path in paths.items() if path and path != "*"}
            cube.measures.append(member(measure_column(measure, fields.get(measure.name))))
    return cube
