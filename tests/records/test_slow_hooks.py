"""One organization's slow hooks hold up the others only so far."""

import threading
from types import SimpleNamespace

from tenon_model import limits
from tenon_records.logic import hooks, worker
from tenon_records.logic.worker import HookWorker
from tests.support.hooks import hook, settle, until, waiting
from tests.support.items import add_row
from tests.support.jobs import named
from tests.support.people import new_organization, new_user
from tests.support.records import column, create_many, define
from tests.support.stack import refused


def tenants(stack):
    define(stack, "item", {"name": "text"})
    hook(stack, "later", "item", "afterInsert", "return", **{"async": True})
    owners = [new_user(stack, name) for name in ("north", "south")]
    return [(owner, new_organization(owner, owner.email[:5])) for owner in owners]


def test_a_batch_holds_the_one_writer_only_so_long(start_stack, monkeypatch):
    operator = (stack := start_stack()).operator
    define(stack, "item", {"name": "text"})
    hook(stack, "slow", "item", "beforeInsert", "return", onError="log")
    seconds = iter(range(100))
    monkeypatch.setattr(hooks, "time", SimpleNamespace(thread_time=lambda: next(seconds)))
    most = limits.SOLE_WRITER_HOOKS_MS // 1000 + 1
    answer = operator.post(
        "/data/item/batch", {"operation": "create", "records": [{"data": each} for each in named(most + 1)]}
    )
    assert refused(answer, 503, "SERVICE_UNAVAILABLE")["hook"] == "slow"
    assert column(operator, "item") == []
    assert len(create_many(operator, "item", named(most))) == most


def test_an_async_hook_that_takes_long_keeps_no_other_organizations_waiting(start_stack, database_url, monkeypatch):
    (north, slow), (south, _) = tenants(stack := start_stack(posture="isolated", database_url=database_url))
    begun, ended, attempt = [], threading.Event(), HookWorker._try

    def held(self, run, name):
        if run.organization_id == slow:
            begun.append(run.id)
            ended.wait(30)
        attempt(self, run, name)

    monkeypatch.setattr(HookWorker, "_try", held)
    create_many(north, "item", named(2))
    until(lambda: begun)
    add_row(south, "item")
    until(lambda: [run.organization_id for run in waiting(stack)] == [slow] * 2)
    assert len(begun) == 1
    ended.set()
    settle(stack)


def test_a_turn_is_one_slow_run_or_many_quick_ones(start_stack, monkeypatch):
    workers, order, attempt = [], [], HookWorker._try
    monkeypatch.setattr(HookWorker, "start", lambda self: workers.append(self))
    (north, slow), (south, _) = tenants(start_stack(posture="isolated"))
    monkeypatch.setattr(worker, "time", SimpleNamespace(monotonic=lambda: order.count("S")))

    def noted(self, run, name):
        order.append("S" if run.organization_id == slow else "q")
        attempt(self, run, name)

    monkeypatch.setattr(HookWorker, "_try", noted)
    for owner in north, south:
        create_many(owner, "item", named(3))
    while not workers[0].run_next():
        pass
    assert "".join(order) in ("qqqSSS", "SqqqSS")
