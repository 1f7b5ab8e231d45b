"""Answers, and the rows that writes read, stay within their bounds in bytes."""

import json
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import pytest

from tenon.api.v1.json_pb2 import Json
from tenon.records.v1 import queries_pb2, records_pb2
from tenon.records.v1.queries_pb2_grpc import QueryServiceStub
from tenon.records.v1.records_pb2_grpc import RecordServiceStub
from tenon_client import Client
from tenon_model import limits
from tenon_model.admission import context, memory
from tenon_model.admission.requesters import SYSTEM
from tenon_model.errors import TenonError
from tests.support.records import create_many, define, delete, master, patch, query, read
from tests.support.released import store_row
from tests.support.stack import ok, refused

MB = 2**20


@contextmanager
def allocating_under(megabytes):
    """In the server too, which runs in this process."""
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < megabytes * MB
    finally:
        tracemalloc.stop()


def too_large(response):
    refused(response, 400, "INVALID_REQUEST")
    assert "32 MB" in response.text


def test_an_expansion_counts_a_record_each_time_that_it_appears(stack, operator):
    define(stack, "page", {"body": "textarea"})
    define(stack, "link", {"page": {"type": "lookup", "reference": "page"}})
    [page] = create_many(operator, "page", [{"body": "x" * 2 * MB}])
    create_many(operator, "link", [{"page": page["id"]}] * 200)
    with allocating_under(20):
        too_large(operator.get("/data/link", expand="page", top=200))
    found = ok(operator.get("/data/link", expand="page", top=3))["records"]
    assert [link["page"] for link in found] == [page] * 3


def test_many_large_records_are_refused_as_a_page_and_can_still_be_paged_changed_and_deleted(stack, operator):
    body = "x" * MB
    define(stack, "book", {"name": "text"})
    define(stack, "page", {"book": master("book"), "n": "number", "body": {"type": "textarea", "defaultValue": body}})
    [book] = create_many(operator, "book", [{"name": "b"}])
    with allocating_under(100):
        made = ok(operator.post("/data/page/createMany", [{"book": book["id"], "n": n} for n in range(80)]), 201)
    ids = [record["id"] for record in made["records"]]
    assert (made["abridged"], len(ids)) == (True, 80)

    with allocating_under(45):
        too_large(operator.get("/data/page", top=80))
        too_large(query(operator, "page", limit=35, offset=40, count=False))
        too_large(query(operator, "page", groupBy=["n", "body"], limit=80))
    assert len(ok(operator.get("/data/page", top=80, select="n"))["records"]) == 80
    assert memory.pool.used == 0

    request = queries_pb2.QueryRecordsRequest(object="page", limit=1_000, count=False)
    page = operator.stub(QueryServiceStub).QueryRecords(request)
    assert (page.shortened, page.has_more, len(json.loads(page.records.text))) == (True, True, 31)
    with Client(stack.grpc_address, operator.token) as tenon:
        assert [record["n"] for record in tenon.records.query("page")] == list(range(80))
        assert [record["n"] for record in tenon.records.query("page", sort="-n")] == list(range(80))[::-1]

    changes = {"records": [{"id": one, "data": {"n": -1}} for one in ids]}
    with allocating_under(70):
        report = ok(operator.post("/data/page/updateMany", changes))
    assert (report["succeeded"], report["abridged"]) == (80, True)
    with allocating_under(70):
        assert ok(operator.post("/data/page/deleteMany", {"ids": ids[:20]}))["succeeded"] == 20
        ok(delete(operator, "book", book))
    assert ok(operator.get("/data/page"))["total"] == 0


def test_a_record_past_the_limit_cannot_grow_and_can_be_read_by_field_changed_and_deleted(stack, operator):
    define(stack, "page", {"a": "textarea", "b": "textarea", "c": "textarea"})
    page = store_row(stack, "page", a="a" * 17 * MB, b="b" * 17 * MB, c="cc")
    too_large(operator.get(f"/data/page/{page['id']}"))
    assert read(operator, "page", page, select="b") == {"b": "b" * 17 * MB}
    too_large(patch(operator, "page", page, c="ccc"))
    for _ in range(2):
        changed = ok(operator.patch(f"/data/page/{page['id']}", {"c": "c"}, headers={"Idempotency-Key": "once"}))
        assert (changed["abridged"], changed["record"]) == (True, {"id": page["id"]})
    assert read(operator, "page", page, select="c") == {"c": "c"}
    ok(delete(operator, "page", page))


