import threading

import pytest

from tenon.metadata.v1.history_pb2 import WatchRequest
from tenon.metadata.v1.history_pb2_grpc import HistoryServiceStub
from tenon_model.admission.pools import Pool
from tenon_model.errors import Reason, TenonError
from tests.support.items import (
    P,
    Q,
    a_view,
    add_row,
    an_artifact,
    an_object,
    create_package,
    install,
    item,
    names,
    revision,
    rows,
    save,
    stored,
)
from tests.support.stack import ok, refused


@pytest.fixture
def operator(stack):
    create_package(stack.operator, P)
    return stack.operator


def page(label, name="home"):
    return {"name": name, "label": label}


def revert(operator, commit_id, package=P, **options):
    return operator.post(f"/packages/{package}/commits/{commit_id}/revert", **options)


def test_versions_count_per_package_and_go_on_after_a_deletion(operator):
    create_package(operator, Q)
    save(operator, "page", page("Q's"), Q)
    hashes = [save(operator, "page", page(label), P)["version"] for label in "12"]
    ok(operator.delete("/meta/page/home", package=P))
    save(operator, "page", page("1"), P)

    events = ok(operator.get("/meta/page/home/history", package=P))["events"]
    assert [(event["version"], event["op"], event["parentHash"], event["hash"]) for event in events] == [
        (1, "create", None, hashes[0]),
        (2, "update", hashes[0], hashes[1]),
        (3, "delete", hashes[1], None),
        (4, "create", None, hashes[0]),
    ]
    middle = ok(operator.get("/meta/page/home/history", package=P, sinceSeq=events[0]["seq"], limit=2))
    assert (middle["events"], middle["hasMore"]) == (events[1:3], True)
    audit = ok(operator.get("/meta/page/home/audit", package=P))["events"]
    assert [event["operation"] for event in audit] == ["create", "delete", "update", "create"]
    assert {event["actor"] for event in audit} == {ok(operator.get("/auth/get-session"))["user"]["id"]}


def test_a_diff_reaches_into_fields(operator):
    save(operator, "object", an_object("gadget", size="number", colour="text"), P)
    save(
        operator, "object", an_object("gadget", size={"type": "number", "min": 1}, weight="number") | {"label": "G"}, P
    )
    found = ok(operator.get("/meta/object/gadget/diff"))
    assert (found["fromVersion"], found["toVersion"]) == (1, 2)
    assert [each["path"] for each in found["added"]] == ["fields.size.min", "fields.weight"]
    assert found["removed"] == [{"path": "fields.colour", "value": {"type": "text"}}]
    assert found["changed"] == [{"path": "label", "from": "Gadget", "to": "G"}]
    refused(operator.get("/meta/object/gadget/diff", **{"from": 9}), 404, "VERSION_NOT_FOUND")


def test_a_rollback_is_a_new_version_even_of_a_deleted_item(operator):
    save(operator, "page", page("1"), P)
    ok(operator.delete("/meta/page/home"))
    for version, status, code in (
        (0, 400, "INVALID_REQUEST"),
        (2, 409, "VERSION_NOT_RESTORABLE"),
        (3, 404, "VERSION_NOT_FOUND"),
    ):
        refused(operator.post("/meta/page/home/rollback", {"toVersion": version}), status, code)
    assert ok(operator.post("/meta/page/home/rollback", {"toVersion": 1}))["restoredFromVersion"] == 1
    assert item(operator, "page", "home")["_packageId"] == P
    assert [event["op"] for event in ok(operator.get("/meta/page/home/history"))["events"]] == [
        "create",
        "delete",
        "revert",
    ]


