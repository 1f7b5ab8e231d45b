import queue
import threading
from contextlib import ExitStack
from unittest.mock import Mock

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tenon_automation import tables, timers
from tenon_automation.leases import LeaseKeeper, LeaseLostError
from tenon_automation.store import Store
from tenon_automation.worker import Worker
from tenon_model import clock
from tenon_model.errors import Reason, TenonError
from tenon_store.backends import backend_of
from tenon_store.cipher import Cipher
from tenon_store.migrations import migrate


@pytest.fixture
def store(database):
    migrate(database, tables.SERIES, tables.VERSIONS)
    return Store(database, Cipher("a key"))


def test_the_migrations_equal_the_models_and_wall_every_table_that_has_an_organization(store):
    with store.read(None) as tx:
        context = MigrationContext.configure(tx, opts={"version_table": "automation_version"})
        assert compare_metadata(context, tables.metadata) == []
        walled = {name for name, table in tables.metadata.tables.items() if "organization_id" in table.c}
        assert backend_of(tx).row_security.protected_tables(tx) in (None, walled)


def test_a_timer_fires_until_its_handler_finishes_it_and_a_cancelled_or_later_one_does_not(store):
    keeper, fired = LeaseKeeper(store), queue.Queue()
    due = timers.TimerQueue(store, keeper)

    def ring(timer):
        if timer.attempts == 1:
            raise TenonError(Reason.SERVICE_UNAVAILABLE, "Not yet.")
        with store.write(timer.organization_id) as tx:
            timers.finish(tx, timer)
        fired.put((timer.key, timer.attempts))

    due.register("bell", ring)
    worker = Worker(store, keeper, Mock(is_suspended=lambda _: False, known_among=lambda _: set()), [due])
    with ExitStack() as running:
        running.callback(worker.stop)
        worker.start()
        with store.write("north") as tx:
            for key, delay in ("cancelled", 0), ("soon", 20), ("later", 3_600_000):
                timers.schedule(tx, "north", "bell", key, clock.now() + delay)
            timers.cancel(tx, "north", "bell", "cancelled")
        assert fired.get(timeout=30) == ("soon", 2)
    with store.read(None) as tx:
        assert [row.key for row in tx.execute(tables.timers.select())] == ["later"]


def test_a_timer_that_was_moved_while_it_fired_cannot_be_finished(store):
    due, fired = timers.TimerQueue(store, LeaseKeeper(store)), []
    due.register("bell", fired.append)
    with store.write("north") as tx:
        timers.schedule(tx, "north", "bell", "one", 1)
    assert due.claim("south") is None
    due.claim("north")()
    assert due.claim("north") is None
    with store.write("north") as tx:
        timers.schedule(tx, "north", "bell", "one", 2)
    with pytest.raises(LeaseLostError), store.write("north") as tx:
        timers.finish(tx, fired[0])


def test_an_organization_whose_work_is_stuck_holds_up_no_other(store):
    keeper, began, released = LeaseKeeper(store), queue.Queue(), threading.Event()
    due = timers.TimerQueue(store, keeper)

    def ring(timer):
        began.put(timer.organization_id)
        released.wait(60)

    due.register("bell", ring)
    worker = Worker(store, keeper, Mock(is_suspended=lambda _: False, known_among=lambda _: set()), [due])
    with ExitStack() as running:
        running.callback(worker.stop)
        running.callback(released.set)
        worker.start()
        for organization_id, count, expected in ("north", 40, 4), ("south", 1, 1):
            with store.write(organization_id) as tx:
                for number in range(count):
                    timers.schedule(tx, organization_id, "bell", str(number), 1)
            assert [began.get(timeout=30) for _ in range(expected)] == [organization_id] * expected
