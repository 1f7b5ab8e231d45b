import pytest

from tests.support.flows import NOTE, create, edge, ended, flow, node, note_names, region, save, trigger, wait
from tests.support.stack import Stack, ok, refused

BROKEN = node("broken", "create_record", objectName="note", fields={"name": "{unset}"})


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("flows"))
    ok(stack.operator.put("/meta/object/note", NOTE))
    yield stack.operator
    stack.close()


@pytest.fixture
def operator(shared):
    for record in ok(shared.get("/data/note"))["records"]:
        ok(shared.delete(f"/data/note/{record['id']}"))
    return shared


def run(operator, *nodes, given=None, **keys):
    return trigger(operator, save(operator, flow("probe", *nodes, inputs=given or (), **keys)), **given or {})


def assign(node_id="set", **assignments):
    return node(node_id, "assignment", assignments=assignments)


def test_templates_keep_types_and_follow_javascripts_operators(operator):
    expected = {
        "{n}": 7,
        "{list.1.a} of {list.length}": "x of 2",
        "{n * 2 + 1}": 15,
        "{n / 2}": 3.5,
        "{-n % 4}": -3,
        "{n > 5 && !none ? 'big' : 'small'}": "big",
        "{none ?? n}": 7,
        "{'#' + n}": "#7",
        "{round(2.5) + max(n, 1)}": 10,
        "{n == '7'} {n === '7'}": "true false",
        "[{none}] {list}": '[] [1,{"a":"x"}]',
        '{"n": {n}}': '{"n": 7}',
        "{$flowName}": "probe",
        "{braces}": "{n}",
    }
    given = {"n": 7, "list": [1, {"a": "x"}], "braces": "{n}"}
    cel = {"dialect": "cel", "source": "vars.n + size(vars.list)"}
    output = ok(run(operator, assign(all=list(expected), cel=cel), given=given, outputs=["all", "cel"]))["output"]
    assert output == {"all": list(expected.values()), "cel": 9}


@pytest.mark.parametrize("template", ["{__import__('os')}", "{1 +}", "{1 / 0}", "{TODAY() + 'x'}"])
def test_a_template_that_has_no_meaning_fails_the_run(operator, template):
    assert refused(run(operator, assign(x=template)), 400, "FLOW_FAILED")["summary"]["failed"] == 1


def test_every_edge_that_holds_is_followed_and_the_default_one_if_none_does(operator):
    edges = [edge("if", "a", condition="n > 1"), edge("if", "b", condition="n > 2"), edge("if", "c", isDefault=True)]
    keys = {"aside": [create(each, each) for each in "abc"], "more_edges": edges}
    ok(run(operator, node("if", "decision"), given={"n": 3}, **keys))
    assert note_names(operator) == ["a", "b"]
    assert ok(trigger(operator, "probe", n=0))["summary"]["skipped"] == 2
    assert note_names(operator) == ["a", "b", "c"]
    refused(trigger(operator, "probe"), 400, "FLOW_FAILED")


def test_a_decision_chooses_the_edges_with_its_label(operator):
    choice = node("if", "decision", conditions=[{"label": "big", "expression": "n > 1"}])
    edges = [edge("if", "a", label="big"), edge("if", "b", isDefault=True)]
    ok(run(operator, choice, given={"n": 0}, aside=[create("a", "a"), create("b", "b")], more_edges=edges))
    assert note_names(operator) == ["b"]


def test_loops_with_and_without_a_body_and_parallel_branches_take_each_step_once(operator):
    inner = node("each", "loop", collection="{items}", indexVariable="i", body=region(create("a", "a{i}{item}")))
    both = node("both", "parallel", branches=[region(create("l", "left")), region(create("r", "right"))])
    ok(
        run(
            operator,
            inner,
            both,
            node("rest", "loop", collection="{items}"),
            create("b", "b{item}"),
            given={"items": ["x", "y"]},
        )
    )
    assert note_names(operator) == ["a0x", "a1y", "bx", "by", "left", "right"]


