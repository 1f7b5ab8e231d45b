"""`async` hooks in real processes, which are killed."""

from contextlib import ExitStack

from tests.support.hooks import API, hook
from tests.support.jobs import count, named
from tests.support.processes import ACCOUNT, Deployment, eventually
from tests.support.records import column, create_many, define

RECORDS = 400


def test_each_takes_effect_once_across_a_kill(tmp_path, database_url):
    """On SQLite the process starts again. On PostgreSQL a second replica takes over."""
    settings = {"OS_SECRET_KEY": "k" * 32, "OS_DATABASE_URL": database_url or "", **ACCOUNT}
    with ExitStack() as running:
        first = survivor = running.enter_context(Deployment(tmp_path / "first", forked=True, **settings))
        first.operator = operator = first.sign_in()
        if database_url:
            survivor = running.enter_context(Deployment(tmp_path / "second", forked=True, **settings))
        for name in ("item", "trace"):
            define(first, name, {"name": "text"})
        source = "await ctx.api.object('trace').insert({name: ctx.result.name})"
        hook(first, "copy", "item", "afterInsert", source, API, **{"async": True})
        create_many(operator, "item", named(RECORDS))
        eventually(lambda: count(operator, "trace"))
        first.processes["all"].kill()
        if not database_url:
            first.processes["all"].start()
            first.wait_until_ready()
        reader = survivor.client(operator.token)
        eventually(lambda: count(reader, "trace") >= RECORDS)
        assert column(reader, "trace", orderBy="name") == [record["name"] for record in named(RECORDS)]
