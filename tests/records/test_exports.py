import csv
import io
import socket
from functools import partial

import httpx
import openpyxl
import pytest

from tenon.records.v1 import exports_pb2 as pb
from tenon.records.v1.exports_pb2_grpc import ExportServiceStub
from tenon_gateway.app import create_app
from tenon_gateway.server import HttpServer
from tenon_model.errors import Reason, TenonError
from tenon_records.transfer import exports, xlsx_writer
from tenon_rpc import loop
from tenon_rpc.tls import PLAIN
from tests.support.people import activate, grant, join, new_organization, new_user
from tests.support.records import column, create_many, define, delete, holder, patch, save_object
from tests.support.stack import ok, refused

STAGES = [{"value": "new", "label": "Brand new"}, {"value": "won", "label": "Won"}]
FIELDS = {
    "name": {"type": "text", "label": "Name"},
    "net": {"type": "number", "label": "Net"},
    "stage": {"type": "select", "label": "Stage", "options": STAGES},
    "customer": {"type": "lookup", "label": "Customer", "reference": "customer"},
    "due": {"type": "date", "label": "Due"},
    "gross": {"type": "formula", "label": "Gross", "expression": "record.net * 2"},
    "key": "secret",
}
SOME = "name,net,stage,customer,due,gross"


@pytest.fixture
def deals(stack):
    define(stack, "customer", {"name": "text"})
    define(stack, "deal", FIELDS)
    names = {"a": "Élan", "b": "Twin", "c": "twin"}
    create_many(stack.operator, "customer", [{"id": key, "name": name} for key, name in names.items()])
    rows = [
        {"name": "=1+1", "net": -1.5, "stage": "new", "customer": "a", "due": "2026-04-08", "key": "hush"},
        {"name": 'a, "b"\r\n<c>', "net": 1e-7, "stage": "won", "customer": "b"},
        {"name": "plain", "net": 3},
    ]
    return create_many(stack.operator, "deal", rows)


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(exports, "_PIECE_ROWS", 2)


def table(client, name="deal", **parameters):
    answer = client.get(f"/data/{name}/export", **parameters)
    assert answer.status_code == 200, answer.text
    return list(csv.reader(io.StringIO(answer.content.decode("utf-8-sig"), newline="")))


def names(client, name="deal", **parameters):
    return [row[0] for row in table(client, name, fields="name", header="false", **parameters)]


def test_each_format_has_labels_where_they_are_unambiguous_and_no_formula(deals, operator, small_pieces, monkeypatch):
    headings = ["Name", "Net", "Stage", "Customer", "Due", "Gross"]
    assert table(operator, fields=SOME) == [
        headings,
        ["'=1+1", "-1.5", "Brand new", "Élan", "2026-04-08", "-3"],
        ['a, "b"\r\n<c>', "0.0000001", "Won", "b", "", "0.0000002"],
        ["plain", "3", "", "", "", "6"],
    ]
    assert table(operator, fields="stage,customer", raw="true", limit=1) == [["stage", "customer"], ["new", "a"]]
    assert table(operator, fields="name", limit=0) == [["Name"]]
    assert "hush" not in (whole := operator.get("/data/deal/export")).text
    assert "key" not in whole.text
    assert whole.headers["content-disposition"].startswith('attachment; filename="deal-')
    served = ok(operator.get("/data/deal", select=SOME))["records"]
    assert ok(operator.get("/data/deal/export", format="json", fields=SOME)) == served
    assert ok(operator.get("/data/deal/export", format="json", search="nothing")) == []

    monkeypatch.setattr(xlsx_writer, "SHEET_ROWS", 3)
    book = openpyxl.load_workbook(io.BytesIO(operator.get("/data/deal/export", format="xlsx", fields=SOME).content))
    first, second = ([list(row) for row in sheet.values] for sheet in book)
    assert (first[0], first[1][:4], first[1][4].isoformat()) == (
        headings,
        ["=1+1", -1.5, "Brand new", "Élan"],
        "2026-04-08T00:00:00",
    )
    assert (book.active["A2"].data_type, first[2][0]) == ("s", deals[1]["name"])
    assert second == [headings, ["plain", 3, None, None, None, 6]]


def test_it_filters_searches_and_sorts_as_a_query_does_whatever_the_size_of_a_record(stack, small_pieces, monkeypatch):
    define(stack, "note", {"name": "text", "n": "number", "body": "textarea"})
    rows = [{"name": f"n{n}", "n": n % 4 or None, "body": "x" * 300 * (n % 3)} for n in range(9)]
    create_many(stack.operator, "note", rows)
    monkeypatch.setattr(exports, "_PIECE_BYTES", 500)
    for asked in ({}, {"sort": "-n"}, {"filter": '["n", ">", 1]', "sort": "name"}, {"search": "XX", "top": 3}):
        expected = ok(stack.operator.get("/data/note", select="name,body", **asked))["records"]
        assert ok(stack.operator.get("/data/note/export", format="json", fields="name,body", **asked)) == expected
    assert names(stack.operator, "note", orderby="name:desc", limit=2) == ["n8", "n7"]
    refused(stack.operator.get("/data/note/export", fields="nope"), 400, "INVALID_FIELD")
    refused(stack.operator.get("/data/note/export", format="pdf"), 400, "INVALID_REQUEST")


