import pytest

from tests.support.items import (
    P,
    a_view,
    add_row,
    an_object,
    create_package,
    item,
    names,
    put,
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


def draft(operator, kind, body):
    return save(operator, kind, body, P, mode="draft")


def drafted(operator):
    return [each["name"] for each in ok(operator.get("/meta/_drafts", packageId=P))["drafts"]]


def test_a_draft_is_seen_only_when_asked_for_and_takes_no_revision(operator):
    save(operator, "object", an_object("gadget"), P)
    at = revision(operator)
    draft(operator, "object", an_object("gadget", size="number"))
    draft(operator, "object", an_object("widget"))

    assert revision(operator) == at
    assert (names(operator, "object"), names(operator, "object", preview="draft")) == (["gadget"], ["gadget", "widget"])
    assert "size" not in item(operator, "object", "gadget")["fields"]
    preview = item(operator, "object", "gadget", preview="draft")
    assert preview["_draft"] is True
    assert {"size", "created_at"} <= preview["fields"].keys()
    refused(operator.get("/meta/object/widget"), 404, "RESOURCE_NOT_FOUND")
    refused(operator.get("/data/widget"), 404, "OBJECT_NOT_FOUND")


def test_publishing_makes_the_draft_the_next_version(operator):
    save(operator, "page", {"name": "home", "label": "1"}, P)
    draft(operator, "page", {"name": "home", "label": "2"})
    version = draft(operator, "page", {"name": "home", "label": "3"})["version"]
    assert ok(operator.post("/meta/page/home/publish", {"message": "Ship it"}))["version"] == version

    events = ok(operator.get("/meta/page/home/history"))["events"]
    assert [(event["version"], event["op"], event.get("message")) for event in events] == [
        (1, "create", None),
        (2, "publish", "Ship it"),
    ]
    assert ok(operator.get("/meta/page/home/published"))["label"] == "3"
    refused(operator.post("/meta/page/home/publish"), 404, "NO_DRAFT")
    refused(operator.get("/meta/page/home", state="draft"), 404, "NO_DRAFT")
    assert item(operator, "page", "home", preview="draft")["label"] == "3"


def test_a_draft_is_not_published_over_a_newer_version_unless_forced(operator):
    save(operator, "page", {"name": "home", "label": "1"}, P)
    draft(operator, "page", {"name": "home", "label": "Draft"})
    save(operator, "page", {"name": "home", "label": "2"}, P)
    draft(operator, "page", {"name": "home", "label": "Draft, edited"})
    refused(operator.post("/meta/page/home/publish"), 409, "METADATA_CONFLICT")
    ok(operator.post("/meta/page/home/publish", force=True))
    assert item(operator, "page", "home")["label"] == "Draft, edited"


def test_a_draft_must_pass_its_schema_but_its_references_wait(operator):
    refused(put(operator, "object", an_object("gadget", size="nope"), P, mode="draft"), 422, "INVALID_METADATA")
    draft(operator, "view", a_view("gadget.all"))
    refused(operator.post("/meta/view/gadget.all/publish"), 422, "INVALID_METADATA")
    assert drafted(operator) == ["gadget.all"]


def test_a_packages_drafts_go_live_together_in_one_commit(operator):
    draft(operator, "view", a_view("gadget.all", "size"))
    draft(operator, "seed", {"name": "gadgets", "object": "gadget", "records": [{"name": "Sprocket"}]})
    draft(operator, "object", an_object("gadget", size="number"))
    at = revision(operator)

    answer = ok(operator.post(f"/packages/{P}/publish-drafts", {}))
    assert (answer["success"], answer["outcome"], answer["publishedCount"]) == (True, "published", 3)
    [commit] = ok(operator.get("/changes", after=at))["commits"]
    assert (commit["id"], commit["operation"], commit["itemCount"]) == (answer["commitId"], "apply", 3)
    assert (drafted(operator), len(rows(operator, "gadget"))) == ([], 1)
    assert ok(operator.post(f"/packages/{P}/publish-drafts"))["outcome"] == "nothing_to_publish"


@pytest.mark.parametrize(
    ("kind", "body", "code"),
    [
        ("view", a_view("gadget.broken", "missing"), "INVALID_METADATA"),
        ("object", an_object("gadget"), "DESTRUCTIVE_CHANGE"),
        ("seed", {"name": "bad", "object": "gadget", "records": [{"name": "X", "size": "big"}]}, "INVALID_METADATA"),
    ],
)
def test_one_refused_draft_stops_them_all(stack, operator, kind, body, code):
    save(operator, "object", an_object("gadget", size="number"), P)
    add_row(operator, "gadget", size=3)
    draft(operator, "object", an_object("widget"))
    draft(operator, kind, body)
    before = stored(stack)

    answer = ok(operator.post(f"/packages/{P}/publish-drafts"))
    assert (answer["success"], answer["outcome"], answer["published"]) == (False, "refused", [])
    assert {failure["name"]: failure["code"] for failure in answer["failed"]} == {
        body["name"]: code,
        "widget": "BATCH_ABORTED",
    }
    assert stored(stack) == before


def test_discarding_and_reverting_leave_what_is_live(operator):
    draft(operator, "page", {"name": "home", "label": "Draft"})
    refused(operator.post(f"/packages/{P}/revert"), 409, "RESOURCE_CONFLICT")
    assert ok(operator.post(f"/packages/{P}/discard-drafts"))["discarded"] == [{"type": "page", "name": "home"}]

    save(operator, "page", {"name": "home", "label": "Live"}, P)
    for undo in (
        lambda: operator.post(f"/packages/{P}/revert"),
        lambda: operator.delete("/meta/page/home", state="draft"),
    ):
        draft(operator, "page", {"name": "home", "label": "Draft"})
        assert ok(undo())["success"] is True
        assert (drafted(operator), item(operator, "page", "home")["label"]) == ([], "Live")