def test_a_map_and_a_subflow_give_their_outputs_and_have_logs_of_their_own(operator):
    save(operator, flow("double", assign(twice="{n * 2}"), inputs=["n"], outputs=["twice"]))
    each = node("each", "map", collection=[1, 2], flowName="double", input={"n": "{item}"}, outputVariable="all")
    one = node("one", "subflow", flowName="double", input={"n": "{each.count}"}, outputVariable="last")
    result = ok(run(operator, each, one, outputs=["all", "last"]))
    assert result["output"] == {"all": [{"twice": 2}, {"twice": 4}], "last": {"twice": 4}}
    first = ok(operator.get("/automation/double/runs", limit=2, status="completed"))
    rest = ok(operator.get("/automation/double/runs", cursor=first["nextCursor"]))
    assert [each["trigger"]["parentRunId"] for each in first["runs"] + rest["runs"]] == [result["runId"]] * 3


def test_records_are_found_updated_and_deleted_by_filter(operator):
    ok(
        operator.post(
            "/data/note/createMany",
            [{"name": name, "score": score} for name, score in zip("abc", (1, 2, 3), strict=True)],
        ),
        201,
    )
    high = {"objectName": "note", "filter": {"score": {"$gte": "{least}"}, "created_at": {"$lte": "{tomorrow}"}}}
    nodes = [
        node("mark", "update_record", **high, fields={"name": "high"}, multi=True),
        node("low", "get_record", objectName="note", filter={"name": "a"}),
        node("drop", "delete_record", objectName="note", filter={"id": "{low.id}"}),
    ]
    assert ok(run(operator, *nodes, given={"least": 2}))["summary"]["acted"] == 3
    assert note_names(operator) == ["high", "high"]


@pytest.mark.parametrize("given", [{}, {"name": {"$ne": None}}])
def test_a_filter_is_never_widened_by_a_variable(operator, given):
    ok(operator.post("/data/note", {"name": "kept"}), 201)
    drop = node("drop", "delete_record", objectName="note", filter={"name": "{name}"}, multi=True)
    save(
        operator, flow("probe", drop, inputs=["name"], aside=[assign()], more_edges=[edge("drop", "set", type="fault")])
    )
    refused(trigger(operator, "probe", **given), 400, "FLOW_FAILED")
    assert ok(trigger(operator, "probe", name="{current_user_id}"))["summary"]["acted"] == 0
    assert note_names(operator) == ["kept"]


def test_a_fault_edge_and_a_catch_get_the_error(operator):
    keys = {"aside": [create("log", "fault {$error.nodeId}")], "more_edges": [edge("broken", "log", type="fault")]}
    ok(run(operator, BROKEN, create("never", "never"), **keys))
    regions = {"try": region(create("once", "once"), BROKEN), "catch": region(create("log", "catch {$error.code}"))}
    guard = node("guard", "try_catch", retry={"maxRetries": 2, "backoffMs": 1}, **regions)
    assert ok(run(operator, guard, assign(n="{guard.attempts}"), outputs=["n"]))["output"] == {"n": 3}
    assert note_names(operator) == ["catch VALIDATION_FAILED", "fault broken", "once"]


def test_retries_repeat_no_write_and_a_failed_run_goes_on_from_its_failed_step(operator):
    update = node("update", "update_record", objectName="note", filter={"id": "later"}, fields={"name": "updated"})
    save(operator, flow("child", create("inner", "inner"), update))
    retrying = {"strategy": "retry", "maxRetries": 2, "backoffMs": 1}
    nodes = create("outer", "outer"), node("call", "subflow", flowName="child"), create("last", "last")
    error = refused(run(operator, *nodes, errorHandling=retrying, errorMessage="Sorry."), 400, "FLOW_FAILED")
    assert (error["errorMessage"], error["repairable"], note_names(operator)) == ("Sorry.", True, ["inner", "outer"])
    ok(operator.post("/data/note", {"id": "later", "name": "later"}), 201)
    assert ok(operator.post(f"/automation/probe/runs/{error['runId']}/retry"))["status"] == "completed"
    assert note_names(operator) == ["inner", "last", "outer", "updated"]
    refused(operator.post(f"/automation/probe/runs/{error['runId']}/retry"), 409, "RESOURCE_CONFLICT")


