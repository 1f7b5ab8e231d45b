"""Logic that would never end: it gets a clear error, stores nothing half, and leaves other organizations their turn."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tenon_logic import scripts
from tenon_model import chains, limits
from tests.support import hooks
from tests.support.flows import flow, node, save, trigger
from tests.support.hooks import API, hook
from tests.support.items import add_row, rows
from tests.support.people import new_organization, new_user
from tests.support.record_flows import a_step, eventually, on_change, runs_of, settle
from tests.support.records import define
from tests.support.stack import Stack, ok, refused

RUNAWAYS = {
    "loop": ("while (true) {}", "cpu"),
    "memory": ("const all = []; while (true) all.push(new ArrayBuffer(4e6))", "memory"),
    "recursion": ("const down = (n) => down(n + 1) + 1; down(0)", "recursion"),
    "calls": ("while (true) await ctx.api.object('trace').insert({}).catch(() => {})", "cpu"),
}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("runaways"), posture="isolated")
    for name in ("item", "trace", "cell", "spore"):
        define(stack, name, {"name": "text"})
    stack.north, stack.south = (new_user(stack, name) for name in ("north", "south"))
    new_organization(stack.north, "north"), new_organization(stack.south, "south")
    yield stack
    stack.close()


@pytest.mark.usefixtures("no_collections")  # a full one can take a script's thread longer than these limits
@pytest.mark.parametrize("door", ["hook", "action", "node"])
@pytest.mark.parametrize("kind", RUNAWAYS)
def test_a_runaway_script_is_stopped_and_undone_and_another_organization_writes(world, monkeypatch, kind, door):
    monkeypatch.setattr(limits, "SOLE_WRITER_CPU_MS", 50)
    if kind == "calls":
        monkeypatch.setattr(limits, "SOLE_WRITER_TOTAL_MS", 200)
    begun, (source, limit) = threading.Event(), RUNAWAYS[kind]
    monkeypatch.setattr(scripts._Host, "_log", lambda *_: begun.set())
    source = f"ctx.log.info(''); await ctx.api.object('trace').insert({{}}); {source}"
    body, north = {"language": "js", "source": source, "capabilities": [*API, "log"]}, world.north
    with ThreadPoolExecutor(1) as pool:
        if door == "hook":
            hook(world, "wild", "item", "afterInsert", source, body["capabilities"], timeoutMs=30_000)
            answer = pool.submit(north.post, "/data/item", {})
        elif door == "action":
            ok(world.operator.put("/meta/action/wild", {"name": "wild", "label": "Wild", "body": body}))
            answer = pool.submit(north.post, "/actions/global/wild", {})
        else:
            answer = pool.submit(trigger, north, save(world.operator, flow("wild", node("run", "script", body=body))))
        assert begun.wait(30)
        add_row(world.south, "trace")
    if door == "node":
        assert "was stopped" in refused(answer.result(), 400, "FLOW_FAILED")["message"]
    else:
        error = refused(answer.result(), 422, "SCRIPT_FAILED")
        assert (error[door], error["limit"]) == ("wild", limit)
    assert rows(north, "item") == rows(north, "trace") == []


def test_a_flow_that_starts_itself_twice_ends_and_another_organizations_flow_runs(world, monkeypatch):
    monkeypatch.setattr(chains, "MAX_RECURSIONS", 6)
    divide = a_step("create_record", objectName="cell", fields={"name": "{name}"})
    on_change(world, "divide", "cell", "after-create", divide, divide, condition="name == 'wild'")
    on_change(world, "calm", "cell", "after-create", condition="name == 'calm'")
    add_row(world.north, "cell", name="wild")
    add_row(world.south, "cell", name="calm")

    eventually(lambda: runs_of(world.south, "calm", status="completed"))
    settle(world)
    failed = runs_of(world.north, "divide", status="failed")
    assert len(runs_of(world.north, "divide", status="completed")) == 1 + 2 + 6
    assert (len(rows(world.north, "cell")), len(failed)) == (1 + 2 * 9, 10)
    assert all("flow:divide > flow:divide > flow:divide" in run["error"] for run in failed)


def test_an_async_hook_that_starts_itself_twice_ends(world, monkeypatch, caplog):
    monkeypatch.setattr(chains, "MAX_RECURSIONS", 6)
    hook(
        world,
        "divide",
        "spore",
        "afterInsert",
        "await ctx.api.object('spore').insert([{}, {}])",
        API,
        **{"async": True},
    )
    for client in (world.north, world.south):
        add_row(client, "spore")
    hooks.settle(world)
    assert [len(rows(client, "spore")) for client in (world.north, world.south)] == [1 + 2 * 9] * 2
    assert caplog.text.count("is given up") == 20


def test_each_change_has_its_own_count_of_recursions(monkeypatch):
    monkeypatch.setattr(chains, "MAX_RECURSIONS", 1)
    recursions, (root, child, leaf) = chains.Recursions(), (chains.LogicStep("flow", "f", "o", each) for each in "abc")
    for _ in range(2):
        recursions.count("north", (), root)
        recursions.count("north", (root, child), leaf)
    with pytest.raises(chains.TenonError):
        recursions.count("north", (root, child), leaf)
