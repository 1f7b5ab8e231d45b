"""What a unit of work gives to code that runs inside a write."""

import pytest

from tenon_model.errors import Reason, TenonError
from tenon_records.write.writer import Writer
from tests.support.items import add_row
from tests.support.records import column, define
from tests.support.stack import ok, refused


@pytest.fixture
def after_each_run(stack, monkeypatch):
    """Has a function called with the unit, once a run's rows are written."""
    for name in "item", "other":
        define(stack, name, {"name": {"type": "text", "unique": True}})
    real = Writer.apply

    def install(function):
        def apply(self, run, **options):
            results = real(self, run, **options)
            function(self._unit, run)
            return results

        monkeypatch.setattr(Writer, "apply", apply)

    return install


def test_a_unit_starts_again_for_an_unknown_object_and_widens_for_a_known_one(operator, after_each_run):
    steps = []

    def use_other(unit, _):
        steps.append("asked")
        steps.append(unit.object("other").name)
        unit.after_commit(lambda: steps.append("committed"))

    after_each_run(use_other)
    add_row(operator, "item", name="a")
    add_row(operator, "item", name="b")
    assert steps == ["asked", "asked", "other", "committed", "asked", "other", "committed"]
    assert column(operator, "item") == ["a", "b"]


def test_a_callback_runs_only_for_what_was_committed(operator, after_each_run):
    called = []

    def refuse_b(unit, run):
        names = [operation.data["name"] for operation in run]
        unit.after_commit(lambda: called.extend(names))
        if "b" in names:
            raise TenonError(Reason.VALIDATION_FAILED, "No b.")

    after_each_run(refuse_b)
    refused(operator.post("/data/item", {"name": "b"}), 400, "VALIDATION_FAILED")
    records = [{"data": {"name": name}} for name in "abc"]
    ok(
        operator.post(
            "/data/item/batch", {"operation": "create", "records": records, "options": {"continueOnError": True}}
        )
    )
    assert called == column(operator, "item") == ["a", "c"]
