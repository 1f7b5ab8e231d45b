from playwright.sync_api import expect

from tests.support.stack import OPERATOR, PASSWORD


def test_a_newcomer_signs_in_at_the_printed_address_and_no_script_can_read_their_token(examples, visit):
    visitor = visit(examples)
    page = visitor.page
    assert f"open {visitor.site}/\n" in examples.processes["all"].log.read_text()
    page.goto("/")
    page.get_by_label("Email").fill(OPERATOR)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_role("button", name="Sign In").click()
    expect(page.get_by_text("Library").first).to_be_visible()

    [cookie] = [each for each in visitor.context.cookies() if each["httpOnly"]]
    readable = page.evaluate(
        """async () => JSON.stringify([document.cookie, {...localStorage}, {...sessionStorage},
            await (await fetch("/api/v1/auth/get-session")).json()])"""
    )
    assert OPERATOR in readable
    assert cookie["value"] not in readable
