import json
from contextlib import closing

from typer.testing import CliRunner

from tenon_cli.main import app
from tenon_client import Client
from tests.support.stack import example, ok


def test_the_examples_flows_run_from_the_python_client_and_the_command(start_stack, tmp_path):
    stack = start_stack(artifacts=[example("library"), example("library-fines")])
    operator = stack.operator
    loan = next(each for each in ok(operator.get("/data/library_loan"))["records"] if not each["returned_on"])["id"]

    def runs(*words):
        settings = {"TENON_SERVER": stack.grpc_address, "TENON_TOKEN": operator.token, "XDG_CONFIG_HOME": str(tmp_path)}
        done = CliRunner().invoke(app, ["runs", *words], env=settings, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    with closing(Client(stack.grpc_address, operator.token)) as tenon:
        paused = tenon.runs.start("fines_late_return", {"recordId": loan})
        assert (paused.status, tenon.runs.screen(paused.run_id)) == ("paused", paused.screen)
        done = json.loads(runs("resume", paused.run_id, "--inputs", '{"days_late": 10}', "--json"))
        assert (done["status"], done["output"]) == ("completed", {"amount": 2})
        assert ok(operator.get(f"/data/library_loan/{loan}"))["record"]["returned_on"]
        assert [step.status for step in tenon.runs.get(paused.run_id).steps] == ["success"] * 5
        assert paused.run_id in runs("list", "fines_late_return", "--status", "completed")
        assert "create_record" in runs("show", paused.run_id)

        second = json.loads(runs("start", "fines_late_return", "--json"))["runId"]
        runs("cancel", second)
        assert [run.id for run in tenon.runs.all(status="cancelled")] == [second]
