"""Moving about the admin page, by the roles and labels that a screen reader would find."""

from playwright.sync_api import expect

from tests.support.stack import PASSWORD

WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 375, "height": 740}


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def row(within, text):
    return within.get_by_role("row").filter(has_text=text)


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def fill(within, **by_label):
    for label, value in by_label.items():
        within.get_by_label(label.replace("_", " "), exact=True).fill(value)


def confirm(page, name):
    """Presses a dialog's button, and waits until it has gone through."""
    press(page.get_by_role("dialog"), name)
    expect(page.get_by_role("dialog")).to_have_count(0)


def sign_in(page, email, password=PASSWORD):
    fill(page, Email=email, Password=password)
    page.keyboard.press("Enter")


def menu(page):
    expect(links := page.get_by_role("navigation").get_by_role("link")).not_to_have_count(0)
    return links.all_inner_texts()


def check_screen(page):
    """It has loaded without an error, and fits a phone."""
    expect(page.get_by_role("heading", level=1, include_hidden=True)).to_be_visible()
    expect(page.get_by_role("status", name="Loading")).to_have_count(0)
    expect(page.get_by_role("button", name="Try again")).to_have_count(0)
    page.set_viewport_size(NARROW)
    overflowing = "[...document.querySelectorAll('html, dialog')].some((each) => each.scrollWidth > each.clientWidth)"
    assert not page.evaluate(overflowing), page.url
    page.set_viewport_size(WIDE)
