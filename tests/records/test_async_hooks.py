import threading

import pytest

from tenon_logic.hooks import HookRunner
from tenon_model import limits
from tenon_records.logic.worker import HookWorker
from tenon_store.jobs import hook_runs
from tests.support.hooks import API, hook, settle, until, waiting
from tests.support.items import add_row
from tests.support.records import column, define
from tests.support.stack import ok, refused

ASYNC = {"async": True}
COPY = "await ctx.api.object('trace').insert({name: ctx.result.title ?? ctx.result.name});"


@pytest.fixture
def shop(stack):
    define(stack, "item", {"name": "text", "note": "text"})
    define(stack, "trace", {"name": "text"})
    return stack


@pytest.fixture
def running(monkeypatch):
    """The worker runs nothing until this is set."""
    running, run_next = threading.Event(), HookWorker.run_next
    monkeypatch.setattr(HookWorker, "run_next", lambda self: run_next(self) if running.is_set() else 0.02)
    return running


def test_it_runs_once_for_what_was_committed_and_outlives_a_restart(running, shop, operator):
    hook(shop, "copy", "item", "afterInsert", COPY, API, priority=1, **ASYNC)
    hook(shop, "veto", "item", "afterInsert", "throw 'No'", condition="record.name == 'bad'")
    refused(operator.post("/data/item", {"name": "bad"}), 400, "VALIDATION_ERROR")
    add_row(operator, "item", name="a"), add_row(operator, "item", name="b")
    assert (len(waiting(shop)), column(operator, "trace")) == (2, [])
    shop.restart()
    running.set()
    settle(shop)
    assert column(operator, "trace") == ["a", "b"]


def test_a_run_that_is_cut_short_before_its_commit_takes_effect_once(shop, operator, monkeypatch):
    attempts, run = [], HookRunner.run

    def dying(*arguments, **keywords):
        run(*arguments, **keywords)
        attempts.append(1)
        if len(attempts) == 1:
            raise ConnectionError

    monkeypatch.setattr(HookRunner, "run", dying)
    monkeypatch.setattr("tenon_records.logic.worker._OUTAGE_MILLISECONDS", 1)
    hook(shop, "copy", "item", "afterInsert", COPY, API, **ASYNC)
    add_row(operator, "item", name="a")
    settle(shop)
    assert (len(attempts), column(operator, "trace")) == (2, ["a"])


def test_only_one_of_two_replicas_can_take_a_run(running, shop, operator):
    hook(shop, "copy", "item", "afterInsert", COPY, API, **ASYNC)
    add_row(operator, "item")
    taken = []
    for run in [hook_runs.HookRun(*waiting(shop)[0])] * 2:
        with shop.node.database("environment").write() as tx:
            hook_runs.earliest(tx)
            taken.append(hook_runs.take(tx, run) is not None)
            tx.commit()
    assert taken == [True, False]


def test_a_failure_leaves_the_write_alone_and_is_retried_by_the_policy(shop, operator, caplog):
    policy = {"maxRetries": 2, "backoffMs": 1}
    hook(shop, "copy", "item", "afterInsert", COPY + "throw 'No'", API, retryPolicy=policy, **ASYNC)
    add_row(operator, "item", name="a")
    until(lambda: "'copy' is given up after attempt 3" in caplog.text)
    settle(shop)
    assert (column(operator, "item"), column(operator, "trace")) == (["a"], [])


def test_a_hook_that_starts_itself_stops_at_the_depth_limit(shop, operator):
    hook(shop, "again", "item", "afterInsert", "await ctx.api.object('item').insert({})", API, **ASYNC)
    add_row(operator, "item")
    settle(shop)
    assert len(column(operator, "item")) == 16


def test_a_waiting_run_follows_a_rename_loses_purged_values_and_ends_with_its_hook(running, shop, operator):
    for name in ("copy", "removed"):
        hook(shop, name, "item", "afterInsert", COPY, API, **ASYNC)
    add_row(operator, "item", name="a", note="private")
    ok(operator.delete("/meta/hook/removed"))
    define(shop, "item", {"title": {"type": "text", "renamedFrom": "name"}}, parameters={"force": True})
    assert "private" in str(waiting(shop))
    ok(operator.post("/meta/_purge", {"object": "item"}))
    assert "private" not in str(waiting(shop))
    running.set()
    settle(shop)
    assert column(operator, "trace") == ["a"]


def test_a_waiting_run_has_options_under_their_present_values(running, shop, operator):
    def item(*options):
        fields = {"stage": {"type": "select"}, "tags": {"type": "multiselect"}}
        listed = [each | {"label": each["value"]} for each in options]
        define(
            shop,
            "item",
            {name: each | {"options": listed} for name, each in fields.items()},
            parameters={"force": True},
        )

    item({"value": "open"}, {"value": "done"})
    seen = "[ctx.previous.stage, ctx.input.stage, ctx.result.stage, ctx.result.tags].join()"
    hook(shop, "copy", "item", "afterUpdate", f"await ctx.api.object('trace').insert({{name: {seen}}});", API, **ASYNC)
    created = ok(operator.post("/data/item", {"stage": "open", "tags": ["open"]}), 201)
    ok(operator.patch(f"/data/item/{created['id']}", {"stage": "done"}))

    item({"value": "done", "renamedFrom": "open"}, {"value": "open", "renamedFrom": "done"})
    running.set()
    settle(shop)

    assert column(operator, "trace") == ["done,open,open,done"]


def test_an_organizations_backlog_is_bounded(running, shop, operator, monkeypatch):
    monkeypatch.setattr(limits, "WAITING_HOOKS", 2)
    hook(shop, "copy", "item", "afterInsert", COPY, API, **ASYNC)
    refused(operator.post("/data/item/createMany", [{}, {}, {}]), 429, "TOO_MANY_REQUESTS")
    ok(operator.post("/data/item/createMany", [{}, {}]), 201)
    refused(operator.post("/data/item", {}), 429, "TOO_MANY_REQUESTS")
