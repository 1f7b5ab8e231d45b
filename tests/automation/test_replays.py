"""A run is cut off at each of its commits and calls in turn, as by a kill, and is then taken up again."""

import itertools

import pytest

from tenon_automation import leases
from tenon_automation.flows import execution
from tenon_automation.flows.rows import RunRows
from tenon_model.errors import Reason, TenonError
from tenon_rpc.host import Host
from tests.support.flows import NOTE, create, ended, flow, node, note_names, region, save, trigger
from tests.support.stack import ok


def test_each_write_happens_once_wherever_the_run_is_cut_off(stack, monkeypatch):
    operator = stack.operator
    ok(operator.put("/meta/object/note", NOTE))
    save(operator, flow("child", create("add", "child {n}"), inputs=["n"]))
    own = {"objectName": "note", "filter": {"name": "count"}}
    increment = region(
        node("read", "get_record", **own),
        node("add", "update_record", **own, fields={"score": "{read.record.score + 1}"}, multi=True),
    )
    guarded = {
        "try": region(create("tried", "tried"), create("bad", "{unset}")),
        "catch": region(create("c", "caught")),
    }
    nodes = [
        node("first", "create_record", objectName="note", fields={"name": "count", "score": 0, "memo": "{NOW()}"}),
        node("twice", "loop", collection=[1, 2], body=increment),
        node("guard", "try_catch", retry={"maxRetries": 1, "backoffMs": 0}, **guarded),
        node("each", "map", collection=[1, 2], flowName="child", input={"n": "{item}"}),
    ]
    save(operator, flow("work", *nodes))
    left = 0

    def pass_a_point():
        nonlocal left
        if (left := left - 1) == 0:
            raise TenonError(Reason.SERVICE_UNAVAILABLE, "Cut off.")

    call, update = Host._call, RunRows.update

    def cut_after_a_call(self, method, request, headers):
        answer = call(self, method, request, headers)
        if method.service == "records" and headers.get("authorization", "").startswith("Bearer osa_"):
            pass_a_point()
        return answer

    def cut_before_a_commit(*arguments):
        pass_a_point()
        update(*arguments)

    monkeypatch.setattr(Host, "_call", cut_after_a_call)
    monkeypatch.setattr(RunRows, "update", cut_before_a_commit)
    monkeypatch.setattr(execution, "backoff", lambda _attempts: 0)
    for point in itertools.count(1):
        left = point
        assert ended(operator, "work", ok(trigger(operator, "work"))["runId"])["status"] == "completed"
        records = ok(operator.get("/data/note"))["records"]
        assert note_names(operator) == ["caught", "child 1", "child 2", "count", "tried"], point
        assert [record["score"] for record in records if record["name"] == "count"] == [2], point
        ok(operator.post("/data/note/deleteMany", {"ids": [record["id"] for record in records]}))
        if left > 0:
            break
    assert point > 15
    assert len(ok(operator.get("/automation/child/runs", limit=200))["runs"]) == 2 * point


class Killed(BaseException):
    pass


def test_the_run_of_a_process_that_died_is_finished_once_its_lease_ends(stack, monkeypatch):
    operator = stack.operator
    ok(operator.put("/meta/object/note", NOTE))
    save(operator, flow("work", create("a", "a"), create("b", "b")))

    def die(*_arguments):
        raise Killed

    with monkeypatch.context() as patched:
        patched.setattr(leases, "MILLISECONDS", 0)
        patched.setattr(RunRows, "update", die)
        with pytest.raises(Killed):
            trigger(operator, "work")
    stack.restart()
    [run] = ok(operator.get("/automation/work/runs"))["runs"]
    assert (ended(operator, "work", run["id"])["status"], note_names(operator)) == ("completed", ["a", "b"])
