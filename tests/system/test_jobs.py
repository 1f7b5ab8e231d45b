"""Jobs and streams in real processes, which are killed and cut off."""

import socket
from contextlib import ExitStack, closing

import httpx
import pytest
import sqlalchemy as sa

from tenon_rpc.contracts import SERVICES
from tenon_store.database import Database
from tenon_store.jobs.tables import chunks, jobs
from tenon_store.tables import row_security
from tests.support.jobs import count, lines_of, named, progress, start_import
from tests.support.processes import ACCOUNT, PATIENCE_SECONDS, Deployment, eventually
from tests.support.records import define
from tests.support.stack import ok

SETTINGS = {"OS_OUTBOUND": "127.0.0.1", "OS_SECRET_KEY": "k" * 32, **ACCOUNT}
RECORDS = 10_000


def execute(location, statement):
    with closing(Database(location)) as database, database.write() as tx:
        row_security.admit_all(tx)
        result = tx.execute(statement)
        rows = result.all() if result.returns_rows else None
        tx.commit()
    return rows


def with_gadgets(server):
    server.operator = server.sign_in()
    define(server, "gadget", {"name": "text"})
    return server.operator


def test_a_killed_job_goes_on_without_doubling_a_record(tmp_path, database_url):
    """On SQLite the process starts again. On PostgreSQL a second replica takes over."""
    settings = SETTINGS | {"OS_DATABASE_URL": database_url or ""}
    with ExitStack() as running:
        first = survivor = running.enter_context(Deployment(tmp_path / "first", forked=True, **settings))
        operator = with_gadgets(first)
        if database_url:
            survivor = running.enter_context(Deployment(tmp_path / "second", forked=True, **settings))
        job = start_import(operator, "gadget", named(RECORDS))
        eventually(lambda: progress(operator, job)[1])
        first.processes["all"].kill()
        end_lease = jobs.update().where(jobs.c.finished_at.is_(None)).values(due_at=0).returning(jobs.c.succeeded)
        [(done,)] = execute(database_url or first.data / "environment.db", end_lease)
        assert 0 < done < RECORDS
        if not database_url:
            first.processes["all"].start()
            first.wait_until_ready()
        operator = survivor.client(operator.token)
        eventually(lambda: progress(operator, job)[0] != "running")
        assert (progress(operator, job), count(operator, "gadget")) == (("succeeded", RECORDS, 0), RECORDS)


@pytest.mark.parametrize("apart", [False, True], ids=["together", "apart on postgres"])
def test_a_stream_that_breaks_off_never_passes_for_whole(tmp_path, request, apart):
    url = request.getfixturevalue("postgres").create_database() if apart else None
    with Deployment(
        tmp_path, database_urls=dict.fromkeys(SERVICES, url) if apart else None, forked=True, **SETTINGS
    ) as server:
        operator, location = with_gadgets(server), url or server.data / "environment.db"
        body = lines_of(named(40_000))
        for framing, sent in (
            (f"Content-Length: {len(body) + 1}", body),
            ("Transfer-Encoding: chunked", b"%x\r\n%b\r\n" % (len(body), body)),
        ):
            head = f"POST /api/v1/data/gadget/import/upload HTTP/1.1\r\nHost: tenon\r\n{framing}\r\n"
            with socket.create_connection(("127.0.0.1", server.http_port), PATIENCE_SECONDS) as connection:
                connection.sendall(f"{head}Authorization: Bearer {operator.token}\r\n\r\n".encode() + sent)
                eventually(lambda: execute(location, sa.select(chunks.c.position)))
            eventually(lambda: not execute(location, sa.select(jobs.c.id)))
        assert count(operator, "gadget") == 0

        job = ok(operator.post("/data/gadget/import/upload", content=iter([b'{"name": []}\n' * 600] * 2)), 202)["jobId"]
        eventually(lambda: progress(operator, job) == ("succeeded", 0, 1200))
        assert operator.get(f"/data/import/jobs/{job}/failures").text.count("\n") == 1200
        execute(location, chunks.update().where(chunks.c.position == 1000).values(sealed="damaged"))
        with pytest.raises(httpx.RemoteProtocolError):
            operator.get(f"/data/import/jobs/{job}/failures")
