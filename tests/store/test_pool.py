import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from tenon_store.pool import Pool


@pytest.mark.parametrize("broken", [False, True])
def test_callers_get_a_connection_in_the_order_in_which_they_asked(tmp_path, broken):
    asking, order = threading.Semaphore(0), []

    def patience():  # asked for under the pool's lock, so the caller is in line before the next one gets in
        asking.release()
        return 60

    def use(name):
        connection = pool.take()
        order.append(name)
        give_back(connection)

    def give_back(connection):
        if broken:
            connection.invalidate()
        pool.give_back(connection)

    engine = sa.create_engine(f"sqlite:///{tmp_path}/a.db", poolclass=sa.NullPool)
    with closing(Pool(engine, 1, patience)) as pool, ThreadPoolExecutor(3) as others:
        held = pool.take()
        asking.acquire()
        for name in ("first", "second", "third"):
            others.submit(use, name)
            asking.acquire()
        give_back(held)
        use("last")
    assert order == ["first", "second", "third", "last"]
