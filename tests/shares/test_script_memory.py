"""The memory of running scripts is bounded, for one call and for the process."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tenon_model import limits
from tenon_model.admission import context, memory, requesters
from tenon_model.admission.requesters import SYSTEM
from tenon_rpc import deadlines
from tests.support.hooks import API, a_hook
from tests.support.items import save
from tests.support.processes import eventually
from tests.support.records import define
from tests.support.stack import ok, refused

MB = 2**20


@pytest.fixture
def stack(start_stack, database_url):
    stack = start_stack(database_url=database_url)
    for name in ("plain", "outer", "inner"):
        define(stack, name, {"size": "number", "inner_size": "number"})
    return stack


def allocating(stack, name, memory_mb, then=""):
    source = f"const kept = new Uint8Array((ctx.input.size ?? 0) * 2 ** 20); {then}; ctx.input.size = kept.length"
    document = a_hook(f"of_{name}", name, "beforeInsert", source, API)
    document["body"]["memoryMb"] = memory_mb
    save(stack.operator, "hook", document)


def nesting(stack, outer_mb, inner_mb):
    allocating(stack, "inner", inner_mb)
    allocating(stack, "outer", outer_mb, "await ctx.api.object('inner').insert({size: ctx.input.inner_size})")


def test_a_script_waits_for_memory_with_no_lock_and_takes_effect_once(stack):
    nesting(stack, 32, 128)
    pool, operator = memory.script_pool, stack.operator
    with ThreadPoolExecutor() as threads:
        with pool.take(pool.capacity - 64 * MB, requester=SYSTEM) as taken:  # which leaves room for the outer one
            writing = threads.submit(operator.post, "/data/outer/createMany", [{}, {}])
            eventually(lambda: pool.waiting == 1)
            assert pool.used == taken.amount
            ok(operator.post("/data/plain", {}), 201)
        ok(writing.result(), 201)
    assert [ok(operator.get(f"/data/{name}"))["total"] for name in ("outer", "inner")] == [2, 2]
    assert pool.used == 0


def test_nested_scripts_share_one_bound_by_what_they_hold(stack, monkeypatch):
    monkeypatch.setattr(limits, "NESTED_SCRIPTS_MEMORY_MB", 40)
    nesting(stack, 40, 40)
    for outer, inner in ((25, 1), (1, 25)):
        ok(stack.operator.post("/data/outer", {"size": outer, "inner_size": inner}), 201)
    for outer, inner in ((25, 25), (35, 0)):
        answer = stack.operator.post("/data/outer", {"size": outer, "inner_size": inner})
        details = refused(answer, 422, "SCRIPT_FAILED")
        assert (details["hook"], details["limit"]) == ("of_inner", "memory")
    assert memory.script_pool.used == 0


def test_calls_that_each_need_more_than_they_hold_all_end_within_the_pool():
    holding, first, seen = threading.Barrier(4, timeout=20), set(), []

    @memory.metered
    def work(name):
        memory.require_for_scripts(64 * MB)
        if name not in first:
            first.add(name)
            holding.wait()
        memory.require(limits.ANSWER_BYTES)
        memory.require_for_scripts(256 * MB)
        seen.append(memory.script_pool.used)

    def call(name):
        with context.setting(context.requester, requesters.of_member(name, name)), deadlines.within(20):
            work(name)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(call, "abcd"))
    assert len(seen) == 4
    assert 256 * MB <= min(seen) <= max(seen) <= memory.script_pool.capacity
    assert memory.script_pool.used == memory.pool.used == 0
