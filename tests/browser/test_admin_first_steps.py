"""The admin page as `make run` serves it: one organization, and no mail server."""

from playwright.sync_api import expect

from tests.support.admin_page import confirm, fill, menu, press, row, sign_in
from tests.support.items import P, a_view, add_row, an_object, create_package, item, rows, save
from tests.support.people import invite
from tests.support.stack import PASSWORD, ok


def test_someone_joins_by_a_link_is_removed_and_joins_again(examples, visit):
    page, theirs = visit(examples).sign_in().page, visit(examples).page
    dialog = page.get_by_role("dialog")
    page.goto("/admin/people")
    press(page, "Invite someone")
    fill(dialog, Email="ann@example.com")
    press(dialog, "Invite")
    theirs.goto(dialog.get_by_role("status", name="Invitation link").inner_text())
    fill(theirs, Your_name="Ann", Password=PASSWORD)
    press(theirs, "Create account and join")
    expect(theirs.get_by_role("heading", name="Welcome")).to_be_visible()

    page.reload()
    press(row(page, "ann@example.com"), "Remove")
    confirm(page, "Remove")
    theirs.goto("/admin")
    assert menu(theirs) == ["Your account"]

    theirs.goto(f"/admin/join#{invite(examples.sign_in(), 'ann@example.com')}")
    press(theirs, "Join")
    expect(theirs.get_by_role("heading", name="Welcome")).to_be_visible()


def test_a_first_password_opens_nothing_but_the_form_that_changes_it(examples, visit):
    ok(examples.sign_in().post("/auth/admin/create-user", {"email": "bo@example.com", "password": "a first one"}))
    page = visit(examples).page
    page.goto("/admin")
    sign_in(page, "bo@example.com", "a first one")
    expect(page.get_by_role("heading", name="Choose your own password")).to_be_visible()
    fill(page, Current_password="a first one", New_password=PASSWORD)
    press(page, "Change password")
    assert "Your account" in menu(page)


def test_a_view_follows_a_field_that_is_called_renamed(examples, visit):
    operator = examples.sign_in()
    create_package(operator, P)
    save(operator, "object", an_object("task", note="text"), P)
    save(operator, "view", a_view("task.all", "note"), P)
    add_row(operator, "task", note="Tray 2")
    save(operator, "object", an_object("task", remark="text"), P, mode="draft")
    page = visit(examples).sign_in().page
    page.goto("/admin/drafts")
    press(page, "Review and publish")
    question = page.get_by_label("field note is gone")
    expect(question.get_by_role("option")).to_have_text(["Removed", "Renamed to remark"])
    question.select_option("remark")
    press(page, "Show the plan")
    confirm(page, "Publish")
    assert rows(operator, "task")[0]["remark"] == "Tray 2"
    assert item(operator, "view", "task.all")["config"]["columns"] == [{"field": "remark"}]
