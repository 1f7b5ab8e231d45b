import asyncio
import itertools
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tenon_model.admission import context, pools, requesters, usage
from tenon_model.admission.pools import Pool, PreemptivePool, TimeSlicedPool
from tenon_model.errors import Reason, TenonError
from tenon_rpc.admission import Admission

A, B = requesters.of_member("org_a", "ann"), requesters.of_member("org_b", "bob")


def fill(pool, requester):
    """Takes until it is refused."""
    leases = []
    while True:
        try:
            leases.append(pool.take(requester=requester, patience=0))
        except TenonError:
            return leases


def refusal(act):
    with pytest.raises(TenonError) as caught:
        act()
    return caught.value


def order_of_service(monkeypatch, arrivals):
    """The requesters in the order that one seat serves them. Each arrival is a requester and its seconds of work."""
    now, served, pool = [0.0], [], Pool("seats", 1)
    monkeypatch.setattr(pools, "monotonic", lambda: now[0])

    async def work(requester, seconds):
        with await pool.take_async(requester=requester):
            await asyncio.sleep(0)
            served.append(requester)
            now[0] += seconds

    async def all_at_once():
        await asyncio.gather(*(work(*arrival) for arrival in arrivals))

    asyncio.run(all_at_once())
    return served


def test_greedy_requesters_leave_room_for_another_and_for_the_operator():
    pool = Pool("seats", 20, reserved=4)
    assert [len(fill(pool, requesters.of_member(f"org_{n}", f"user_{n}"))) for n in range(6)] == [8, 4, 2, 1, 1, 0]
    assert (len(fill(pool, requesters.OPERATOR)), len(fill(pool, requesters.SYSTEM))) == (2, 2)


def test_neither_more_organizations_nor_more_members_give_a_larger_share():
    for requester in (
        lambda n: requesters.of_member(f"org_{n}", "ann"),
        lambda n: requesters.of_member("org_a", f"user_{n}"),
    ):
        pool = Pool("seats", 16)
        assert sum(len(fill(pool, requester(n))) for n in range(10)) == 8


def test_made_up_hops_leave_room_for_another_source():
    pool = Pool("seats", 64)
    assert sum(len(fill(pool, requesters.of_source("192.0.2.1", f"10.0.0.{n}"))) for n in range(50)) == 16
    assert len(fill(pool, requesters.of_source("192.0.2.2"))) == 16


def test_a_requester_waits_for_one_piece_of_anothers_backlog(monkeypatch):
    assert order_of_service(monkeypatch, [(A, 1)] * 5 + [(B, 1)]) == [A, B, A, A, A, A]


def test_long_work_counts_for_more(monkeypatch):
    served = order_of_service(monkeypatch, [(A, 10)] * 2 + [(B, 1)] * 30)
    assert 5 <= served.index(A, 1) <= 15


def outcomes_of_a_queue(monkeypatch, clients, seconds):
    """Each client calls again at once. A call has 30 s, and fails if they end before its work does."""
    now, outcomes, pool = [0.0], Counter(), Pool("seats", 1)
    monkeypatch.setattr(pools, "monotonic", lambda: now[0])
    pool._poll_seconds = 0

    async def client():
        while now[0] < 300:
            context.deadline.set(deadline := now[0] + 30)
            try:
                with await pool.take_async(requester=A):
                    for _ in range(10):  # in which the others see the time
                        await asyncio.sleep(0)
                    now[0] = max(now[0], min(now[0] + seconds, deadline))
                    outcomes["served" if now[0] < deadline else "cut short"] += 1
            except TenonError:
                outcomes["refused"] += 1

    async def all_at_once():
        await asyncio.gather(*(client() for _ in range(clients)))

    asyncio.run(all_at_once())
    return outcomes


def test_a_queue_that_is_longer_than_its_calls_can_wait_wastes_no_work(monkeypatch):
    outcomes = outcomes_of_a_queue(monkeypatch, clients=40, seconds=4)
    assert outcomes["served"] >= 300 / 4
    assert outcomes["cut short"] <= 1  # when the last clients stop
    assert outcomes["refused"]


def test_a_queue_that_its_calls_can_wait_out_refuses_none(monkeypatch):
    assert outcomes_of_a_queue(monkeypatch, clients=20, seconds=1.3).keys() == {"served"}


def test_a_waiter_is_refused_while_its_caller_still_listens(monkeypatch):
    now, pool = itertools.count(0, 0.01), Pool("seats", 1)
    monkeypatch.setattr(pools, "monotonic", lambda: next(now))
    pool._poll_seconds = 0
    with pool.take(requester=A), context.setting(context.deadline, 30):
        assert refusal(lambda: pool.take(requester=A)).reason is Reason.TOO_MANY_REQUESTS
    assert next(now) == pytest.approx(29, abs=0.1)


def test_long_work_counts_even_if_its_requester_asks_for_one_seat_at_a_time(monkeypatch):
    now, served, pool = [0.0], [], Pool("seats", 1)
    monkeypatch.setattr(pools, "monotonic", lambda: now[0])

    async def work(requester, seconds, times):
        for _ in range(times):
            with await pool.take_async(requester=requester):
                await asyncio.sleep(0)
                served.append(requester)
                now[0] += seconds

    async def all_at_once():
        await asyncio.gather(work(A, 100, 3), *(work(B, 1, 1) for _ in range(10)))

    asyncio.run(all_at_once())
    assert served == [A, *[B] * 10, A, A]
    assert not pool._debts


