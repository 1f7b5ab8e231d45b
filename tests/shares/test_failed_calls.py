"""What a call has built is freed when it fails. A full collection is too rare to wait for."""

import gc

import pytest

from tenon_model.errors import Reason, TenonError
from tenon_records.write.operations import Operation
from tenon_records.write.writer import Writer
from tests.support.processes import eventually
from tests.support.records import define


def operations_in_memory():
    return sum(type(each) is Operation for each in gc.get_objects())


def run_out_of_time(*_):
    raise TenonError(Reason.SERVICE_UNAVAILABLE, "The deadline has passed.")


@pytest.mark.parametrize(("last", "status"), [({"name": {"not": "text"}}, 400), ({"name": "late"}, 503)])
def test_a_failed_batch_keeps_none_of_its_records(stack, monkeypatch, no_collections, last, status):
    define(stack, "item", {"name": "text"})
    if status == 503:
        monkeypatch.setattr(Writer, "_as_inserted", run_out_of_time)
    before = operations_in_memory()
    assert stack.operator.post("/data/item/createMany", [*[{"name": "a"}] * 100, last]).status_code == status
    eventually(lambda: operations_in_memory() <= before)  # its thread may end a moment after its answer
