"""Work on a table's rows ends once the client has gone, and stores nothing."""

import pytest

from tenon_model.admission import context
from tenon_model.errors import Reason
from tests.support.tables import define, refused

WORK = {
    "check": lambda tables: tables.save(define("note", {"name": {"type": "text", "maxLength": 5}})),
    "seed": lambda tables: tables.seed({"object": "note", "records": [{"name": "a"}, {"name": "b"}]}),
    "purge": lambda tables: tables.purge(),
}


@pytest.mark.parametrize("work", WORK)
def test_work_that_nobody_waits_for_is_given_up(tables, work):
    tables.save(define("note", {"name": "text", "old": "text"}))
    tables.seed({"object": "note", "name": "first", "records": [{"name": "kept", "old": "x"}]})
    tables.save(define("note", {"name": "text"}), force=True)
    before = tables.revision, tables.raw("note")
    with context.setting(context.wanted, lambda: False):
        refused(WORK[work], tables, reason=Reason.SERVICE_UNAVAILABLE)
    assert (tables.revision, tables.raw("note")) == before
    WORK[work](tables)
