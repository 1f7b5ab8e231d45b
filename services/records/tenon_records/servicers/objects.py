"""ObjectService."""

from tenon.records.v1 import objects_pb2 as pb
from tenon_model import limits
from tenon_model.admission import memory
from tenon_model.errors import Reason, TenonError, quoted
from tenon_records.access.transactions import Transactions
from tenon_records.analytics.descriptions import describe
from tenon_records.analytics.search import search
from tenon_records.query import parameters
from tenon_records.schema.listings import Listings
from tenon_records.schema.snapshots import Principal
from tenon_rpc import deadlines
from tenon_rpc.call import Call

_USUAL_HITS, _USUAL_OBJECT_HITS = 20, 5


class ObjectServicer:
    """The handlers of ObjectService."""

    def __init__(self, transactions: Transactions, listings: Listings) -> None:
        self._transactions, self._listings = transactions, listings

    @memory.metered
    def search_records(self, request: pb.SearchRecordsRequest, call: Call) -> pb.SearchRecordsResponse:
        words = parameters.search(request.query, ())
        limit = min(request.limit if request.HasField("limit") else _USUAL_HITS, limits.SEARCH_HITS)
        each = min(request.per_object if request.HasField("per_object") else _USUAL_OBJECT_HITS, limits.OBJECT_HITS)
        if min(limit, each) < 1 or "\0" in request.query:
            parameters.malformed("`limit` and `perObject` must be 1 or more, and `q` must hold no NUL character.")
        searchable = self._listings.objects(self._transactions.scope(Principal.of(call.caller)).schema)
        asked = parameters.names(list(request.objects), "`objects`") or sorted(searchable)
        names = [name for name in asked if searchable.get(name) and words.words]
        answer = search(self._transactions, call.caller, names, words, limit, each)
        answer.query = request.query.strip()
        return answer

    @memory.metered
    def describe_objects(self, request: pb.DescribeObjectsRequest, call: Call) -> pb.DescribeObjectsResponse:
        scope, answer = self._transactions.scope(Principal.of(call.caller)), pb.DescribeObjectsResponse()
        asked = [name for name in parameters.names(list(request.objects), "`objects`") if name != "*"]
        budget = memory.AnswerBudget("Name the objects that you need in `objects`.")
        for name in asked or sorted(self._listings.objects(scope.schema)):
            deadlines.remaining()
            scope.open(name)  # so that an outage is not taken for a refusal
            if description := describe(scope, name):
                budget.spend(description.ByteSize())
                answer.objects.append(description)
            elif asked:
                message = f"There is no object {quoted(name)}, or you may not use it."
                raise TenonError(Reason.OBJECT_NOT_FOUND, message, object=name[:80])
            scope.opened.clear()
        return answer
