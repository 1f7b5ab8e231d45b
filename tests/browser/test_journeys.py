"""People at work in the console, on the example apps. Each loads the page once, since that is what takes time."""

import re

from playwright.sync_api import expect

from tests.support.people import grant, new_user
from tests.support.record_flows import eventually
from tests.support.stack import ok


def move(page, path):
    """Inside the page, as its own links do."""
    page.evaluate(
        "url => { history.pushState({}, '', url); dispatchEvent(new PopStateEvent('popstate')); }", f"/_console{path}"
    )


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def find(client, name, **equal):
    return ok(client.get(f"/data/{name}", **equal))["records"][0]


def test_the_operator_fines_a_late_loan_approves_the_fine_and_looks_after_a_book(examples, visit):
    operator, visitor = examples.sign_in(), visit(examples).sign_in()
    page, loan = visitor.page, find(operator, "library_loan", card="C-1002")
    page.goto(f"/_console/apps/library_app/library_loan/record/{loan['id']}")
    press(page, "Return late")
    page.get_by_role("dialog").locator("input").fill("45")
    press(page, "Submit")
    [request] = eventually(
        lambda: [
            each for each in ok(operator.get("/approvals/requests"))["data"] if each["record_title"] == "45 days late"
        ]
    )
    expect(page.get_by_role("dialog")).to_be_hidden()
    move(page, f"/apps/fines_app/fines_fine/record/{request['record_id']}")
    press(page, "Approve")
    press(page, "Confirm")
    eventually(lambda: find(operator, "fines_fine", id=request["record_id"])["review"] == "approved")

    book = find(operator, "library_book", title="Emma")
    ok(operator.patch(f"/data/library_book/{book['id']}", {"genre": "gothic"}))
    move(page, f"/apps/library_app/library_book/record/{book['id']}")
    expect(page.get_by_text('Updated Book "Emma": Genre')).to_be_visible()
    page.get_by_role("tab", name="History").click()
    expect(page.get_by_role("tabpanel")).to_contain_text(re.compile("Operator.*Genre.*Novel.*Gothic"))
    page.get_by_role("tab", name="Attachments").click()
    page.locator("input[type=file]").set_input_files(
        {"name": "review.txt", "mimeType": "text/plain", "buffer": b"Witty"}
    )
    expect(page.get_by_text("5 B · text/plain")).to_be_visible()

    move(page, "/apps/library_app/dashboard/library_overview")
    expect(page.get_by_text("67%")).to_be_visible()
    move(page, "/apps/setup")
    expect(page.get_by_role("link", name="Admin page")).to_have_attribute("href", "/admin")

    # Each of these lists asks for its own columns at once, and not first for those of the list before it.
    for path, column in [("sys_activity", "Summary"), ("sys_user", "Email")]:
        move(page, "/apps/library_app/library_book")
        expect(page.get_by_role("columnheader", name="Genre")).to_be_visible()
        move(page, f"/apps/setup/{path}")
        expect(page.get_by_role("columnheader", name=column)).to_be_visible()
    assert visitor.refusals == []


def test_a_librarian_follows_a_mention_in_german_and_is_told_of_a_refused_reply(examples, visit):
    examples.operator = operator = examples.sign_in()
    ok(grant(operator, librarian := new_user(examples, "Lena"), "library_desk"), 201)
    loan = find(operator, "library_loan", card="C-1001")
    asked = {"thread_id": f"library_loan:{loan['id']}", "body": "Is it back?", "mentions": f'["{librarian.id}"]'}
    ok(operator.post("/data/sys_comment", asked), 201)
    visitor = visit(examples, locale="de-DE").sign_in(librarian.email)
    page = visitor.page
    page.goto("/_console/apps/library_app")
    expect(page.get_by_role("link", name="Bücher")).to_be_visible()
    expect(page.get_by_text("Schauerroman").first).to_be_visible()

    move(page, "/apps/account/sys_inbox_message")
    expect(page.get_by_role("row").filter(has_text="Operator mentioned you")).to_be_visible()
    move(page, "/apps/account/component/account/profile_card")
    page.locator("input[type=file]").set_input_files(
        {"name": "me.png", "mimeType": "image/png", "buffer": page.screenshot()}
    )
    eventually(lambda: (find(operator, "sys_user", id=librarian.id)["image"] or "").startswith("data:image/jpeg"))
    expect(page.get_by_role("main").last).to_contain_text("lena@example.com")

    move(page, f"/apps/library_app/library_loan/record/{loan['id']}")
    expect(page.get_by_text("Is it back?")).to_be_visible()
    page.locator("textarea").fill("Not yet")
    page.keyboard.press("Control+Enter")
    eventually(lambda: ok(operator.get("/data/sys_comment", author_name="Lena", body="Not yet"))["total"])
    assert visitor.refusals == []

    press(page, "Bearbeiten")
    page.get_by_label("Due on").fill("2000-01-01")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("A loan cannot be due before it begins.")
    page.get_by_label("Due on").fill("2999-01-01")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert find(operator, "library_loan", id=loan["id"])["due_on"] == "2999-01-01"

    page.locator("textarea").fill("x" * 100_001)
    with page.expect_event("dialog") as opened:
        # A real key's release would meet the prompt or the reload, and Playwright waits for that without a timeout.
        page.locator("textarea").dispatch_event("keydown", {"key": "Enter", "ctrlKey": True})
    assert opened.value.message.startswith("This was not saved. Comment")
    assert opened.value.default_value.startswith("xxx")
    with page.expect_event("load"):
        opened.value.dismiss()
