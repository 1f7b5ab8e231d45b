from tests.support.flows import NOTE, create, flow, note_names, save, trigger, wait
from tests.support.stack import ok


def test_a_run_that_was_paused_in_a_backup_goes_on_in_the_other_database(new_place, kind, serve, file):
    first, other = map(new_place, (kind, "postgres" if kind == "sqlite" else "sqlite"))
    operator = serve(first).operator
    ok(operator.put("/meta/object/note", NOTE))
    run_id = ok(
        trigger(operator, save(operator, flow("held", create("a", "a"), wait("hold", "P1D"), create("b", "b"))))
    )["runId"]
    first.run("backup", file)
    other.run("restore", file)
    operator = serve(other).operator
    assert ok(operator.post(f"/automation/held/runs/{run_id}/resume"))["status"] == "completed"
    assert note_names(operator) == ["a", "b"]