def test_a_screen_checks_its_inputs_and_the_run_keeps_the_version_that_it_began_with(operator):
    screen = node("ask", "screen", title="For {who}", fields=[{"name": "name", "required": True}])
    paused = ok(run(operator, screen, create("add", "old {name}"), given={"who": "you"}))
    path = f"/automation/probe/runs/{paused['runId']}"
    assert ok(operator.get(f"{path}/screen"))["screen"] == paused["screen"]
    assert (paused["status"], paused["screen"]["title"]) == ("paused", "For you")
    save(operator, flow("probe", screen, create("add", "new {name}"), inputs=["name"]))
    fields = refused(operator.post(f"{path}/resume", {"inputs": {"other": 1}}), 400, "VALIDATION_ERROR")["fields"]
    assert [(each["field"], each["code"]) for each in fields] == [("name", "required"), ("other", "unknown_field")]
    ok(operator.post(f"{path}/resume", {"inputs": {"name": "a"}}))
    refused(operator.post(f"{path}/resume", {"inputs": {"name": "a"}}), 404, "RESOURCE_NOT_FOUND")
    assert ok(trigger(operator, "probe", name="b"))["status"] == "completed"
    assert note_names(operator) == ["new b", "old a"]


def test_a_wait_holds_up_no_other_path_and_ends_by_itself_unless_it_is_cancelled(operator):
    keys = {"aside": [create("beside", "beside")], "more_edges": [edge("start", "beside")]}
    held = ok(run(operator, wait("hold", "{time}"), create("after", "after {time}"), given={"time": "P1D"}, **keys))
    assert note_names(operator) == ["beside"]
    assert ok(operator.post(f"/automation/probe/runs/{held['runId']}/cancel"))["cancelled"]
    assert ended(operator, "probe", ok(trigger(operator, "probe", time=20))["runId"])["status"] == "completed"
    assert note_names(operator) == ["after 20", "beside", "beside"]


def test_a_flow_that_is_switched_off_neither_starts_nor_goes_on(operator):
    held = ok(trigger(operator, save(operator, flow("switched", wait("hold")))))
    ok(operator.post("/automation/switched/toggle", {"enabled": False}))
    refused(trigger(operator, "switched"), 409, "FLOW_DISABLED")
    refused(operator.post(f"/automation/switched/runs/{held['runId']}/resume"), 409, "FLOW_DISABLED")


def test_a_connector_is_named_when_it_is_saved_and_nothing_catches_its_failure(operator):
    regions = {"try": region(node("post", "connector_action")), "catch": region(assign())}
    saved = ok(operator.put("/automation/probe", flow("probe", node("guard", "try_catch", **regions))))
    assert [each["name"] for each in saved["plan"]["notRun"]] == ["probe"]
    run_id = refused(trigger(operator, "probe"), 400, "FLOW_FAILED")["runId"]
    assert ended(operator, "probe", run_id)["steps"][-1]["error"]["code"] == "NO_EXECUTOR"


def test_a_repeated_request_starts_one_run(operator):
    save(operator, flow("probe", create("add", "{name}"), inputs=["name"]))
    answers = [
        operator.post("/automation/probe/trigger", {"name": name}, headers={"Idempotency-Key": "k"}) for name in "aab"
    ]
    assert ok(answers[0])["runId"] == ok(answers[1])["runId"]
    refused(answers[2], 422, "REQUEST_ID_REUSED")
    assert note_names(operator) == ["a"]


@pytest.mark.parametrize(
    ("nodes", "edges"),
    [
        ([assign(x=1), assign("again")], [edge("again", "set", type="back")]),
        ([assign(x="ab"), assign("again", x="{x}{x}")], [edge("again", "again", type="back")]),
        ([assign(x=1), assign("again", x=["{x}", "{x}"] * 8)], [edge("again", "again", type="back")]),
        ([node("self", "subflow", flowName="probe")], []),
    ],
    ids=["a cycle", "a growing text", "a growing list", "recursion"],
)
def test_a_runaway_ends_at_a_limit(operator, nodes, edges):
    assert "the limit" in refused(run(operator, *nodes, more_edges=edges), 400, "FLOW_FAILED")["message"]


@pytest.mark.parametrize(
    "bad",
    [
        node("drop", "delete_record", objectName="note", filters={"name": "a"}, multi=True),
        node("each", "loop", collection=[], body={"nodes": [assign("a"), assign("b")]}),
        wait("hold", "1 day"),
        assign(x={"dialect": "cel", "source": "1 +"}),
    ],
)
def test_a_flow_that_could_not_run_is_refused_when_it_is_saved(operator, bad):
    refused(operator.put("/automation/bad", flow("bad", bad)), 400, "VALIDATION_FAILED")
