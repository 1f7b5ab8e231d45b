from playwright.sync_api import expect

from tests.support.approvals import add, record_of, requests
from tests.support.record_flows import eventually
from tests.support.stack import ok


def test_the_operator_approves_the_examples_large_fine_in_the_console(examples, visit):
    operator = examples.sign_in()
    loan = ok(operator.get("/data/library_loan"))["records"][0]["id"]
    add(operator, "fines_fine", name="Lost in a move", loan=loan, days_late=40)
    [request] = eventually(lambda: requests(operator))
    page = visit(examples).sign_in().page
    page.goto("/_console/apps/fines_app/system/approvals")
    row = page.get_by_role("row").filter(has_text="Lost in a move")
    row.hover()
    row.get_by_role("button", name="Approve").click()
    page.get_by_role("alertdialog").get_by_role("button", name="Approve").click()
    expect(page.get_by_text('Approved "Lost in a move"')).to_be_visible()
    assert record_of(operator, request)["review"] == "approved"
