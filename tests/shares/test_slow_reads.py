"""An organization's slow queries take turns, and hold up neither its quick ones nor another's."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tenon_model import limits
from tenon_model.admission import interpreter
from tenon_records.access import slow_reads, transactions
from tenon_records.access.slow_reads import slow_read_pool
from tenon_records.access.statements import Statements
from tests.shares.test_admission import ENDLESS, founders
from tests.support.hooks import hook
from tests.support.people import new_organization
from tests.support.processes import eventually
from tests.support.records import define
from tests.support.stack import ok


@pytest.fixture
def pool(monkeypatch):
    pool = slow_read_pool(cores=2)
    monkeypatch.setattr(transactions, "slow_read_pool", lambda: pool)
    return pool


@pytest.fixture
def stack(pool, start_stack, database_url):
    return start_stack(database_url=database_url, posture="isolated")


def test_a_second_slow_query_waits_without_a_connection_and_is_then_served(stack, pool, monkeypatch):
    ann, bob = founders(stack)
    ok(ann.post("/data/item", {"name": "a"}), 201)
    real, slow = Statements.rows_within, threading.Event()

    def endless_on_trial(self, *given):
        found = real(self, *given)
        if slow.is_set() and self.seat.on_trial:
            self.rows(ENDLESS)
        return found

    monkeypatch.setattr(Statements, "rows_within", endless_on_trial)
    with ThreadPoolExecutor(5) as threads:
        with pool.take(requester=ann.requester):
            slow.set()
            scans = [threads.submit(ann.get, "/data/item") for _ in range(5)]
            eventually(lambda: pool.waiting == 5)
            assert stack.node.host.admission.reads.used == 0
            leases = stack.node.database("environment")._pool._lent.copy().values()
            assert ann.requester not in [lease.requester for lease in leases]
            assert ok(bob.get("/data/item"))["total"] == 0
            slow.clear()
            monkeypatch.setattr(limits, "SLOW_READ_SECONDS", 9)
            assert ok(ann.get("/data/item"))["total"] == 1
        assert [ok(scan.result())["total"] for scan in scans] == [1] * 5
    eventually(lambda: (pool.used, pool.waiting) == (0, 0))


def test_a_slow_querys_seat_stays_empty_while_short_calls_are_behind(stack, pool, monkeypatch):
    ann, bob = founders(stack)
    ok(ann.post("/data/item", {"name": "a"}), 201)
    monkeypatch.setattr(slow_reads, "_PAUSED_AFTER_SECONDS", 0)
    monkeypatch.setattr(interpreter, "_HEAVY_PAUSE_PER_SECOND", 1e6)
    with monkeypatch.context() as behind:
        behind.setattr(interpreter._precedence, "short_calls_end", lambda: math.inf)
        behind.setattr(interpreter._Work, "pause", lambda _: None)
        assert ok(ann.get("/data/item"))["total"] == 1
        assert pool.used == 1
        monkeypatch.setattr(limits, "SLOW_READ_SECONDS", 9)
        assert ok(ann.get("/data/item"))["total"] == 1
        assert ok(bob.get("/data/item"))["total"] == 0
    eventually(lambda: pool.used == 0)


def test_another_organization_gives_a_user_no_further_slow_read(start_stack, pool, monkeypatch):
    ann, _ = founders(start_stack(posture="isolated"))
    new_organization(ann, "second")
    real = Statements.rows_within
    monkeypatch.setattr(
        Statements, "rows_within", lambda self, *given: self.rows(ENDLESS) if self.seat.on_trial else real(self, *given)
    )
    with ThreadPoolExecutor(1) as threads, pool.take(requester=ann.requester):
        scan = threads.submit(ann.get, "/data/item")
        eventually(lambda: pool.waiting == 1)
    ok(scan.result())


def test_a_find_hooks_slow_query_waits_too_and_its_script_sees_no_error(stack, pool, monkeypatch):
    ann, _ = founders(stack)
    define(stack, "other", {"name": "text"})
    source = "try { await ctx.api.object('other').find() } catch (error) { throw 'It failed' }"
    hook(stack, "looks", "item", "beforeFind", source, ["api.read"])
    record_id = ok(ann.post("/data/item", {"name": "a"}), 201)["id"]
    real = Statements.rows_within
    monkeypatch.setattr(
        Statements, "rows_within", lambda self, *given: self.rows(ENDLESS) if self.seat.on_trial else real(self, *given)
    )
    with ThreadPoolExecutor(1) as threads, pool.take(requester=ann.requester):
        read = threads.submit(ann.get, f"/data/item/{record_id}")
        eventually(lambda: pool.waiting == 1)
    assert ok(read.result())["record"]["name"] == "a"
