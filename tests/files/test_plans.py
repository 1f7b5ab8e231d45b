"""Which indexes serve files and attachments, as each database's planner says of filled tables."""

import re

import sqlalchemy as sa

from tenon_store.files import tables
from tenon_store.tables import row_security
from tests.records.test_plans import statements  # noqa: F401
from tests.support.files import attach, download, upload
from tests.support.records import CRUD, column, create_many, define, holder
from tests.support.stack import ok

ROWS = 3_000
READS = r"(?:SEARCH|SCAN) (?:file\w*|[afh])\b.*|Seq Scan on file.*|(?:using|on) (?:ix_)?file.*\n.*Index Cond.*"
KEYS = r"\b(id|file_id|record_id|blob_id|due_at)\b"


def fill(stack, record_ids):
    """Copies the rows of one file for each of these records."""
    with stack.node.database_of("records").write() as tx:
        row_security.admit_all(tx)
        for table in tables.metadata.tables.values():
            row = tx.execute(table.select()).mappings().first()
            keys = {"id", "file_id", "record_id", "blob_id"} & row.keys()
            tx.execute(table.insert(), [dict(row) | dict.fromkeys(keys, each) for each in record_ids])
        tx.commit()


def test_no_use_of_one_file_reads_those_of_other_records(walled, database_url, request, statements, collect):  # noqa: F811
    define(walled, "doc", {"scan": "file"}, sharingModel="private", enable={"files": True})
    user = holder(walled, {"doc": CRUD}, walled.north.organization)
    ids = [each["id"] for each in create_many(user, "doc", [{}] * ROWS)]
    ok(user.post("/data/doc", {"id": "first", "scan": upload(user)}), 201)
    ok(attach(user, "doc", "first", upload(user)), 201)
    fill(walled, ids)
    if database_url:
        request.getfixturevalue("postgres").admin("ANALYZE", database_url.rpartition("/")[2])

    def explain(_connection, cursor, text, values, _context, many):
        if not many and re.match(r"(?s)(SELECT|UPDATE|DELETE).*\bfile", text):
            steps = cursor.execute(f"EXPLAIN {'' if database_url else 'QUERY PLAN'} {text}", values).fetchall()
            statements.append((text, "\n".join(step[-1] for step in steps)))

    statements.clear()
    sa.event.listen(sa.Engine, "before_cursor_execute", explain)
    try:
        ok(user.post("/data/doc", {"id": "own", "scan": (scan := upload(user))}), 201)
        made = ok(attach(user, "doc", "own", attached := upload(user)), 201)
        assert ok(user.get("/data/doc/own"))["record"]["scan"]["size"] == 5
        assert column(user, "sys_attachment", "id", where={"parent_object": "doc", "parent_id": "own"}) == [made["id"]]
        assert [download(user, each).status_code for each in (scan, attached)] == [200, 200]
        ok(user.patch("/data/doc/own", {"scan": attached}))
        ok(user.delete("/data/doc/own"))
        collect()
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", explain)
    steps = [(step, text) for text, plan in statements for step in re.findall(READS, plan)]
    assert len(steps) > 30
    assert [(step, text) for step, text in steps if not re.search(KEYS, step)] == []
