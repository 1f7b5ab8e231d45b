"""A publish with `followRenames` takes along the items that name what it renames."""

import pytest

from tests.support.items import (
    P,
    a_view,
    add_row,
    an_artifact,
    an_object,
    create_package,
    install,
    item,
    lookup,
    names,
    problems,
    rows,
    save,
)
from tests.support.people import grant, new_user
from tests.support.stack import ok, refused

REMARK = {"type": "text", "renamedFrom": "note"}


def publish(client, **options):
    return ok(client.post(f"/packages/{P}/publish-drafts", {"followRenames": True} | options))


def columns(client, view):
    return [each["field"] for each in item(client, "view", view)["config"]["columns"]]


def formula(source):
    return {"type": "formula", "returnType": "text", "expression": {"dialect": "cel", "source": source}}


@pytest.fixture
def task(operator):
    create_package(operator, P)
    save(operator, "object", an_object("task", note="text"), P)
    save(operator, "view", a_view("task.all", "name", "note"), P)
    return add_row(operator, "task", name="Jam", note="Tray 2")


def test_views_formulas_and_restrictions_follow_a_field_there_and_back(stack, operator, task):
    hiding = {"objects": {"task": {"allowRead": True}}, "fields": {"task.note": {"readable": False, "editable": False}}}
    save(operator, "permission", {"name": "clerk"} | hiding)
    ok(grant(operator, clerk := new_user(stack, "clerk"), "clerk"), 201)
    save(operator, "object", an_object("task", remark=REMARK, echo=formula("record.note")), P, mode="draft")
    assert "DELETE_RESTRICTED" in [each["code"] for each in publish(operator, followRenames=False)["failed"]]

    planned = publish(operator, dryRun=True)["plan"]["changes"]
    assert {each["name"] for each in planned} == {"task", "task.all", "clerk"}
    assert columns(operator, "task.all") == ["name", "note"]

    published = publish(operator)
    assert columns(operator, "task.all") == ["name", "remark"]
    assert [(each["remark"], each["echo"]) for each in rows(operator, "task")] == [("Tray 2", "Tray 2")]
    assert "Tray 2" not in rows(clerk, "task")[0].values()

    ok(operator.post(f"/packages/{P}/commits/{published['commitId']}/revert"))
    assert (columns(operator, "task.all"), rows(operator, "task")[0]["note"]) == (["name", "note"], "Tray 2")
    assert problems(stack) == []


def test_lookups_and_views_follow_an_object_whose_view_has_a_draft(stack, operator, task):
    save(operator, "object", an_object("step", of=lookup("task")), P)
    add_row(operator, "step", name="Open it", of=task["id"])
    save(operator, "object", an_object("job", remark=REMARK) | {"renamedFrom": "task"}, P, mode="draft")
    save(operator, "view", a_view("task.all", "note"), P, mode="draft")
    assert publish(operator)["success"]
    assert (names(operator, "view"), columns(operator, "job.all")) == (["job.all"], ["remark"])
    assert item(operator, "object", "step")["fields"]["of"]["reference"] == "job"
    assert (rows(operator, "step")[0]["of"], rows(operator, "job")[0]["remark"]) == (task["id"], "Tray 2")
    assert problems(stack) == []


def test_a_filter_follows_an_option_and_a_seed_follows_without_loading_again(operator):
    def task_with(option, **fields):
        return an_object("task", state={"type": "select", "options": [option]}, **fields)

    view = a_view("task.open")
    view["config"]["filter"] = [{"field": "state", "operator": "equals", "value": "open"}]
    save(operator, "object", task_with({"value": "open"}, note="text"))
    save(operator, "view", view)
    seed = {"name": "tasks", "object": "task", "externalId": "name", "records": [{"name": "Jam", "note": "Seeded"}]}
    save(operator, "seed", seed)
    ok(operator.patch(f"/data/task/{rows(operator, 'task')[0]['id']}", {"note": "Edited"}))
    save(operator, "object", task_with({"value": "active", "renamedFrom": "open"}, remark=REMARK), mode="draft")
    ok(operator.post("/meta/object/task/publish", {"followRenames": True}))
    assert item(operator, "view", "task.open")["config"]["filter"][0]["value"] == "active"
    assert item(operator, "seed", "tasks")["records"] == [{"name": "Jam", "remark": "Seeded"}]
    assert rows(operator, "task")[0]["remark"] == "Edited"


def test_a_draft_that_uses_the_old_name_for_a_new_field_keeps_it(operator, task):
    save(operator, "object", an_object("task", remark=REMARK, note="text"), P, mode="draft")
    save(operator, "view", a_view("task.both", "remark", "note"), P, mode="draft")
    assert publish(operator)["success"]
    assert (columns(operator, "task.all"), columns(operator, "task.both")) == (["name", "remark"], ["remark", "note"])
    assert [(each["remark"], each["note"]) for each in rows(operator, "task")] == [("Tray 2", None)]


def test_what_an_installed_package_shipped_does_not_follow(operator, task):
    summary = {"name": "clerk", "fields": {"task.note": {"readable": False, "editable": False}}, "objects": {}}
    install(operator, an_artifact("com.example.other", needs=[P], permissions=[summary]))
    save(operator, "object", an_object("task", remark=REMARK), P, mode="draft")
    refused(operator.post("/meta/object/task/publish", {"followRenames": True}), 409, "DELETE_RESTRICTED")
    assert columns(operator, "task.all") == ["name", "note"]
