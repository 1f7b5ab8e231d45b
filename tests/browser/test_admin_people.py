"""The admin page under `isolated`: what an owner, a member and the operator do, and the pages that mail links to."""

import pytest
from playwright.sync_api import expect

from tests.support.admin_page import card, check_screen, confirm, fill, follow, menu, press, row, sign_in
from tests.support.people import invite, join, new_organization, new_user
from tests.support.processes import ACCOUNT, Deployment, free_port
from tests.support.receivers import MailServer
from tests.support.sign_in import Inbox, code_of, enrolled, mail_settings
from tests.support.stack import EXAMPLES, PASSWORD, ok, refused


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with MailServer() as mail:
        settings = ACCOUNT | mail_settings(mail) | {"OS_TENANCY_POSTURE": "isolated", "OS_OUTBOUND": "127.0.0.1"}
        del settings["OS_PUBLIC_URL"]
        with Deployment(
            tmp_path_factory.mktemp("admin"), ["--package", EXAMPLES / "library.json"], **settings
        ) as started:
            started.operator, started.inbox = started.sign_in(), Inbox(mail, started.url.removesuffix("/api/v1"))
            yield started


def test_an_owner_invites_places_and_explains_a_member_who_sees_only_their_own_part(server, visit):
    owner = new_user(server, "owner")
    new_organization(owner, "north")
    admin = visit(server).sign_in(owner.email)
    page, dialog = admin.page, admin.page.get_by_role("dialog")
    page.goto("/admin/people")
    assert not {"Drafts", "Organizations", "Accounts"} & set(menu(page))
    press(page, "Invite someone")
    fill(dialog, Email="clerk@example.com")
    dialog.get_by_role("group", name="Permission sets").get_by_label("Lending desk").check()
    check_screen(page)
    confirm(page, "Invite")
    expect(row(card(page, "Open invitations"), "clerk@example.com")).to_be_visible()

    member = visit(server)
    member.page.goto(f"/admin/join#{server.inbox.token('clerk@example.com', 'join')}")
    fill(member.page, Your_name="<b>Clerk</b>", Password=PASSWORD)
    check_screen(member.page)
    press(member.page, "Create account and join")
    expect(member.page.get_by_role("heading", name="Welcome to north")).to_be_visible()
    clerk = server.sign_in("clerk@example.com")
    ok(clerk.get("/data/library_book"))

    member.page.goto("/admin")
    assert menu(member.page) == ["People", "Units and teams", "Explain access", "Flow runs", "Your account"]
    member.refusals.clear()
    for section in menu(member.page):
        follow(member.page, section)
        check_screen(member.page)
    member.page.goto("/admin/audit")
    expect(member.page.get_by_text("You have no access to this page")).to_be_visible()
    assert member.refusals == []

    follow(page, "Units and teams")
    press(page, "New unit")
    fill(dialog, Name="Front desk", Code="front")
    confirm(page, "Save")
    press(page, "New team")
    fill(dialog, Name="Evenings")
    confirm(page, "Save")
    press(page, "Members")
    dialog.get_by_label("Add a member").select_option(owner.id)
    press(dialog, "Add")
    expect(row(dialog, owner.email)).to_be_visible()
    confirm(page, "Done")
    check_screen(page)

    follow(page, "People")
    check_screen(page)
    follow(page, "<b>Clerk</b>")
    press(page, "Set manager and unit")
    dialog.get_by_label("Manager", exact=True).select_option(owner.id)
    dialog.get_by_label("Unit", exact=True).select_option(label="Front desk")
    confirm(page, "Save")
    expect(card(page, "Membership")).to_contain_text("Front desk")
    assert ok(owner.get("/auth/organization/list-placements"))["placements"][1]["managerId"] == owner.id
    check_screen(page)
    press(row(page, "library_desk"), "Revoke")
    confirm(page, "Revoke")
    refused(clerk.get("/data/library_book"), 403, "PERMISSION_DENIED")

    follow(page, "Explain their access")
    expect(page.get_by_label("Who")).not_to_have_value("")
    page.get_by_label("Object").select_option("library_book")
    press(page, "Explain")
    expect(row(page, "Object permissions")).to_contain_text("Denies")
    check_screen(page)

    follow(page, "Service accounts")
    press(page, "New service account")
    fill(dialog, Name="sync")
    confirm(page, "Create")
    follow(page, "sync")
    press(page, "Grant access")
    dialog.get_by_label("Permission set or position").select_option("set:library_desk")
    confirm(page, "Grant")
    press(page, "New key")
    fill(dialog, Name="nightly")
    press(dialog, "Create")
    ok(server.client(dialog.get_by_role("status", name="API key").inner_text()).get("/data/library_book"))
    confirm(page, "Done")
    check_screen(page)

    follow(page, "Audit log")
    expect(row(page, "Grant revoked")).to_contain_text("<b>Clerk</b>")
    check_screen(page)
    assert admin.refusals == []


