"""QueryService."""

from collections.abc import Callable
from typing import Any

from tenon.records.v1 import queries_pb2 as pb
from tenon_model.admission import memory
from tenon_model.errors import Reason
from tenon_model.objects.platform import PARENT_SWITCHES
from tenon_model.objects.platform_views import VIEWS
from tenon_model.structs import replace
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.statements import Statements
from tenon_records.access.transactions import Transactions
from tenon_records.query import parameters, plans, threads
from tenon_records.query.paging import RecordPage
from tenon_records.query.parameters import RecordQuery, json_part, text_or_json
from tenon_records.servicers.platform_views import PlatformViews
from tenon_rpc.call import Call
from tenon_rpc.messages import to_json


class QueryServicer:
    """The handlers of QueryService."""

    def __init__(self, transactions: Transactions, views: PlatformViews) -> None:
        self._transactions, self._views = transactions, views

    @memory.metered
    def get_record(self, request: pb.GetRecordRequest, call: Call) -> pb.RecordAnswer:
        def plan(scope: RequestScope) -> Callable[[Statements], Any]:
            accessor = scope.enter(request.object, "get")
            return plans.plan_get(scope, accessor, request.id, _shape(request))

        if request.object in VIEWS:
            record = self._views.get(call, request.object, request.id, _shape(request))
        else:
            record = self._transactions.read(call.caller, plan, optimistic=True)
        return pb.RecordAnswer(object=request.object, id=request.id, record=to_json(record))

    def list_records(self, request: pb.ListRecordsRequest, call: Call) -> pb.RecordPage:
        return self._page(request.object, call, lambda: _listing(request))

    def query_records(self, request: pb.QueryRecordsRequest, call: Call) -> pb.RecordPage:
        return self._page(request.object, call, lambda: _query(request, call))

    @memory.metered
    def _page(self, name: str, call: Call, query: Callable[[], RecordQuery]) -> pb.RecordPage:
        def plan(scope: RequestScope) -> Callable[[Statements], RecordPage]:
            if name not in PARENT_SWITCHES:
                return plans.plan_query(scope, scope.enter(name, "list"), query())
            asked = query()
            asked = replace(asked, where=[*asked.where, *threads.narrow(scope, name, asked.where)])
            return plans.plan_query(scope, scope.enter(name, "list"), asked)

        if name in VIEWS:
            page = self._views.page(call, name, query())
        else:
            page = self._transactions.read(call.caller, plan, optimistic=True)
        return pb.RecordPage(
            object=name,
            records=to_json(page.records),
            total=page.total,
            has_more=page.has_more,
            shortened=page.shortened,
        )


def _shape(request: pb.GetRecordRequest | pb.ListRecordsRequest) -> parameters.Projection:
    if not (request.select or request.expand):
        return parameters.Projection()
    return parameters.shape(list(request.select), text_or_json(request.expand, "expand"))


def _listing(request: pb.ListRecordsRequest) -> RecordQuery:
    where = json_part(request.filter.text, "filter", Reason.INVALID_FILTER)
    return RecordQuery(
        [{} if where is None else where, parameters.equalities(dict(request.equal))],
        parameters.search(request.search, request.search_fields),
        _shape(request),
        parameters.order(text_or_json(request.sort, "sort", Reason.INVALID_SORT)),
        *parameters.window(request.top if request.HasField("top") else None, request.skip),
        count=request.count or not request.HasField("count"),
        group_by=list(request.group_by),
        aggregations=json_part(request.aggregations.text, "aggregations"),
        zone=parameters.zone(request.timezone),
    )


def _query(request: pb.QueryRecordsRequest, call: Call) -> RecordQuery:
    if request.repeated_object not in ("", request.object):
        parameters.malformed("The query's `object` differs from the one in its path. Leave it out.")
    where = json_part(request.where.text, "where", Reason.INVALID_FILTER)
    return RecordQuery(
        [] if where is None else [where],
        parameters.search(json_part(request.search.text, "search"), request.search_fields),
        parameters.shape(list(request.fields), json_part(request.expand.text, "expand")),
        parameters.order(json_part(request.order_by.text, "orderBy", Reason.INVALID_SORT)),
        *parameters.window(request.limit if request.HasField("limit") else None, request.offset),
        count=request.count or not request.HasField("count"),
        group_by=json_part(request.group_by.text, "groupBy"),
        aggregations=json_part(request.aggregations.text, "aggregations"),
        having=json_part(request.having.text, "having", Reason.INVALID_FILTER),
        may_shorten=request.HasField("count") and not request.count and not call.from_rest,
        zone=parameters.zone(request.timezone),
    )