def test_a_full_queue_is_refused_with_a_time_to_retry_and_counted():
    pool = Pool("counted seats", 2, queue=0)
    with pool.take(requester=A):
        error = refusal(lambda: pool.take(requester=A))
        pool.take(requester=B).release()
    assert (error.reason, error.details) == (Reason.TOO_MANY_REQUESTS, {"retryAfterSeconds": 1})
    assert usage.totals()["counted seats", "org_a"].refused == 1


def test_only_so_many_organizations_are_counted_by_name(monkeypatch):
    monkeypatch.setattr(usage, "_named", set())
    for n in range(300):
        usage.of("many", requesters.of_member(f"org_{n}", "ann"), notable=True)
    assert sum(pool == "many" for pool, _ in usage.totals()) == usage.NAMED_ORGANIZATIONS + 1


def test_a_wait_ends_at_the_deadline_or_when_the_client_has_gone():
    pool = Pool("seats", 1)
    with pool.take(requester=A):
        with context.setting(context.deadline, time.monotonic() + 0.01):
            assert refusal(lambda: pool.take(requester=A)).reason is Reason.TOO_MANY_REQUESTS
        with context.setting(context.wanted, lambda: False):
            assert refusal(lambda: pool.take(requester=B)).reason is Reason.SERVICE_UNAVAILABLE
    assert (pool.used, pool.waiting) == (0, 0)


def test_a_lease_grows_only_within_its_share():
    pool = Pool("bytes", 100)
    with pool.take(30, requester=A), pool.take(5, requester=A) as growing:
        growing.resize(20)
        assert refusal(lambda: growing.resize(21)).reason is Reason.TOO_MANY_REQUESTS
        assert pool.used == 50


def test_a_waiting_call_gives_up_its_seat():
    seats, lock = Pool("seats", 1), Pool("locks", 1)

    def call():
        with seats.take(requester=A) as seat, context.setting(pools.seat, seat), lock.take(requester=A):
            return seats.used

    with ThreadPoolExecutor() as threads, lock.take(requester=B) as held:
        waiter = threads.submit(call)
        while not lock.waiting:
            time.sleep(0.001)
        seats.take(requester=A, patience=10).release()
        held.release()
        assert waiter.result() == 1


def test_a_time_slice_passes_on():
    pool = TimeSlicedPool("turns", 0.001)
    with pool.take(requester=A), pool.take(requester=B, patience=10):
        assert pool.used == 1
    assert pool.used == 0


def test_those_who_wait_for_a_time_slice_sleep_until_it_is_theirs(monkeypatch):
    monkeypatch.setattr(pools, "_POLL_SECONDS", 60)
    pool, looks = TimeSlicedPool("turns", 0.005), []

    def call():
        with context.setting(context.wanted, lambda: looks.append(1) is None):
            return pool.take(requester=A, patience=30)

    with ThreadPoolExecutor(20) as threads:
        leases = [each.result() for each in [threads.submit(call) for _ in range(20)]]
    assert len(looks) < len(leases)
    for lease in leases:
        lease.release()
    assert (pool.used, pool.waiting) == (0, 0)


@pytest.mark.parametrize(
    ("waiter", "after_seconds", "preempted"),
    [
        (requesters.of_member("org_d", "dan"), 0, [False, True, False, False]),
        (requesters.of_member("org_d", "dan"), 60, [False] * 4),
        (requesters.of_member("org_d", "bob"), 0, [False] * 4),
        (requesters.of_source("192.0.2.1"), 0, [False] * 4),
    ],
    ids=["holds nothing", "holders are recent", "holds a seat elsewhere", "stranger"],
)
def test_the_latest_lease_of_the_largest_holder_makes_way(waiter, after_seconds, preempted):
    pool = PreemptivePool("seats", 4, after_seconds=after_seconds)
    pool._poll_seconds = 0.001
    leases = [pool.take(requester=each) for each in (A, A, B, requesters.of_member("org_c", "cat"))]
    refusal(lambda: pool.take(requester=waiter, patience=0.05))
    assert [lease.preempted for lease in leases] == preempted
    for lease in leases:
        lease.release()
    assert not pool._holders


def test_threads_that_come_and_give_up_never_overdraw_or_leak():
    pool = Pool("bytes", 10, reserved=2, queue=2)

    def churn(seed):
        chance, most = random.Random(seed), 0
        for _ in range(100):
            requester = chance.choice([A, B, requesters.SYSTEM, requesters.of_source("192.0.2.1")])
            try:
                with pool.take(chance.randint(1, 9), requester=requester, patience=chance.random() / 1000):
                    most = max(most, pool.used)
                    time.sleep(0)
            except TenonError:
                pass
        return most

    with ThreadPoolExecutor(8) as threads:
        assert 0 < max(threads.map(churn, range(8))) <= 10
    assert (pool.used, pool.waiting, pool._accounts) == (0, 0, {})


def test_dozens_of_greedy_organizations_leave_calls_in_flight_for_another():
    pool = Admission().in_flight
    held = [len(fill(pool, requesters.of_member(f"org_{n}", f"user_{n}"))) for n in range(60)]
    assert held == [320, 64] + [4] * 58
    assert len(fill(pool, B)) == 4


def test_a_seat_that_is_only_tried_for_leaves_no_waiter_and_counts_no_refusal():
    pool = Pool("tried seats", 100, share=1)
    with context.setting(context.requester, A), pool.try_take():
        assert pool.try_take() is None
        assert (pool.used, pool.waiting) == (1, 0)
    assert not pool._accounts
    assert not any(total.refused for (name, _), total in usage.totals().items() if name == pool.name)


def test_work_that_acts_for_no_user_shares_nothing_across_organizations():
    pool = Pool("seats", 100, share=1)
    assert [len(fill(pool, requesters.of_member(name, ""))) for name in ("org_a", "org_b")] == [1, 1]
