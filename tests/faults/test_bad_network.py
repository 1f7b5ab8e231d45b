"""A network that delays, cuts and swallows, between the services and on the way to PostgreSQL."""

import itertools
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
import sqlalchemy as sa

from tenon_model.errors import OUTCOME_UNKNOWN, TenonError
from tenon_store.backends.postgres import liveness
from tenon_store.database import CONNECTIONS, Database
from tenon_store.locks import lock
from tenon_store.queries import Query
from tests.faults.effort import LONG, SEED
from tests.support.items import an_object, names, put, save
from tests.support.processes import Deployment, answers_ready, eventually
from tests.support.proxy import LossyProxy
from tests.support.records import column
from tests.support.stack import ok, refused


@pytest.fixture
def proxy(postgres, monkeypatch):
    monkeypatch.setattr(liveness, "SILENCE_SECONDS", 0.2)
    with closing(LossyProxy(f"127.0.0.1:{postgres.port}")) as proxy:
        yield proxy


def new_database(postgres, proxy):
    return postgres.create_database().replace(f"127.0.0.1:{postgres.port}", proxy.address)


@pytest.fixture
def database(postgres, proxy):
    """Its calls have no deadline, and the server never ends a silent session."""
    url = f"{new_database(postgres, proxy)}?options=-c%20idle_in_transaction_session_timeout%3D0"
    with closing(Database(url)) as database:
        yield database


@pytest.mark.parametrize("answer", [False, True], ids=["request", "answer"])
def test_a_swallowed_commit_is_503_and_the_next_write_goes_ahead(postgres, proxy, start_stack, answer):
    stack = start_stack(database_url=new_database(postgres, proxy))
    swallow = proxy.swallow
    commit = sa.engine.Connection.commit

    def swallowed(tx):
        if threading.current_thread() is threading.main_thread() and type(tx).__name__ == "WriteTransaction":
            swallow("COMMIT", answer)
        commit(tx)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sa.engine.Connection, "commit", swallowed)
        error = refused(put(stack.operator, "page", {"name": "first"}), 503, "SERVICE_UNAVAILABLE")
    assert OUTCOME_UNKNOWN in error["message"]
    save(stack.operator, "page", {"name": "second"})
    assert names(stack.operator, "page") == (["first", "second"] if answer else ["second"])


@pytest.mark.parametrize("answer", [False, True], ids=["request", "answer"])
def test_any_swallowed_statement_is_given_up_and_its_locks_are_freed(proxy, database, answer):
    with pytest.raises(TenonError, match="unavailable"), database.write() as tx:  # noqa: PT012
        lock(tx, "ledger")
        proxy.swallow("needle", answer)
        tx.exec_driver_sql("SELECT 'needle'")
    with database.write() as tx:
        lock(tx, "ledger")
    assert proxy.lost == 1


def test_a_statement_that_only_takes_long_is_waited_for(database):
    assert database.fetch(Query(sa.text("SELECT 1 FROM pg_sleep(1.5)"))) == [(1,)]


def test_idle_connections_that_the_network_has_forgotten_are_replaced(proxy, database):
    with ExitStack() as held:
        for _ in range(CONNECTIONS // 4):
            held.enter_context(database.read())
    with proxy.split():
        pass
    assert database.fetch(Query(sa.text("SELECT 1"))) == [(1,)]


class Writer:
    """Repeats each write with its request id until it is acknowledged."""

    def __init__(self, name, send):
        self.name, self._send, self.acknowledged, self.outages = name, send, [], 0

    def run(self, stop):
        for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            name = f"{self.name}_{number}"
            while not (answer := self._send(name, {"Idempotency-Key": name})).is_success:
                refused(answer, 503, "SERVICE_UNAVAILABLE")
                self.outages += 1
                time.sleep(0.05)
            self.acknowledged.append(name)
            time.sleep(0.05)


def test_no_acknowledged_write_is_lost_or_doubled_and_the_services_recover(tmp_path, postgres):
    chance, proxies, stop = random.Random(SEED), [], threading.Event()
    with ExitStack() as closing_all:

        def route(address):
            proxies.append(closing_all.enter_context(closing(LossyProxy(address))))
            return proxies[-1].address

        route(f"127.0.0.1:{postgres.port}")
        urls = {
            name: new_database(postgres, proxies[0]) for name in ("identity", "marketplace", "metadata", "automation")
        }
        urls["records"] = urls["metadata"]
        apart = closing_all.enter_context(Deployment(tmp_path, database_urls=urls, route=route, forked=True))
        operator = apart.sign_in()
        first = save(operator, "object", an_object("gadget"))["seq"]
        records, items = writers = [
            Writer("record", lambda name, headers: operator.post("/data/gadget", {"name": name}, headers=headers)),
            Writer("page", lambda name, headers: operator.put(f"/meta/page/{name}", {"name": name}, headers=headers)),
        ]
        threads = closing_all.enter_context(ThreadPoolExecutor(len(writers)))
        closing_all.callback(stop.set)
        running = [threads.submit(writer.run, stop) for writer in writers]

        def recovers(writer, future, more=2):
            wanted = len(writer.acknowledged) + more
            eventually(lambda: len(writer.acknowledged) >= wanted or (future.done() and future.result()), 120)

        def all_recover():
            for writer, future in zip(writers, running, strict=True):
                recovers(writer, future)

        for proxy in proxies:
            proxy.delay = lambda: chance.choice([0, 0, 0, 0.002, 0.01])
        for proxy in proxies:
            proxy.cut()
            all_recover()
        proxies[0].lose("COMMIT", times=5)
        all_recover()
        with ExitStack() as splits:
            for proxy in proxies[1:]:
                splits.enter_context(proxy.split())
            before = [writer.outages for writer in writers]
            eventually(lambda: all(writer.outages > count for writer, count in zip(writers, before, strict=True)))
        all_recover()
        if LONG:
            proxies[0].swallow("COMMIT")
            eventually(lambda: proxies[0].lost)
            all_recover()
        stop.set()
        for future in running:
            future.result()

        eventually(lambda: answers_ready(apart.http))
        assert Counter(column(operator, "gadget", limit=1000)) == Counter(records.acknowledged)
        assert sorted(names(operator, "page")) == sorted(items.acknowledged)
        assert ok(put(operator, "page", {"name": "last"}))["seq"] == first + len(items.acknowledged) + 1