def test_a_user_sets_up_a_second_factor_which_a_reset_of_their_password_leaves_in_force(server, visit):
    user, page = new_user(server, "careful"), visit(server).page
    dialog = page.get_by_role("dialog")
    page.goto("/admin")
    sign_in(page, user.email)
    press(page, "Set up a second factor")
    fill(dialog, Current_password=PASSWORD)
    press(dialog, "Continue")
    expect(dialog.get_by_role("img", name="QR code")).to_be_visible()
    check_screen(page)
    fill(dialog, Code=code_of(f"?secret={dialog.get_by_label('Setup key').inner_text()}"))
    press(dialog, "Switch on")
    codes = dialog.get_by_role("status", name="Backup codes").inner_text().split()
    confirm(page, "Done")
    press(page, "Sign out")

    follow(page, "Forgot your password?")
    expect(page.get_by_role("heading", name="Reset your password")).to_be_visible()
    fill(page, Email=user.email)
    press(page, "Send me a link")
    page.goto(f"/admin/reset-password#{server.inbox.token(user.email, 'reset-password')}")
    fill(page, New_password="another password")
    check_screen(page)
    press(page, "Set password")
    follow(page, "Sign in")
    sign_in(page, user.email, "another password")
    press(page, "Use a backup code")
    fill(page, Backup_code=codes[0])
    check_screen(page)
    press(page, "Verify")

    press(page, "Change address")
    fill(dialog, New_address="moved@example.com")
    confirm(page, "Send a link")
    page.goto(f"/admin/verify-email#{server.inbox.token('moved@example.com', 'verify-email')}")
    press(page, "Confirm")
    expect(page.get_by_role("note").filter(has_text="moved@example.com")).to_be_visible()


def test_the_step_after_a_provider_leads_to_no_other_site(server, visit):
    user, visitor = new_user(server, "wary"), visit(server)
    _, codes = enrolled(user)
    page = visitor.sign_in(user.email).page
    page.goto(f"/admin/two-factor?next=//127.0.0.1:{free_port()}/")
    press(page, "Use a backup code")
    fill(page, Backup_code=codes[0])
    press(page, "Verify")
    expect(page).to_have_url(f"{visitor.site}/admin/account")


def test_the_operator_limits_suspends_and_erases_an_organization_and_bans_and_removes_a_user(server, visit):
    founder, leaver = new_user(server, "founder"), new_user(server, "leaver")
    kept, doomed = new_organization(founder, "kept"), new_organization(founder, "doomed")
    join(server, leaver, kept)
    invite(founder, "late@example.com")
    ok(founder.post("/data/library_author", {"name": "Anonymous"}), 201)
    page = visit(server).sign_in().page
    dialog = page.get_by_role("dialog")
    page.goto("/admin/organizations")
    check_screen(page)
    follow(page, "doomed")
    press(page, "Change quota")
    fill(dialog, Megabytes="5")
    confirm(page, "Save")
    assert ok(founder.get("/usage"))["quotaBytes"] == 5 * 1024**2
    check_screen(page)
    press(page, "Suspend")
    confirm(page, "Suspend")
    refused(founder.get("/data/library_author"), 403, "ORGANIZATION_SUSPENDED")

    theirs = visit(server).sign_in(founder.email).page
    ok(server.operator.post("/auth/organization/suspend", {"organizationId": kept, "suspended": True}))
    theirs.goto("/admin")
    expect(theirs.get_by_role("note")).to_contain_text("suspended")
    check_screen(theirs)
    ok(server.operator.post("/auth/organization/suspend", {"organizationId": kept, "suspended": False}))

    press(page, "Erase")
    expect(dialog.locator("dl > div", has_text="Records").locator("dd")).to_have_text("1")
    check_screen(page)
    fill(dialog, Type_doomed_to_confirm="doomed")
    confirm(page, "Erase for good")
    assert doomed not in [each["id"] for each in ok(server.operator.get("/organizations"))["organizations"]]

    follow(page, "Accounts")
    press(row(page, leaver.email), "Ban")
    confirm(page, "Ban")
    expect(row(page, leaver.email)).to_contain_text("Banned")
    check_screen(page)
    press(row(page, leaver.email), "Remove")
    dialog.get_by_label("Their records in kept go to").select_option(founder.id)
    dialog.get_by_label("to confirm").fill(leaver.email)
    confirm(page, "Remove for good")
    assert ok(server.operator.get("/users", email=leaver.email))["users"] == []

    new_organization(founder, "third")
    theirs.reload()
    theirs.get_by_label("Active organization").select_option(label="third")
    follow(theirs, "Overview")
    expect(theirs.get_by_role("heading", name="third")).to_be_visible()
