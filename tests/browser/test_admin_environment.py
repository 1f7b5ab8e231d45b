"""The operator's work on the admin page: packages, plans, commits, runs and deliveries."""

import json

import pytest
from playwright.sync_api import expect

from tests.support import flows
from tests.support.admin_page import card, check_screen, confirm, fill, follow, menu, press, row, sign_in
from tests.support.processes import ACCOUNT, Deployment, eventually
from tests.support.receivers import Receiver
from tests.support.stack import EXAMPLES, OPERATOR, example, ok

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    packages = ["--package", EXAMPLES / "library.json", "--package", EXAMPLES / "library-fines.json"]
    with Deployment(tmp_path_factory.mktemp("admin"), packages, OS_OUTBOUND="127.0.0.1", **ACCOUNT) as deployment:
        deployment.operator = deployment.sign_in()
        yield deployment


def test_the_operator_signs_in_by_keyboard_and_every_screen_loads_in_under_200_kb(server, visit):
    visitor = visit(server)
    page = visitor.page
    page.goto("/admin")
    check_screen(page)
    sign_in(page, OPERATOR, "not the password")
    expect(page.get_by_role("alert")).to_be_visible()
    sign_in(page, OPERATOR)

    graph = page.get_by_role("figure", name="Graph of the packages")
    expect(graph.get_by_role("link").filter(has_text="library_book")).to_contain_text("owns 3 objects")
    expect(graph).to_contain_text("needs ^1.0.0")
    expect(graph).to_contain_text("extends library_loan")
    expect(page.get_by_role("link", name="Open the apps")).to_have_attribute("href", "/_console/")

    opener = page.get_by_role("button", name="Install from a file")
    page.keyboard.press("Tab")
    expect(opener).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_label("Artifact")).to_be_focused()
    page.keyboard.press("Escape")
    expect(opener).to_be_focused()

    for section in menu(page):
        follow(page, section)
        check_screen(page)
    loaded = page.evaluate("performance.getEntries().map((each) => [each.name, each.decodedBodySize ?? 0])")
    assert (
        50_000 < sum(size for name, size in loaded if "/api/" not in name) < 200_000
    )  # even where nothing compresses it
    assert visitor.refusals == ["401 POST /api/v1/auth/sign-in/email"]

    page.set_viewport_size({"width": 375, "height": 740})
    press(page, "Menu")
    visitor.context.set_offline(True)
    follow(page, "Drafts")
    expect(page.get_by_role("alert")).to_be_visible()
    visitor.context.set_offline(False)
    press(page, "Try again")
    expect(page.get_by_text("Nothing waits to be published")).to_be_visible()

    press(page, "Menu")
    expect(link := page.get_by_role("link", name="Commits", exact=True)).to_be_visible()
    visitor.context.clear_cookies()
    link.evaluate_all("links => links[0]?.click()")  # a load that was still under way may have noticed first
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()


def shelf(version, **fields):
    manifest = example("library")["manifest"] | {"id": "com.example.shelf", "namespace": "shelf", "version": version}
    box = {"name": "shelf_box", "label": "Box", "fields": {name: {"type": kind} for name, kind in fields.items()}}
    return {"manifest": manifest | {"name": f"Shelf {MARKUP}"}, "objects": [box]}


def test_an_install_and_a_destructive_upgrade_go_through_their_plans_and_are_reverted(server, visit):
    operator, page = server.operator, visit(server).sign_in().page
    dialog = page.get_by_role("dialog")
    page.goto("/admin/packages")
    press(page, "Install from a file")
    content = json.dumps(shelf("1.0.0", name="text", note="text")).encode()
    page.get_by_label("Artifact").set_input_files({"name": "a.json", "mimeType": "application/json", "buffer": content})
    press(dialog, "Show the plan")
    expect(row(dialog, "shelf_box").first).to_contain_text("Create")
    assert operator.get("/data/shelf_box").status_code == 404
    confirm(page, "Install")
    expect(row(page, "com.example.shelf")).to_contain_text(MARKUP)
    ok(operator.post("/data/shelf_box", {"id": "b1", "name": "Maps", "note": "Fragile"}), 201)

    ok(operator.post("/marketplace/releases", {"artifact": shelf("2.0.0", name="text")}))
    follow(page, "Catalog")
    expect(row(page, "com.example.shelf")).to_contain_text("2.0.0")
    check_screen(page)
    press(page, "Upgrade")
    expect(dialog.get_by_role("alert")).to_contain_text("shelf_box.note")
    dialog.get_by_label("Go ahead anyway").check()
    expect(row(dialog, "shelf_box.note").get_by_role("cell")).to_have_text(["shelf_box.note", "Retire", "1"])
    dialog.locator("summary", has_text="shelf_box").click()
    expect(dialog).to_contain_text("fields.note")
    check_screen(page)

    ok(operator.put("/meta/object/note", flows.NOTE))  # so the plan on the screen is outdated
    dialog.get_by_label("I accept").check()
    press(dialog, "Install")
    expect(dialog).to_contain_text("Nothing was changed")
    assert ok(operator.get("/data/shelf_box/b1"))["record"]["note"] == "Fragile"
    dialog.get_by_label("I accept").check()
    fill(dialog, Message_for_the_commit="Drop the notes")
    confirm(page, "Install")
    assert "note" not in ok(operator.get("/data/shelf_box/b1"))["record"]

    follow(page, "Commits")
    follow(page, "Drop the notes")
    expect(card(page, "Changes")).to_contain_text("fields.note")
    check_screen(page)
    press(page, "Revert")
    confirm(page, "Revert")
    assert ok(operator.get("/data/shelf_box/b1"))["record"]["note"] == "Fragile"

    follow(page, "Packages")
    follow(page, f"Shelf {MARKUP}")
    check_screen(page)
    press(page, "Uninstall")
    dialog.get_by_label("I accept").check()
    confirm(page, "Uninstall")
    assert operator.get("/data/shelf_box").status_code == 404


