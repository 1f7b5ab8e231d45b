"""An upload becomes a job, which writes as its starter."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

from tenon.records.v1.imports_pb2 import UploadImportRequest
from tenon.records.v1.imports_pb2_grpc import ImportServiceStub
from tenon_cli.main import app
from tenon_client import Client
from tenon_model import clock, limits
from tenon_model.errors import Reason, TenonError
from tenon_records.transfer.imports import starting, steps
from tenon_records.transfer.imports.progress import KIND
from tenon_store.database import Database
from tenon_store.jobs import queue
from tenon_store.jobs.tables import chunks, jobs
from tenon_store.tables import row_security
from tests.support.backups import SECRET_KEY, Place
from tests.support.jobs import count, lines_of, named, progress, start_import
from tests.support.people import ORGANIZATION, new_key
from tests.support.processes import PATIENCE_SECONDS, eventually
from tests.support.records import CRUD, column, define, holder
from tests.support.stack import ok, refused

FIELDS = {"name": {"type": "text", "required": True}, "size": "number", "token": "secret"}


@pytest.fixture(autouse=True)
def short_steps(monkeypatch):
    monkeypatch.setattr(steps, "STEP_ROWS", 4)


@pytest.fixture
def operator(stack):
    define(stack, "gadget", FIELDS)
    return stack.operator


def database_of(stack):
    return closing(Database(stack.environment["OS_DATABASE_URL"] or stack.folder / "environment.db"))


def stored(stack, table):
    with database_of(stack) as database, database.read() as tx:
        row_security.admit_all(tx)
        return tx.execute(sa.select(table)).all()


def later(monkeypatch, milliseconds):
    now = clock.now
    monkeypatch.setattr(clock, "now", lambda: now() + milliseconds)


def test_good_lines_are_created_and_the_others_reported_without_their_secrets(stack, operator, run_steps):
    file = b'\xef\xbb\xbf{"name": "a"}\r\n\n{"size": 1, "token": "hush"}\n{oops\n[1]\n"text"\n{"name": "\xc3\xa9"}'
    job = start_import(operator, "gadget", file)
    assert progress(operator, job) == ("queued", 0, 0)
    assert "hush" not in repr(stored(stack, chunks))
    run_steps(1)
    assert progress(operator, job) == ("running", 1, 3)
    run_steps()
    assert progress(operator, job) == ("succeeded", 2, 4)
    assert sorted(column(operator, "gadget")) == ["a", "é"]
    report = operator.get(f"/data/import/jobs/{job}/failures")
    assert int(report.headers["Content-Length"]) == len(report.content)
    failures = [json.loads(line) for line in report.iter_lines()]
    assert [(each["_row"], each["_field"]) for each in failures] == [(3, "name"), (4, ""), (5, ""), (6, "")]
    assert (failures[0]["size"], "hush" in report.text) == (1, False)
    assert {row.stream for row in stored(stack, chunks)} == {"output", "plan", "results"}


def test_lines_keep_their_numbers_across_blocks(operator, run_steps):
    job = start_import(operator, "gadget", b'{"name": "a"}' + b"\n" * 600_000 + b'{}\n{"name": "b"}\n\n')
    run_steps()
    assert progress(operator, job) == ("succeeded", 2, 1)
    assert operator.get(f"/data/import/jobs/{job}/failures").json()["_row"] == 600_001


def test_an_import_stops_at_the_limit_of_failures(operator, run_steps, monkeypatch):
    monkeypatch.setattr(limits, "IMPORT_FAILURES", 4)
    job = start_import(operator, "gadget", [{}] * 4 + named(4))
    run_steps()
    assert progress(operator, job) == ("failed", 0, 4)


def test_a_cancelled_job_writes_no_more(operator, run_steps):
    job = start_import(operator, "gadget", named(10))
    run_steps(1)
    assert ok(operator.post(f"/jobs/{job}/cancel"))["state"] == "cancelled"
    run_steps()
    assert (progress(operator, job), count(operator, "gadget")) == (("cancelled", 4, 0), 4)


def test_a_job_is_taken_over_when_its_lease_ends_and_the_old_holder_cannot_commit(
    stack, operator, workers, run_steps, monkeypatch
):
    job = start_import(operator, "gadget", named(10))
    with database_of(stack) as database:

        def claim():
            with database.write() as tx:
                claimed = queue.claim(tx, [KIND])
                tx.commit()
            return claimed

        stalled = claim()
        assert claim() is None
        later(monkeypatch, queue.LEASE_MILLISECONDS)
        assert claim().checkpoint == stalled.checkpoint
    with pytest.raises(queue.LeaseLostError):
        workers[-1]._steps[KIND](stalled)
    later(monkeypatch, queue.LEASE_MILLISECONDS)
    run_steps()
    assert (progress(operator, job), count(operator, "gadget")) == (("succeeded", 10, 0), 10)


def test_a_step_that_fails_before_its_checkpoint_leaves_nothing_and_is_tried_again(operator, run_steps, monkeypatch):
    def outage(*_, **__):
        raise TenonError(Reason.SERVICE_UNAVAILABLE, "Away.")

    job = start_import(operator, "gadget", named(6))
    with monkeypatch.context() as patch:
        patch.setattr(queue, "advance", outage)
        run_steps(1)
    assert (progress(operator, job), count(operator, "gadget")) == (("running", 0, 0), 0)
    later(monkeypatch, 1000)
    run_steps()
    assert (progress(operator, job), count(operator, "gadget")) == (("succeeded", 6, 0), 6)


def test_a_job_whose_every_attempt_dies_is_given_up(stack, operator, run_steps):
    job = start_import(operator, "gadget", named(1))
    with database_of(stack) as database, database.write() as tx:
        row_security.admit_all(tx)
        tx.execute(jobs.update().values(attempts=20))
        tx.commit()
    run_steps()
    assert (progress(operator, job), count(operator, "gadget")) == (("failed", 0, 0), 0)


def test_organizations_take_turns_and_see_only_their_own_jobs(walled, run_steps, monkeypatch):
    define(walled, "gadget", FIELDS)
    north, south = walled.north, walled.south
    member, other = (holder(walled, {"gadget": CRUD}, north.organization) for _ in range(2))
    own = [start_import(client, "gadget", named(20)) for client in (member, north, north)]
    start_import(south, "gadget", named(20))
    for _ in range(4):
        later(monkeypatch, 1)
        run_steps(1)
    assert (count(north, "gadget"), count(south, "gadget")) == (8, 8)
    assert [job["id"] for job in ok(member.get("/jobs"))["jobs"]] == own[:1]
    first = ok(north.get("/jobs", pageSize=2))
    second = ok(north.get("/jobs", pageSize=2, pageToken=first["nextPageToken"]))
    assert sorted(job["id"] for job in first["jobs"] + second["jobs"]) == sorted(own)
    assert second["nextPageToken"] == ""
    refused(north.get("/jobs", pageToken="x"), 400, "INVALID_REQUEST")
    for stranger in (other, south, walled.operator):
        for verb, tail in (("GET", ""), ("POST", "/cancel")):
            refused(stranger.request(verb, f"/jobs/{own[0]}{tail}"), 404, "RESOURCE_NOT_FOUND")
        for verb, tail in (("GET", ""), ("GET", "/failures"), ("GET", "/results"), ("POST", "/undo")):
            refused(stranger.request(verb, f"/data/import/jobs/{own[0]}{tail}"), 404, "RESOURCE_NOT_FOUND")
    refused(north.get(f"/data/import/jobs/{own[0]}/failures"), 403, "PERMISSION_DENIED")
    assert ok(north.post(f"/jobs/{own[0]}/cancel"))["state"] == "cancelled"


@pytest.mark.parametrize("loss", ["membership", "permission", "key"])
def test_a_job_fails_once_its_starter_may_not_write(walled, run_steps, loss):
    define(walled, "gadget", FIELDS)
    member = holder(walled, {"gadget": CRUD}, walled.north.organization)
    key = new_key(walled, member)
    job = start_import(key if loss == "key" else member, "gadget", named(10))
    run_steps(1)
    if loss == "membership":
        ok(walled.north.post(f"{ORGANIZATION}/remove-member", {"memberIdOrEmail": member.email}))
    elif loss == "key":
        ok(member.delete(f"/keys/{key.id}"))
    else:
        name = member.email.partition("@")[0]
        ok(walled.operator.put(f"/meta/permission/{name}", {"name": name, "objects": {"gadget": {"allowRead": True}}}))
    run_steps()
    assert progress(walled.north, job) == ("failed", 4, 0)
    assert ok(walled.north.get(f"/jobs/{job}"))["error"]["code"] == "PERMISSION_DENIED"
    assert column(walled.north, "gadget", "created_by") == [member.id] * 4


def test_uploads_take_turns_to_be_scanned_and_hold_up_no_write_meanwhile(operator):
    with ThreadPoolExecutor(2) as threads, starting.SCANS.take():
        started = [threads.submit(start_import, operator, "gadget", named(1)) for _ in range(2)]
        eventually(lambda: starting.SCANS.waiting == 2)
        ok(operator.post("/data/gadget", {"name": "Meanwhile"}), 201)
    assert [progress(operator, job.result()) for job in started] == [("queued", 0, 0)] * 2


def test_jobs_are_bounded_in_number_and_in_age(stack, operator, run_steps, monkeypatch):
    monkeypatch.setattr(limits, "UNFINISHED_JOBS", 1)
    monkeypatch.setattr(limits, "FINISHED_JOBS", 2)
    for _ in range(3):
        start_import(operator, "gadget", [{"size": 1}])
        refused(operator.post("/data/gadget/import/upload", content=b"{}"), 429, "TOO_MANY_REQUESTS")
        run_steps()
    assert len(stored(stack, jobs)) == len({row.job_id for row in stored(stack, chunks)}) == 2
    later(monkeypatch, limits.JOB_RETENTION_DAYS * 86_400_000)
    run_steps()
    assert stored(stack, jobs) == stored(stack, chunks) == []


@pytest.mark.parametrize("what", ["field", "object"])
def test_a_purge_destroys_what_jobs_hold_of_the_object(stack, operator, run_steps, what):
    finished = start_import(operator, "gadget", [{"size": 7}])
    run_steps()
    queued = start_import(operator, "gadget", [{"name": "a", "size": 7}])
    if what == "field":
        define(stack, "gadget", {"name": FIELDS["name"]}, parameters={"force": "true"})
    else:
        ok(operator.delete("/meta/object/gadget"))
    ok(operator.post("/meta/_purge", {"all": True}))
    assert stored(stack, chunks) == []
    assert progress(operator, queued) == ("failed", 0, 0)
    refused(operator.get(f"/data/import/jobs/{finished}/failures"), 404, "RESOURCE_NOT_FOUND")


@pytest.mark.parametrize("size", [None, "secret"])
def test_a_field_that_is_purged_or_made_secret_ends_only_the_jobs_that_may_hold_it(stack, operator, run_steps, size):
    define(stack, "gadget", FIELDS | {"size": "text"})
    finished = start_import(operator, "gadget", [{"size": "private"}])
    run_steps()
    files = [{"name": "a"}], [{"name": "b", "size": "7"}], b'{"name": "c"}\n{"size": "7"', [{"name": "d", "Big": "7"}]
    spared, *holders = (start_import(operator, "gadget", file) for file in files)
    fields = {"name": FIELDS["name"]} | ({"size": size} if size else {})
    define(stack, "gadget", fields, parameters={"force": "true"})
    if not size:
        ok(operator.post("/meta/_purge", {"all": True}))
    assert {row.job_id for row in stored(stack, chunks)} == {spared}
    refused(operator.get(f"/data/import/jobs/{finished}/failures"), 404, "RESOURCE_NOT_FOUND")
    run_steps()
    assert [progress(operator, job) for job in holders] == [("failed", 0, 0)] * 3
    assert (progress(operator, spared), column(operator, "gadget")) == (("succeeded", 1, 0), ["a"])


@pytest.mark.parametrize("successor", [{}, {"key": {"type": "secret", "renamedFrom": "token"}}])
def test_a_secret_that_is_renamed_or_removed_during_a_job_stays_out_of_its_failures(
    stack, operator, run_steps, successor
):
    job = start_import(operator, "gadget", [{"size": 1, "token": "hush"}])
    define(stack, "gadget", {"name": FIELDS["name"], "size": "number"} | successor)
    run_steps()
    report = operator.get(f"/data/import/jobs/{job}/failures")
    assert progress(operator, job) == (("succeeded", 0, 1) if successor else ("failed", 0, 0))
    assert "hush" not in report.text


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_postgresql_shows_jobs_and_their_data_only_to_their_own_organization(walled):
    define(walled, "gadget", FIELDS)
    job, _ = (start_import(owner, "gadget", named(1)) for owner in (walled.north, walled.south))
    for organizations, expected in (([], []), ([walled.north.organization], [job])):
        with database_of(walled) as database, database.read() as tx:
            row_security.admit(tx, organizations)
            assert [tx.scalars(sa.select(each).distinct()).all() for each in (jobs.c.id, chunks.c.job_id)] == [
                expected
            ] * 2


def test_a_job_goes_on_from_a_backup(start_stack, database_url, run_steps, tmp_path):
    stack = start_stack(database_url=database_url, OS_SECRET_KEY=SECRET_KEY)
    define(stack, "gadget", FIELDS)
    job, place = start_import(stack.operator, "gadget", named(10)), Place(stack.folder, database_url)
    run_steps(1)
    place.run("backup", tmp_path / "backup")
    run_steps()
    place.run("restore", tmp_path / "backup", "--replace")
    stack.operator = stack.sign_in()
    assert progress(stack.operator, job) == ("running", 4, 0)
    run_steps()
    assert (progress(stack.operator, job), count(stack.operator, "gadget")) == (("succeeded", 10, 0), 10)


def test_an_upload_that_is_not_whole_or_too_large_leaves_nothing(stack, operator, monkeypatch):
    first = UploadImportRequest(object="gadget", chunk=lines_of(named(20_000)))
    last = UploadImportRequest(last=True)

    def reason(*messages):
        with pytest.raises(TenonError) as raised:
            operator.stub(ImportServiceStub).UploadImport(iter(messages))
        return raised.value.reason.name

    for messages in ([], [first], [first, last, last], [first, first, last]):
        assert reason(*messages) == "INVALID_REQUEST"
    assert reason(first, UploadImportRequest(chunk=bytes(limits.UPLOAD_MESSAGE_BYTES)), last) == "PAYLOAD_TOO_LARGE"
    refused(
        operator.post("/data/gadget/import/upload", content=b"name\n" + b"x" * (limits.IMPORT_ROW_BYTES + 1)),
        413,
        "PAYLOAD_TOO_LARGE",
    )
    refused(operator.post("/data/gadget/import/upload", content=b"\n"), 400, "INVALID_REQUEST")
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 1000)
    assert reason(first, last) == "PAYLOAD_TOO_LARGE"
    refused(operator.post("/data/gadget/import/upload", content=iter([first.chunk])), 413, "PAYLOAD_TOO_LARGE")
    assert stored(stack, jobs) == stored(stack, chunks) == []


def test_an_upload_that_stalls_is_ended(stack, operator, monkeypatch):
    monkeypatch.setattr(limits, "UPLOAD_PAUSE_SECONDS", 0.2)
    ended = threading.Event()

    def messages():
        yield UploadImportRequest(object="gadget", chunk=b'{"name": "a"}')
        ended.wait(PATIENCE_SECONDS)
        yield UploadImportRequest(last=True)

    with pytest.raises(TenonError):
        operator.stub(ImportServiceStub).UploadImport(messages())
    ended.set()
    eventually(lambda: stored(stack, jobs) == [])


def test_the_caller_is_vetted_before_an_upload_is_read_and_again_at_its_end(stack, operator):
    read = []

    def messages():
        read.append("first")
        yield UploadImportRequest(object="gadget", chunk=b'{"name": "a"}')
        ok(operator.post("/auth/sign-out"))
        yield UploadImportRequest(last=True)

    for metadata, expected in (([], []), ([("authorization", f"Bearer {operator.token}")], ["first"])):
        with pytest.raises(TenonError) as raised:
            ImportServiceStub(stack.node.public).UploadImport(messages(), metadata=metadata)
        assert (raised.value.reason, read) == (Reason.UNAUTHENTICATED, expected)
    assert stored(stack, jobs) == []


def test_the_client_and_the_command_import_and_follow(stack, operator, run_steps, tmp_path):
    def broken():
        yield {"name": "never"}
        raise KeyError

    def tenon(*arguments, status=0):
        settings = {
            "TENON_SERVER": stack.grpc_address,
            "TENON_TOKEN": operator.token,
            "TENON_CONFIG_DIR": str(tmp_path),
        }
        result = CliRunner().invoke(app, [*map(str, arguments), "--json"], env=settings)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout)

    with Client(stack.grpc_address, operator.token) as client:
        with pytest.raises(KeyError):
            client.imports.start("gadget", broken())
        job = client.imports.start("gadget", named(5))
        assert client.jobs.wait(job.job_id, lambda _job: run_steps(1)).succeeded == 5
    (file := tmp_path / "gadgets.jsonl").write_bytes(lines_of([{"name": "a"}, {"size": 2}]))
    started = tenon("data", "import", "gadget", file, "--detach")["jobId"]
    run_steps()
    assert tenon("jobs", "wait", started, status=1)["failed"] == 1
    [failure] = tenon("data", "failures", started, "--failures", report := tmp_path / "failed.jsonl")
    assert (failure["row"], failure["field"], json.loads(report.read_text())["size"]) == (2, "name", 2)
    assert tenon("data", "undo", started) == {"deleted": 1, "restored": 0, "failed": 0}
    assert tenon("jobs", "cancel", started)["state"] == tenon("jobs", "show", started)["state"] == "succeeded"
    assert [each["id"] for each in tenon("jobs", "list")] == [started, job.job_id]
