import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest
import sqlalchemy as sa

from tenon.metadata.v1.items_pb2 import SaveItemRequest
from tenon.metadata.v1.items_pb2_grpc import ItemServiceStub
from tenon_metadata.ledger.head import lock_head
from tenon_model import limits
from tenon_model.errors import Reason, TenonError
from tenon_rpc.messages import to_json
from tests.support.items import (
    P,
    a_view,
    an_artifact,
    an_object,
    install,
    item,
    names,
    problems,
    put,
    revision,
    save,
    stored,
)
from tests.support.stack import refused


def test_a_bad_seed_row_takes_the_items_and_tables_with_it(stack, operator):
    before = stored(stack)
    records = [{"name": "Good", "size": 1}, {"name": "Bad", "size": "big"}]
    artifact = an_artifact(
        P, objects=[an_object("gadget", size="number")], data=[{"object": "gadget", "records": records}]
    )
    error = refused(operator.post("/marketplace/install-local", {"manifest": artifact}), 422, "INVALID_METADATA")
    assert "records[1].size" in error["issues"][0]["path"]
    assert (stored(stack), names(operator, "object"), problems(stack)) == (before, [], [])


def test_a_write_that_outlives_its_deadline_is_not_committed(stack, operator, monkeypatch):
    request = SaveItemRequest(type="page", name="home", item=to_json({}))
    ended, call = threading.Event(), stack.node.host.call

    def call_and_tell(*arguments):
        try:
            return call(*arguments)
        finally:
            ended.set()

    monkeypatch.setattr(stack.node.host, "call", call_and_tell)
    with stack.node.database("environment").write() as tx:
        lock_head(tx)
        with pytest.raises(TenonError) as late:
            operator.stub(ItemServiceStub).SaveItem(request, timeout=0.3)
        ended.wait(10)  # the server's clock on the call starts a little after the caller's
    assert late.value.reason is Reason.SERVICE_UNAVAILABLE
    assert save(operator, "page", {"name": "other"})["seq"] == 1
    assert names(operator, "page") == ["other"]


def test_writers_queue_up_to_a_limit_while_reads_go_on(stack, operator):
    save(operator, "page", {"name": "home"})
    with ThreadPoolExecutor(limits.QUEUED_WRITERS + 1) as pool:
        with stack.node.database("environment").write() as tx:
            lock_head(tx)
            writes = [
                pool.submit(put, operator, "page", {"name": f"page_{n}"}) for n in range(limits.QUEUED_WRITERS + 1)
            ]
            refused(next(as_completed(writes)).result(), 429, "TOO_MANY_REQUESTS")
            assert item(operator, "page", "home")["name"] == "home"
        assert sum(write.result().is_success for write in writes) == limits.QUEUED_WRITERS
    assert (revision(operator), problems(stack)) == (limits.QUEUED_WRITERS + 1, [])


def test_saving_a_view_runs_no_statement_that_scans_the_ledger(start_stack):
    stack = start_stack()
    install(stack.operator, an_artifact(P, objects=[an_object("gadget")], viewItems=[a_view("gadget.all")]))
    database, statements = stack.node.database("environment"), []
    database.close()  # so that every connection from here on is a new one, and traced
    sa.event.listen(database._engine, "connect", lambda connection, _: connection.set_trace_callback(statements.append))
    for view in (a_view("gadget.all", label="Ours"), a_view("gadget.mine"), a_view("gadget.mine", label="Again")):
        save(stack.operator, "view", view)
        item(stack.operator, "view", view["name"])

    ran = [statement for statement in statements if statement.startswith(("SELECT", "UPDATE", "DELETE"))]
    with database.read() as tx:
        steps = {step[-1] for statement in ran for step in tx.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}")}
    assert {step for step in steps if step.startswith("SCAN")} == {"SCAN ledger_head"}  # which has one row
    assert not any("by_package" in step for step in steps)
