"""Flows that a change to a record starts."""

import threading

import pytest

from tenon_automation.triggers.record_flows import RecordFlows
from tests.support.hooks import hook
from tests.support.jobs import lines_of, progress
from tests.support.people import ORGANIZATION, join, new_organization, new_user
from tests.support.record_flows import a_step, eventually, on_change, runs_of, settle
from tests.support.records import CRUD, column, create_many, define, delete, holder, patch
from tests.support.stack import ok


def noting(text):
    return a_step("create_record", objectName="note", fields={"name": text})


def notes(client):
    return sorted(column(client, "note"))


@pytest.fixture
def stack(start_stack):
    stack = start_stack()
    define(stack, "note", {"name": "text"})
    define(stack, "project", {"name": "text", "budget": "number"})
    project = {"type": "lookup", "reference": "project"}
    double = {"type": "formula", "expression": "record.size * 2"}
    define(stack, "task", {"name": "text", "size": "number", "double": double, "project": project})
    return stack


@pytest.fixture
def held(monkeypatch):
    """While it is clear, no event is handled."""
    released, prepare = threading.Event(), RecordFlows.prepare

    def late(self, _, organization_id, events):
        assert released.wait(30)
        return prepare(self, self._engine.definitions.current(), organization_id, events)

    monkeypatch.setattr(RecordFlows, "prepare", late)
    yield released
    released.set()


def test_each_trigger_type_fires_for_its_changes_with_the_record_of_that_moment(stack):
    for kind in ("after-create", "before-insert", "before-update", "after-delete", "after-write"):
        on_change(stack, kind.replace("-", "_"), "task", kind, noting(kind + " {previous.size}>{record.double}"))
    [task] = create_many(stack.operator, "task", [{"size": 1}])
    ok(patch(stack.operator, "task", task, size=2))
    ok(delete(stack.operator, "task", task))

    settle(stack)
    assert notes(stack.operator) == [
        "after-create >2",
        "after-delete 2>4",
        "after-write 1>4",
        "after-write >2",
        "before-insert >2",
        "before-update 1>4",
    ]


def test_a_false_condition_leaves_no_run_and_one_that_cannot_be_evaluated_a_failed_one(stack):
    condition = "size > 5 && record.project.name == 'Apollo'"
    on_change(stack, "big", "task", "after-create", noting("{project.name}"), condition=condition, expand=["project"])
    [project] = create_many(stack.operator, "project", [{"name": "Apollo"}])
    create_many(stack.operator, "task", [{"size": size, "project": project["id"]} for size in (1, 9, None)])

    settle(stack)
    assert sorted(run["status"] for run in runs_of(stack.operator, "big")) == ["completed", "failed"]
    assert notes(stack.operator) == ["Apollo"]


def test_a_flow_does_not_start_for_its_own_record_again_and_a_chain_ends_at_its_limit(stack):
    grow = a_step("update_record", objectName="task", filter={"id": "{record.id}"}, fields={"size": "{size + 1}"})
    on_change(stack, "grow", "task", "after-write", grow)
    on_change(stack, "echo", "note", "after-create", noting("{name}!"))
    create_many(stack.operator, "task", [{"size": 1}])
    create_many(stack.operator, "note", [{"name": "a"}])

    [failed] = eventually(lambda: runs_of(stack.operator, "echo", status="failed"))
    settle(stack)
    assert column(stack.operator, "task", "size") == [2]
    assert len(notes(stack.operator)) == 17
    assert " > ".join(["flow:echo"] * 17) in failed["error"]


def test_a_run_as_a_user_gets_only_what_that_user_may_read(stack):
    text = "{size}/{double}/{previous.size}/{project.name}/{project.budget}"
    start = {"condition": "size == 7", "expand": ["project"]}
    on_change(stack, "as_user", "task", "after-update", noting("user " + text), **start)
    on_change(stack, "as_system", "task", "after-update", noting("system " + text), run_as="system", **start)
    [project] = create_many(stack.operator, "project", [{"name": "Apollo", "budget": 99}])
    [task] = create_many(stack.operator, "task", [{"size": 7, "project": project["id"]}])
    hidden = {name: {"readable": False} for name in ("task.size", "project.budget")}
    clerk = holder(stack, dict.fromkeys(("task", "project", "note"), CRUD), fields=hidden)
    ok(patch(clerk, "task", task, name="touched"))

    settle(stack)
    assert notes(stack.operator) == ["system 7/14/7/Apollo/99", "user ///Apollo/"]


def test_only_the_flows_that_were_live_at_a_change_fire_for_it(stack, held):
    on_change(stack, "edited", "task", "after-create", noting("old"))
    on_change(stack, "paused", "task", "after-create", noting("paused"))
    ok(stack.operator.post("/automation/paused/toggle", {"enabled": False}))
    create_many(stack.operator, "task", [{}])
    ok(stack.operator.post("/automation/paused/toggle", {"enabled": True}))
    on_change(stack, "edited", "task", "after-create", noting("edited"))
    on_change(stack, "later", "task", "after-create", noting("later"))

    held.set()
    settle(stack)
    assert notes(stack.operator) == ["edited"]


def test_the_run_of_a_writer_who_has_left_fails(start_stack, held):
    stack = start_stack(posture="isolated")
    owner, leaver = (new_user(stack, name) for name in ("owner", "leaver"))
    join(stack, leaver, north := new_organization(owner, "north"), "admin")
    for name in ("task", "note"):
        define(stack, name, {"name": "text"})
    on_change(stack, "late", "task", "after-create", noting("late"))
    create_many(leaver, "task", [{}])
    ok(owner.post(f"{ORGANIZATION}/remove-member", {"memberIdOrEmail": leaver.email, "organizationId": north}))

    held.set()
    assert [run["status"] for run in eventually(lambda: runs_of(owner, "late"))] == ["failed"]
    assert notes(owner) == []


def test_seeds_start_nothing_and_an_import_may_start_nothing(stack):
    operator = stack.operator
    on_change(stack, "seen", "task", "after-create", noting("{name}"))
    ok(operator.put("/meta/seed/tasks", {"name": "tasks", "object": "task", "records": [{"name": "seeded"}]}))
    for name, parameters in (("quiet", {"runAutomations": "false"}), ("loud", {})):
        job = ok(operator.post("/data/task/import/upload", content=lines_of([{"name": name}]), **parameters), 202)[
            "jobId"
        ]
        eventually(lambda job=job: progress(operator, job)[0] == "succeeded")

    settle(stack)
    assert (sorted(column(operator, "task")), notes(operator)) == (["loud", "quiet", "seeded"], ["loud"])


def test_a_trigger_type_that_never_fires_is_reported_when_it_is_saved(stack):
    saved = on_change(stack, "typo", "task", "after-updated", noting("never"))
    assert "unknown_trigger" in str(saved["advisories"])
    assert [flow["bound"] for flow in ok(stack.operator.get("/automation/_status"))["flows"]] == [False]


def test_a_find_hook_keeps_a_record_from_a_run_as_a_user_but_stops_no_trigger(stack):
    for rights in ("user", "system"):
        on_change(stack, f"as_{rights}", "task", "after-update", noting(rights + " {name}"), run_as=rights)
    [task] = create_many(stack.operator, "task", [{"name": "kept back"}])
    hook(stack, "guard", "task", "afterFind", "if (ctx.result.length) throw new Error('No')")
    ok(patch(stack.operator, "task", task, size=1))

    settle(stack)
    assert [note.strip() for note in notes(stack.operator)] == ["system kept back", "user"]
