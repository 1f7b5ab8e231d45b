"""Record triggers, with each service in a process of its own."""

from tests.support.processes import eventually
from tests.support.record_flows import a_step, on_change
from tests.support.records import column, create_many, define


def test_each_change_starts_its_flow_once_although_automation_is_killed(apart):
    apart.operator = operator = apart.sign_in()
    for name in ("task", "note"):
        define(apart, name, {"name": "text"})
    on_change(
        apart, "copy", "task", "after-create", a_step("create_record", objectName="note", fields={"name": "{name}"})
    )
    names, automation = [f"n{number:02}" for number in range(80)], apart.processes["automation"]

    create_many(operator, "task", [{"name": name} for name in names[:70]])
    eventually(lambda: column(operator, "note"))
    automation.kill()
    create_many(operator, "task", [{"name": name} for name in names[70:]])
    automation.start()

    eventually(lambda: set(column(operator, "note", limit=1000)) == set(names))
    assert sorted(column(operator, "note", limit=1000)) == names
