"""OS_DATABASE_CONNECTIONS, and the defaults that must fit a stock PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tenon_model.errors import BootError
from tenon_rpc.services import SERVICES
from tenon_server.connections import SMALLEST_POOL, most_workers, pool_sizes
from tenon_server.settings import Settings
from tests.support.stack import example, ok

STOCK = 100 - 3
SHAPE = {"sharingModel": "private", "fields": {"name": {"type": "text"}}}


def test_two_replicas_of_every_service_fit_a_stock_server():
    assert 2 * sum(size for name in SERVICES for size in pool_sizes(None, [name]).values()) == 88 < STOCK


@pytest.mark.parametrize("workers", range(1, most_workers(None) + 1))
def test_one_command_with_its_workers_fits_a_stock_server(workers):
    sizes = pool_sizes(None, SERVICES, workers)
    assert workers * sum(sizes.values()) < STOCK
    assert min(sizes.values()) >= SMALLEST_POOL


@pytest.mark.parametrize(("setting", "workers"), [(16, 1), (17, 1), (33, 2), (100, 3), (1000, 8)])
def test_the_pools_never_come_to_more_than_the_setting(setting, workers):
    sizes = pool_sizes(setting, SERVICES, workers)
    assert setting - 5 * workers < workers * sum(sizes.values()) <= setting
    assert min(sizes.values()) >= SMALLEST_POOL
    assert most_workers(setting) >= workers


def test_a_service_on_its_own_has_all_of_the_setting():
    assert pool_sizes(30, ["marketplace"]) == {"catalog": 30}
    assert pool_sizes(1, ["registry"]) == pool_sizes(None, []) == {}


@pytest.mark.parametrize(
    ("setting", "services", "workers"), [(3, ["records"], 1), (15, SERVICES, 1), (31, SERVICES, 2), (None, SERVICES, 6)]
)
def test_too_few_connections_stop_the_boot(setting, services, workers):
    with pytest.raises(BootError, match="OS_DATABASE_CONNECTIONS"):
        pool_sizes(setting, services, workers)


@pytest.mark.parametrize("value", ["0", "-4", "many", "4.5"])
def test_the_setting_is_a_positive_whole_number(value):
    with pytest.raises(BootError, match="OS_DATABASE_CONNECTIONS"):
        Settings.read({"OS_DATABASE_CONNECTIONS": value})


def test_the_fewest_connections_serve_installs_writes_and_reads_at_once(start_stack, postgres, postgres_template):
    url = postgres_template.create_database()
    stack = start_stack(database_url=url, OS_DATABASE_CONNECTIONS="16")
    operator = stack.operator
    ok(operator.put("/meta/object/note", {"name": "note", **SHAPE}))

    def work(number):
        name = f"thing{number}"
        ok(operator.put(f"/meta/object/{name}", {"name": name, **SHAPE}))
        if number == 0:
            ok(operator.post("/marketplace/install-local", {"manifest": example("library")}))
        made = ok(operator.post("/data/note", {"name": name}), 201)["id"]
        assert ok(operator.get(f"/data/note/{made}"))["record"]["name"] == name

    with ThreadPoolExecutor(12) as threads:
        list(threads.map(work, range(12)))

    assert ok(operator.get("/data/note"))["total"] == 12
    [(opened,)] = postgres.admin(f"SELECT count(*) FROM pg_stat_activity WHERE datname = '{url.rpartition('/')[2]}'")
    assert opened <= 16
