"""What one user writes stays text in another's console."""

import json

from playwright.sync_api import expect

from tests.browser.test_journeys import move
from tests.support.approvals import add
from tests.support.files import attach, upload
from tests.support.people import grant, new_user
from tests.support.stack import ok

TEXT = "<img src=x onerror=ran=1> ${globalThis.ran=1} [go](javascript:ran=1)"


def test_markup_links_and_expressions_in_users_text_do_not_run(examples, visit):
    examples.operator = operator = examples.sign_in()
    ok(grant(operator, lena := new_user(examples, "Lena"), "library_desk"), 201)
    ok(lena.post("/auth/update-user", {"name": "Lena <b>L</b> ${6*7}"}))
    author = add(operator, "library_author", name=f"Author {TEXT}")
    book = add(operator, "library_book", title="Title ${6*7}", author=author)
    ok(attach(operator, "library_book", book, upload(operator), file_name="File <b>F ${6*7}"), 201)
    named = json.dumps([ok(operator.get("/auth/get-session"))["user"]["id"]])
    add(lena, "sys_comment", thread_id=f"library_book:{book}", body=f"Comment ${{6*7}} {TEXT}", mentions=named)

    page = visit(examples).sign_in().page

    def shows(*texts):
        for text in texts:
            expect(page.get_by_text(text).first).to_be_attached()
        assert page.evaluate("window.ran") is None
        assert page.locator("img[src=x], a[href^='javascript:ran']").count() == 0
        assert [each for each in ("Title 42", "Comment 42", "F 42") if each in page.locator("body").inner_text()] == []

    page.goto(f"/_console/apps/library_app/library_book/record/{book}")
    shows("Comment ${6*7}", "Title ${6*7}", "Lena <b>L</b> ${6*7}", "Author <img")
    page.get_by_role("tab", name="Attachments").click()
    shows("File <b>F ${6*7}")
    move(page, f"/apps/library_app/library_author/record/{author}")
    shows("Created Author")
    move(page, "/apps/library_app/library_book")
    shows("Emma", "Title ${6*7}", "Author <img")
    move(page, "/apps/account/sys_inbox_message")
    shows("Lena <b>L</b> ${6*7} mentioned you")
