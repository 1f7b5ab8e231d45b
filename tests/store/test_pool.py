import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from tenon_model.admission import requesters
from tenon_store.pool import ConnectionPool

MEMBER = requesters.of_member("organization", "user")


@pytest.mark.parametrize("broken", [False, True])
def test_a_members_calls_get_a_connection_in_the_order_in_which_they_asked(tmp_path, broken):
    order = []

    def use(name):
        connection = pool.take(MEMBER)
        order.append(name)
        give_back(connection)

    def give_back(connection):
        if broken:
            connection.invalidate()
        pool.give_back(connection)

    engine = sa.create_engine(f"sqlite:///{tmp_path}/a.db", poolclass=sa.NullPool)
    # Two of the three are reserved.
    with closing(ConnectionPool(engine, 3, lambda: 60)) as pool, ThreadPoolExecutor(3) as others:
        held = pool.take(MEMBER)
        for place, name in enumerate(("first", "second", "third"), 1):
            asking = others.submit(use, name)
            while pool._seats.waiting < place and not asking.done():
                time.sleep(0.001)
        assert order == []
        give_back(held)
        use("last")
    assert order == ["first", "second", "third", "last"]
