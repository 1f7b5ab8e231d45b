"""Imports, exports and files while their objects, their fields and their callers' rights change."""

import pytest

from tenon.records.v1 import exports_pb2 as pb
from tenon.records.v1.exports_pb2_grpc import ExportServiceStub
from tenon_model import limits
from tenon_model.errors import Reason, TenonError
from tenon_records.transfer import exports
from tenon_records.transfer.imports import steps
from tests.support.files import attach, download, upload
from tests.support.jobs import count, named, progress, start_import
from tests.support.records import CRUD, column, create_many, define, holder
from tests.support.stack import ok, refused


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(steps, "STEP_ROWS", 2)
    monkeypatch.setattr(exports, "_PIECE_ROWS", 2)


def test_files_imports_and_cursors_follow_an_objects_rename(stack, operator, run_steps):
    fields, keys = {"name": "text", "scan": "file"}, {"enable": {"files": True}}
    define(stack, "memo", fields, **keys)
    scan, attached = upload(operator), upload(operator)
    record_id = ok(operator.post("/data/memo", {"name": "first", "scan": scan}), 201)["id"]
    ok(attach(operator, "memo", record_id, attached), 201)
    finished = start_import(operator, "memo", [{"name": "early"}])
    run_steps()
    cursor = ok(operator.get("/events"))["cursor"]
    running = start_import(operator, "memo", named(3))
    run_steps(1)
    define(stack, "note", fields, renamedFrom="memo", **keys)
    define(stack, "memo", fields, **keys)
    run_steps()
    assert (progress(operator, running), count(operator, "note"), count(operator, "memo")) == (
        ("succeeded", 3, 0),
        5,
        0,
    )
    assert [each["object"] for each in ok(operator.get("/events", after=cursor))["events"]] == ["note"] * 3
    assert [download(operator, each).status_code for each in (scan, attached)] == [200, 200]
    assert ok(operator.get(f"/data/note/{record_id}"))["record"]["scan"]["size"] == 5
    assert column(operator, "sys_attachment", "parent_object") == ["note"]
    listed = [len(ok(operator.get("/data/import/jobs", object=name))["jobs"]) for name in ("note", "memo")]
    assert (listed, ok(operator.get(f"/jobs/{finished}"))["object"]) == ([2, 0], "note")
    undone = ok(operator.post(f"/data/import/jobs/{finished}/undo"))
    assert (undone["object"], undone["deleted"]) == ("note", 1)


def test_rows_that_name_each_other_are_linked_though_their_lookup_is_renamed(stack, operator, run_steps):
    lookup = {"type": "lookup", "reference": "person"}
    define(stack, "person", {"name": "text", "partner": lookup})
    job = start_import(operator, "person", b"id,name,partner\na,Ann,Bob\nb,Bob,Ann")
    run_steps(1)
    define(stack, "person", {"name": "text", "spouse": lookup | {"renamedFrom": "partner"}})
    run_steps()
    assert (progress(operator, job), column(operator, "person", "spouse")) == (("succeeded", 2, 0), ["b", "a"])


def test_a_job_finds_no_record_by_a_field_that_is_hidden_from_its_starter_midway(stack, operator, run_steps):
    define(stack, "client", {"name": "text", "code": {"type": "text", "unique": True}})
    define(stack, "deal", {"client": {"type": "lookup", "reference": "client"}})
    ok(operator.post("/data/client", {"name": "Ash", "code": "x1"}), 201)
    user = holder(stack, {"client": CRUD, "deal": CRUD})
    job = start_import(user, "deal", b"client.code\nx1")
    code = {"type": "text", "unique": True, "requiredPermissions": ["manage_metadata"]}
    define(stack, "client", {"name": "text", "code": code})
    assert "code" not in ok(user.get("/data/client"))["records"][0]
    run_steps()
    assert (progress(user, job)[0], count(operator, "deal")) == ("failed", 0)


def test_an_import_that_replaces_more_than_it_can_keep_is_written_and_cannot_be_undone(
    stack, operator, run_steps, monkeypatch
):
    monkeypatch.setattr(limits, "IMPORT_UNDO_BYTES", 30_000)
    define(stack, "note", {"name": "text", "body": "textarea"})
    for size, undoable in ((100, True), (10_000, False), (100_000, False)):
        ids = [each["id"] for each in create_many(operator, "note", [{"body": "x" * size}] * 5)]
        rows = [{"id": each, "body": "short"} for each in ids]
        job = start_import(operator, "note", rows, writeMode="update", matchFields="id")
        run_steps()
        assert progress(operator, job) == ("succeeded", 5, 0)
        assert ok(operator.get(f"/data/import/jobs/{job}"))["undoable"] is undoable
    refusal = refused(operator.post(f"/data/import/jobs/{job}/undo"), 409, "RESOURCE_CONFLICT")
    assert "It replaced more than" in refusal["message"]
    assert set(column(operator, "note", "body")) == {"short"}


@pytest.mark.parametrize("what", ["field", "object"])
def test_an_export_ends_when_one_of_its_names_comes_to_mean_another(start_stack, what):
    define(stack := start_stack(), "note", {"name": "text"})
    create_many(stack.operator, "note", named(6))
    request, credential = pb.ExportRecordsRequest(object="note"), [("authorization", f"Bearer {stack.operator.token}")]
    next(stream := ExportServiceStub(stack.node.public).ExportRecords(request, metadata=credential))
    if what == "field":
        define(stack, "note", {"title": {"type": "text", "renamedFrom": "name"}})
        define(stack, "note", {"title": "text", "name": "text"})
    else:
        define(stack, "memo", {"name": "text"}, renamedFrom="note")
        define(stack, "note", {"name": "text"})
    with pytest.raises(TenonError) as caught:
        list(stream)
    assert caught.value.reason is Reason.RESOURCE_CONFLICT


def test_an_export_writes_no_name_that_an_import_would_take_for_another_record(stack, operator):
    define(stack, "album", {"name": "text", "code": {"type": "text", "unique": True}})
    define(stack, "track", {"album": {"type": "lookup", "reference": "album"}})
    albums = [("1", "21", "A"), ("21", "Other", "IV"), ("3", "IV", "B"), ("4", "Same", "Same")]
    create_many(operator, "album", [dict(zip(("id", "name", "code"), each, strict=True)) for each in albums])
    create_many(operator, "track", [{"album": each[0]} for each in albums])
    file = operator.get("/data/track/export", fields="album").content.decode("utf-8-sig")
    ok(operator.post("/data/track/import", {"csv": file}))
    assert column(operator, "track", "album") == ["1", "21", "3", "4"] * 2
    assert file.split()[1:] == ["1", "Other", "3", "Same"]