def test_a_read_at_a_revision_shows_the_past_with_the_extensions_of_that_time(operator):
    create_package(operator, Q, needs=[P])
    empty = revision(operator)
    plain = save(operator, "object", an_object("gadget"), P)["seq"]
    extended = save(operator, "object_extension", {"extend": "gadget", "fields": {"colour": {"type": "text"}}}, Q)[
        "seq"
    ]
    ok(operator.delete(f"/packages/{Q}"))
    ok(operator.delete(f"/packages/{P}"))

    assert "colour" in item(operator, "object", "gadget", revision=extended, package=P)["fields"]
    assert "colour" not in item(operator, "object", "gadget", revision=plain)["fields"]
    refused(operator.get("/meta/object/gadget", revision=empty), 404, "RESOURCE_NOT_FOUND")
    refused(operator.get("/meta/object/gadget", revision=revision(operator) + 1), 400, "INVALID_REQUEST")
    assert names(operator, "object") == []


def test_reverting_a_commit_undoes_all_of_it_keeps_the_records_and_can_be_reverted(operator):
    save(operator, "page", page("Old"), P)
    for kind, body in (("object", an_object("gadget")), ("view", a_view("gadget.all")), ("page", page("New"))):
        save(operator, kind, body, P, mode="draft")
    commit_id = ok(operator.post(f"/packages/{P}/publish-drafts"))["commitId"]
    add_row(operator, "gadget", name="Sprocket")

    undone = ok(revert(operator, commit_id))
    assert {each["name"]: each["action"] for each in undone["reverted"]} == {
        "gadget": "removed",
        "gadget.all": "removed",
        "home": "restored",
    }
    assert (names(operator, "object"), item(operator, "page", "home")["label"]) == ([], "Old")
    newest = ok(operator.get(f"/packages/{P}/commits"))["commits"][0]
    assert (newest["id"], newest["operation"], newest["parentCommitId"]) == (
        undone["revertCommitId"],
        "revert",
        commit_id,
    )

    ok(revert(operator, undone["revertCommitId"]))
    assert (len(rows(operator, "gadget")), item(operator, "page", "home")["label"]) == (1, "New")


def test_a_revert_does_not_overwrite_later_edits_unless_forced(operator):
    commits = [save(operator, "page", page(label), P)["commitId"] for label in "123"]
    assert refused(revert(operator, commits[1]), 409, "METADATA_CONFLICT")["items"] == [
        {"type": "page", "name": "home", "packageId": P}
    ]
    ok(revert(operator, commits[1], force=True))
    assert item(operator, "page", "home")["label"] == "1"


def test_a_revert_passes_the_same_checks_as_a_save(operator):
    creation = ok(operator.get(f"/packages/{P}/commits"))["commits"][0]["id"]
    commit_id = save(operator, "object", an_object("gadget"), P)["commitId"]
    save(operator, "view", a_view("gadget.all"), P)
    refused(revert(operator, commit_id, force=True), 409, "DELETE_RESTRICTED")
    refused(revert(operator, creation, force=True), 409, "DELETE_RESTRICTED")


def test_a_revert_after_a_purge_needs_force(operator):
    save(operator, "object", an_object("gadget", size="number"), P)
    add_row(operator, "gadget", size=3)
    commit_id = save(operator, "object", an_object("gadget"), P, force=True)["commitId"]
    assert ok(operator.post("/meta/_purge", {"ids": []}))["purged"] == []
    assert [each["field"] for each in ok(operator.post("/meta/_purge", {"object": "gadget"}))["purged"]] == ["size"]
    refused(revert(operator, commit_id), 409, "DESTRUCTIVE_CHANGE")
    ok(revert(operator, commit_id, force=True))
    assert [row["size"] for row in rows(operator, "gadget")] == [None]


def test_a_commit_is_found_under_each_package_that_it_touches_and_no_other(operator):
    create_package(operator, Q)
    save(operator, "page", page("Loose"))
    commit_id = ok(operator.post(f"/packages/{P}/adopt-orphans"))["commitId"]
    for package in (P, "sys_metadata"):
        assert ok(operator.get(f"/packages/{package}/commits"))["commits"][0]["id"] == commit_id
    refused(revert(operator, commit_id, Q), 404, "COMMIT_NOT_FOUND")
    refused(operator.get("/packages/com.example.none/commits"), 404, "RESOURCE_NOT_FOUND")
    ok(revert(operator, commit_id))
    assert "_packageId" not in item(operator, "page", "home")