def test_it_needs_the_permission_and_shows_only_what_a_read_would(stack, deals):
    refused(holder(stack, {"deal": {"allowRead": True}}).get("/data/deal/export"), 403, "EXPORT_NOT_PERMITTED")
    refused(holder(stack, {"deal": {"allowExport": True}}).get("/data/deal/export"), 403, "PERMISSION_DENIED")
    policy = {"name": "p", "object": "deal", "operation": "select", "using": "stage == 'new'"}
    rights = {"deal": {"allowRead": True, "allowExport": True}}
    member = holder(stack, rights, fields={"deal.net": {"readable": False}}, rowLevelSecurity=[policy])
    assert table(member, fields="name,net,customer,gross") == [["Name", "Customer", "Gross"], ["'=1+1", "a", ""]]
    refused(member.get("/data/deal/export", sort="net"), 403, "PERMISSION_DENIED")


def test_each_organization_exports_its_own(walled):
    define(walled, "deal", {"name": "text"})
    for name in ("north", "south"):
        create_many(getattr(walled, name), "deal", [{"id": "1", "name": name}])
    assert (names(walled.north), names(walled.south, sort="name")) == (["north"], ["south"])


def test_writes_meanwhile_repeat_no_record_and_a_changed_field_ends_the_export(stack, small_pieces):
    define(stack, "note", {"name": "text", "other": "text"})
    notes = create_many(stack.operator, "note", [{"name": name} for name in "abcdef"])
    request = pb.ExportRecordsRequest(object="note", fields=["name"], sort="name", header=False)
    credential = [("authorization", f"Bearer {stack.operator.token}")]
    export = partial(ExportServiceStub(stack.node.public).ExportRecords, metadata=credential)  # which reads no further
    stream = export(request)
    first = next(stream)
    ok(patch(stack.operator, "note", notes[0], name="z"))
    ok(delete(stack.operator, "note", notes[3]))
    assert first.total == 6
    assert (first.chunk + b"".join(each.chunk for each in stream)).decode("utf-8-sig").split() == list("abcef")

    stream = export(pb.ExportRecordsRequest(object="note"))
    next(stream)
    ok(save_object(stack, "note", {"name": "text"}, {"force": "true"}))
    with pytest.raises(TenonError) as caught:
        list(stream)
    assert caught.value.reason is Reason.RESOURCE_CONFLICT


def test_a_failure_midway_never_looks_like_a_whole_file(start_stack, small_pieces, request):
    stack = start_stack()
    define(stack, "note", {"name": "textarea"})
    create_many(stack.operator, "note", [{"name": "a"}] * 6 + [{"name": "x" * 40_000}])
    headers = {"Authorization": f"Bearer {stack.operator.token}"}
    server = HttpServer(create_app(stack.node.public), listener := socket.create_server(("127.0.0.1", 0)), PLAIN)
    loop.run(server.start())
    request.addfinalizer(lambda: loop.run(server.stop(0)))
    url = httpx.URL(f"http://127.0.0.1:{listener.getsockname()[1]}/api/v1/data/note/export")
    assert len(httpx.get(url, headers=headers).text.splitlines()) == 8
    with pytest.raises(httpx.RemoteProtocolError):
        httpx.get(url, params={"format": "xlsx"}, headers=headers)
    with socket.create_connection((url.host, url.port)) as old:
        old.sendall(f"GET {url.path} HTTP/1.0\r\nAuthorization: {headers['Authorization']}\r\n\r\n".encode())
        assert old.recv(100).startswith(b"HTTP/1.1 400")


def test_under_group_it_leaves_out_organizations_where_the_caller_may_not_export_and_ignores_the_quota(start_stack):
    stack = start_stack(posture="group")
    define(stack, "deal", {"name": "text"})
    north, south = new_user(stack, "north"), new_user(stack, "south")
    own, other = new_organization(north, "north"), new_organization(south, "south")
    for owner, name in ((north, "north"), (south, "south")):
        create_many(owner, "deal", [{"name": name}])
    join(stack, north, other)
    activate(north, own)
    ok(stack.operator.put("/meta/permission/reader", {"name": "reader", "objects": {"deal": {"allowRead": True}}}))
    ok(grant(stack.operator, north, "reader"), 201)
    ok(stack.operator.put(f"/quotas/{own}", {"quotaBytes": 1}))
    assert column(north, "deal") == ["north", "south"]
    assert names(north) == names(north, sort="name") == ["north"]