def test_publishing_keeps_the_values_of_an_object_a_field_and_an_option_that_are_called_renamed(server, visit):
    def ticket(name, title, first):
        options = [{"value": value, "label": value} for value in (first, "done")]
        fields = {title: {"type": "text"}, "state": {"type": "select", "options": options}}
        return {"name": name, "label": "Ticket", "sharingModel": "private", "fields": fields}

    operator, package = server.operator, "com.example.desk"
    ok(operator.post("/packages", {"id": package, "name": "Desk", "version": "1.0.0", "namespace": "desk"}), 201)
    ok(operator.put("/meta/object/desk_ticket", ticket("desk_ticket", "title", "open"), package=package))
    ok(operator.post("/data/desk_ticket", {"id": "t1", "title": "Jammed", "state": "open"}), 201)
    ok(
        operator.put(
            "/meta/object/desk_issue", ticket("desk_issue", "subject", "active"), package=package, mode="draft"
        )
    )

    page = visit(server).sign_in().page
    dialog = page.get_by_role("dialog")
    page.goto("/admin/drafts")
    check_screen(page)
    press(page, "Review and publish")
    dialog.get_by_label("desk_issue is new").select_option("desk_ticket")
    dialog.get_by_label("field title is gone").select_option("subject")
    dialog.get_by_label("option open is gone").select_option("active")
    check_screen(page)
    press(dialog, "Show the plan")
    expect(row(dialog, "desk_issue.subject")).to_contain_text("Rename")
    check_screen(page)
    confirm(page, "Publish")
    record = ok(operator.get("/data/desk_issue/t1"))["record"]
    assert (record["subject"], record["state"]) == ("Jammed", "active")

    ok(operator.put("/meta/object/loose", ticket("loose", "title", "open")))
    ok(operator.post("/data/loose", {"id": "t2", "title": "Bent"}), 201)
    ok(operator.put("/meta/object/loose", ticket("loose", "subject", "open"), mode="draft"))
    page.reload()
    press(card(page, "In no package"), "Review and publish")
    dialog.get_by_label("field title is gone").select_option("subject")
    press(dialog, "Show the plan")
    confirm(page, "Publish")
    assert ok(operator.get("/data/loose/t2"))["record"]["subject"] == "Bent"


def test_a_failed_run_is_drawn_on_the_version_that_it_began_with_and_is_retried_and_cancelled(server, visit):
    operator = server.operator
    ok(operator.put("/meta/object/note", flows.NOTE))
    with Receiver() as receiver:
        receiver.answers["/rate"] = (500, {}, b"")
        steps = (
            flows.node("rate", "http", url=f"{receiver.url}/rate"),
            flows.wait("hold"),
            flows.create("write", "Done"),
        )
        flows.save(operator, flows.flow("rating", *steps))
        assert flows.trigger(operator, "rating").status_code == 400
        flows.save(operator, flows.flow("rating", flows.wait("later")))

        page = visit(server).sign_in().page
        page.goto("/admin/runs")
        expect(row(page, "rating")).to_contain_text("Failed")
        check_screen(page)
        follow(page, "rating")
        nodes = page.get_by_role("figure", name="Graph of the run").locator("small")
        expect(nodes).to_contain_text(["success", "failure", "not run", "not run"])
        check_screen(page)

        del receiver.answers["/rate"]
        press(page, "Retry the failed step")
        expect(nodes).to_contain_text(["success", "success", "paused", "not run"])
    press(page, "Cancel the run")
    confirm(page, "Stop the run")
    assert [run["status"] for run in ok(operator.get("/automation/rating/runs"))["runs"]] == ["cancelled"]


def test_a_dead_delivery_of_a_new_webhook_is_sent_again(server, visit):
    page = visit(server).sign_in().page
    dialog = page.get_by_role("dialog")
    with Receiver() as receiver:
        receiver.answers["/in"] = (404, {}, b"")
        page.goto("/admin/webhooks")
        press(page, "New webhook")
        fill(dialog, Name="authors", URL=f"{receiver.url}/in")
        dialog.get_by_label("Object").select_option("library_author")
        press(dialog, "Subscribe")
        expect(dialog.get_by_role("status", name="Signing secret")).to_contain_text("whsec_")
        confirm(page, "Done")

        ok(server.operator.post("/data/library_author", {"name": "Anonymous"}), 201)
        eventually(lambda: ok(server.operator.get("/webhooks/deliveries", status="dead"))["deliveries"])
        press(page, "Refresh")
        expect(row(card(page, "Deliveries"), "authors")).to_contain_text("HTTP 404")
        check_screen(page)
        del receiver.answers["/in"]
        press(page, "Send again")
        first, second = receiver.wait_for("/in", 2)
    assert first.headers["webhook-id"] == second.headers["webhook-id"]
