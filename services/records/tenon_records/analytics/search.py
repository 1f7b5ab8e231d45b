"""A search across objects: one query for each, within a budget of time."""

import time
from bisect import bisect_left
from collections.abc import Callable, Iterable
from functools import partial

import msgspec

from tenon.api.v1.json_pb2 import Json
from tenon.identity.v1.resolver_pb2 import Caller
from tenon.records.v1 import objects_pb2 as pb
from tenon_model import limits
from tenon_model.admission.memory import AnswerBudget, AnswerTooLargeError
from tenon_model.errors import TenonError
from tenon_model.folding import fold
from tenon_model.objects.system_fields import ID
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.statements import Statements
from tenon_records.access.transactions import Transactions
from tenon_records.query import plans
from tenon_records.query.parameters import Projection, RecordQuery, Search
from tenon_rpc import deadlines

_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_TITLE_LENGTH = 255
_BEFORE, _AFTER = 30, 90
_SCANNED_LENGTH = 20_000
"""Of one value, in the search for a snippet."""


def search(
    transactions: Transactions, caller: Caller, names: Iterable[str], words: Search, limit: int, per_object: int
) -> pb.SearchRecordsResponse:
    answer, budget = pb.SearchRecordsResponse(), AnswerBudget("")
    end = time.monotonic() + limits.SEARCH_SECONDS
    for name in names:
        own_end = min(end, (now := time.monotonic()) + limits.OBJECT_SEARCH_SECONDS)
        if len(answer.hits) >= limit or now >= end:
            answer.truncated = True
            break
        query = RecordQuery([], words, Projection(), [], min(per_object, limit - len(answer.hits)), 0, count=False)
        try:
            with deadlines.within(own_end - now):
                hits, has_more = transactions.read(caller, partial(_plan, name=name, query=query))
            budget.spend(sum(len(hit.record.text) for hit in hits))
        except TenonError as error:
            status = error.reason.http_status
            if isinstance(error, AnswerTooLargeError) or time.monotonic() >= own_end:
                answer.truncated = True
            elif status >= 500 or status == 429:
                raise
            continue  # the object is closed to this caller, by their rights or by a hook
        answer.hits.extend(hits)
        answer.total_objects += 1
        answer.truncated |= has_more
    answer.total_hits = len(answer.hits)
    return answer


def _plan(
    scope: RequestScope, name: str, query: RecordQuery
) -> Callable[[Statements], tuple[list[pb.SearchHit], bool]]:
    accessor = scope.enter(name, "list")
    run, subject = plans.plan_query(scope, accessor, query), accessor.object

    def hit(record: msgspec.Raw) -> pb.SearchHit:
        fields = _FIELDS.decode(record)

        def text(field: str | None) -> str:
            raw = fields.get(field or "")
            return msgspec.json.decode(raw) if raw and memoryview(raw)[0] == ord('"') else ""

        snippets = (_snippet(text(field), query.search.words) for field in subject.searched)
        return pb.SearchHit(
            object=name,
            id=text(ID),
            title=text(subject.definition.name_field)[:_TITLE_LENGTH] or text(ID),
            snippet=next(filter(None, snippets), ""),
            record=Json(text=bytes(record).decode()),
        )

    def work(statements: Statements) -> tuple[list[pb.SearchHit], bool]:
        page = run(statements)
        return [hit(record) for record in page.records], page.has_more

    return work


def _snippet(text: str, words: list[str]) -> str:
    """Folding changes lengths, so the place is found by folding ever more of the text."""
    folded = fold(text[:_SCANNED_LENGTH])
    places = [place for word in words if (place := folded.find(fold(word) or word)) >= 0]
    if not places:
        return ""
    place = bisect_left(range(len(text[:_SCANNED_LENGTH])), min(places), key=lambda end: len(fold(text[:end])))
    start, end = max(place - _BEFORE, 0), place + _AFTER
    return f"{'…' if start else ''}{text[start:end]}{'…' if end < len(text) else ''}"
