from contextlib import closing

from typer.testing import CliRunner

from tenon_cli.main import app
from tenon_client import Client
from tests.support.approvals import add, record_of, requests
from tests.support.record_flows import eventually
from tests.support.stack import OPERATOR, example, ok


def test_the_operator_decides_the_examples_approval_from_the_python_client_and_the_command(start_stack, tmp_path):
    stack = start_stack(artifacts=[example("library"), example("library-fines")])
    operator = stack.operator
    loan = ok(operator.get("/data/library_loan"))["records"][0]["id"]
    for days in 3, 40:
        add(operator, "fines_fine", name=f"{days} days", loan=loan, days_late=days)
    [request] = eventually(lambda: requests(operator))
    assert (request["viewer"]["can_act"], request["payload_display"]["loan"][:2]) == (True, "L-")

    def tenon_says(*words):
        settings = {"TENON_SERVER": stack.grpc_address, "TENON_TOKEN": operator.token, "XDG_CONFIG_HOME": str(tmp_path)}
        done = CliRunner().invoke(app, words, env=settings, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    assert "40 days" in tenon_says("approvals", "list", "--approver", OPERATOR)
    assert "days_late: 40" in tenon_says("approvals", "show", request["id"])
    assert "Approval requested" in tenon_says("inbox", "list", "--unread")
    tenon_says("inbox", "read", "--all")
    tenon_says("approvals", "comment", request["id"], "Was ill")
    assert "rejected" in tenon_says("approvals", "reject", request["id"])
    assert "Was ill" in tenon_says("approvals", "history", request["id"])
    assert [record_of(operator, request)[key] for key in ("review", "amount")] == ["rejected", 0]
    with closing(Client(stack.grpc_address, operator.token)) as tenon:
        assert [(each.status, each.payload["amount"]) for each in tenon.approvals.all()] == [("rejected", 8)]
        assert [each.action for each in tenon.approvals.actions(request["id"])] == ["submit", "comment", "reject"]
        assert [each.read for each in tenon.inbox.all()] == [True]