def test_a_package_rollback_restores_its_items_and_manifest_alone(operator):
    create_package(operator, Q)
    target = save(operator, "page", page("1"), P)["commitId"]
    later = [
        save(operator, "page", page("2"), P),
        save(operator, "page", page("New", "other"), P),
        ok(operator.patch(f"/packages/{P}", {"version": "2.0.0"})),
    ]
    save(operator, "page", page("Q's", "theirs"), Q)
    at = revision(operator)

    refused(operator.post(f"/packages/{P}/rollback", {}), 400, "VALIDATION_ERROR")
    answer = ok(operator.post(f"/packages/{P}/rollback", {"commitId": target}))
    assert answer["revertedCommits"] == [each["commitId"] for each in reversed(later)]
    assert (names(operator, "page"), item(operator, "page", "home")["label"]) == (["home", "theirs"], "1")
    assert ok(operator.get(f"/packages/{P}"))["manifest"]["version"] == "1.0.0"
    assert revision(operator) == at + 1


def test_a_dry_run_plans_what_the_write_then_does_and_leaves_nothing(stack, operator):
    artifact = an_artifact(Q, objects=[an_object("gadget")], data=[{"object": "gadget", "records": [{"name": "A"}]}])
    before = stored(stack)
    planned = install(operator, artifact, dryRun=True)
    assert stored(stack) == before
    assert (planned["dryRun"], "commitId" in planned, planned["seeded"]["inserted"]) == (True, False, 1)

    done = install(operator, artifact, ifRevision=planned["plan"]["revision"])
    assert done["plan"] == planned["plan"] | {"revision": planned["plan"]["revision"] + 1}
    stale = operator.put("/meta/page/home", page("Late"), ifRevision=planned["plan"]["revision"])
    assert refused(stale, 409, "METADATA_CONFLICT")["currentRevision"] == done["plan"]["revision"]


def test_a_watch_sees_each_commit_once_in_order_and_resumes(operator):
    def write():
        for number in range(20):
            save(operator, "page", page(str(number)), P)
        install(operator, an_artifact(Q, objects=[an_object("gadget")], viewItems=[a_view("gadget.all")]))

    writer = threading.Thread(target=write)
    writer.start()
    seen = []
    while len(seen) < 22:
        stream = operator.stub(HistoryServiceStub).Watch(
            WatchRequest(after=seen[-1].revision if seen else 0), timeout=60
        )
        seen += [next(stream) for _ in range(min(5, 22 - len(seen)))]
        stream.close()
    writer.join()

    assert [commit.revision for commit in seen] == list(range(1, 23))
    assert [each.type for each in seen[-1].items] == ["object", "package", "view"]
    first_page = ok(operator.get("/changes", after=1, limit=20))
    assert ([commit["id"] for commit in first_page["commits"]], first_page["hasMore"]) == (
        [commit.id for commit in seen[1:21]],
        True,
    )


def test_a_watch_ends_when_its_caller_signs_out(stack, operator):
    watcher = stack.sign_in()
    stream = watcher.stub(HistoryServiceStub).Watch(WatchRequest(), timeout=60)
    next(stream)
    ok(watcher.post("/auth/sign-out"))
    with pytest.raises(TenonError) as ended:
        next(stream)
    assert ended.value.reason is Reason.UNAUTHENTICATED


def test_open_watches_are_bounded_and_do_not_stop_other_calls(stack, operator, monkeypatch):
    monkeypatch.setattr(stack.node.host.admission, "streams", Pool("open streams", 16, queue=0))
    streams = [operator.stub(HistoryServiceStub).Watch(WatchRequest(), timeout=60) for _ in range(9)]
    for stream in streams[:-1]:
        next(stream)
    with pytest.raises(TenonError) as full:
        next(streams[-1])
    assert full.value.reason is Reason.TOO_MANY_REQUESTS
    at = save(operator, "page", page("1"), P)["seq"]
    assert {next(stream).revision for stream in streams[:-1]} == {at}