def test_the_client_pages_in_order_where_no_two_records_fit_a_page(stack, operator):
    define(stack, "page", {"n": "number", "body": "textarea"})
    for n in range(3):
        store_row(stack, "page", n=n, body="x" * 17 * MB)
    with Client(stack.grpc_address, operator.token) as tenon:
        assert [record["n"] for record in tenon.records.query("page", sort="-n")] == [2, 1, 0]


def test_formulas_cannot_multiply_a_value_past_the_limit(stack, operator):
    copies = {f"copy{n}": {"type": "formula", "expression": "record.body"} for n in range(60)}
    listed = {"type": "formula", "expression": f"[{', '.join(['record.body'] * 200)}]"}
    define(stack, "page", {"body": "textarea", "listed": listed, **copies})
    with allocating_under(70):
        page = ok(operator.post("/data/page", {"body": "x" * 2 * MB}), 201)
        too_large(operator.get(f"/data/page/{page['id']}"))
        refused(operator.patch(f"/data/page/{page['id']}", {}, headers={"If-Match": "x"}), 409, "CONCURRENT_UPDATE")
    assert page["abridged"]
    assert read(operator, "page", page, select="copy59,listed") == {"copy59": "x" * 2 * MB, "listed": None}
    ok(delete(operator, "page", page))


def test_structured_values_are_served_without_being_parsed(stack, operator):
    define(stack, "page", {"data": "json"})
    for _ in range(4):
        store_row(stack, "page", data=[[]] * 200_000)
    with allocating_under(25):
        response = operator.get("/data/page")
    assert [len(record["data"]) for record in ok(response)["records"]] == [200_000] * 4


def test_a_single_write_is_abridged_for_a_caller_whose_stated_limit_it_would_pass(stack, operator):
    define(stack, "page", {"body": "textarea"})
    request = records_pb2.CreateRecordRequest(object="page", data=Json(text=json.dumps({"body": "x" * 5 * MB})))
    metadata = [*operator._credential(), ("tenon-max-answer-bytes", str(4 * MB))]
    with grpc.insecure_channel(stack.grpc_address) as channel:
        made = RecordServiceStub(channel).CreateRecord(request, metadata=metadata)
    assert (made.abridged, json.loads(made.record.text)) == (True, {"id": made.id})
    whole = operator.stub(RecordServiceStub).CreateRecord(request)
    assert (whole.abridged, len(json.loads(whole.record.text)["body"])) == (False, 5 * MB)


def test_a_large_answer_waits_for_memory_while_small_ones_and_writes_are_served(stack, operator):
    define(stack, "page", {"body": "textarea"})
    large, small = create_many(operator, "page", [{"body": "x" * MB}, {"body": "x"}])
    with ThreadPoolExecutor() as threads:
        with memory.pool.take(memory.pool.capacity, requester=SYSTEM):
            reading = threads.submit(read, operator, "page", large, select="body")
            writing = threads.submit(patch, operator, "page", large, body=large["body"])
            while memory.pool.waiting < 2:
                assert not reading.done()
                assert not writing.done()
                threading.Event().wait(0.01)
            assert ok(patch(operator, "page", small, body="y"))["record"]["body"] == "y"
        assert reading.result()["body"] == ok(writing.result())["record"]["body"] == large["body"]
    assert memory.pool.used == 0


def test_work_that_gets_no_memory_by_its_deadline_is_refused_and_keeps_none():
    with memory.pool.take(memory.pool.capacity, requester=SYSTEM), context.setting(context.deadline, 0.0):
        memory.metered(memory.require)(memory.UNCOUNTED_BYTES)
        with pytest.raises(TenonError) as refusal:
            memory.metered(memory.require)(MB)
    assert (refusal.value.reason.name, memory.pool.used) == ("SERVICE_UNAVAILABLE", 0)


@pytest.mark.parametrize("path", ["/meta/object", "/meta/field", "/packages", "/auth/organization/list"])
def test_a_list_of_metadata_or_of_identity_is_held_to_the_limit(stack, operator, monkeypatch, path):
    define(stack, "page", {"body": "textarea"})
    ok(operator.post("/packages", {"manifest": {"id": "com.example.p", "name": "P"}}), 201)
    ok(operator.get(path))
    monkeypatch.setattr(limits, "ANSWER_BYTES", 100)
    response = operator.get(path)
    assert (response.status_code, "which is the limit" in response.text) == (400, True)
