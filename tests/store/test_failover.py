from tests.support.items import add_row, names
from tests.support.postgres import Postgres, find_binaries
from tests.support.records import column, define
from tests.support.stack import ok, refused


def test_tenon_waits_for_a_standbys_promotion_and_then_serves_only_what_it_has(postgres, start_stack, request):
    primary = Postgres(find_binaries())  # the shared one has too many databases to copy
    request.addfinalizer(primary.destroy)
    url = primary.create_database()
    define(stack := start_stack(database_url=url), "note", {"name": "text"})
    add_row(stack.operator, "note", name="kept")
    with primary.lagging_standby() as standby:
        hosts = f"host=127.0.0.1:{standby.port}&host=127.0.0.1:{primary.port}"
        stack.restart(OS_DATABASE_URL=f"postgresql://tenon@/{url.rpartition('/')[2]}?{hosts}")
        define(stack, "lost", {"name": "text"})
        add_row(stack.operator, "lost", name="lost")

        primary.stop()
        refused(stack.operator.get("/data/note"), 503, "SERVICE_UNAVAILABLE")
        standby.admin("SELECT pg_promote()")
        ok(stack.operator.get("/ready"))
        refused(stack.operator.get("/data/lost"), 404, "OBJECT_NOT_FOUND")
        define(stack, "new", {"name": "text"})
        assert sorted(names(stack.operator, "object")) == ["new", "note"]
        assert column(stack.operator, "note") == ["kept"]
