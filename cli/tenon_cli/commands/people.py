"""`tenon users` and `tenon orgs`: accounts, organizations, their members and their quotas."""

import re
import secrets
from typing import Annotated, Literal

import typer

from tenon_cli.commands.base import Run, Yes, command
from tenon_cli.commands.lookups import Email, Org, organization_id, user_id, visible_organizations, visible_users
from tenon_cli.terminal import read_secret

users = typer.Typer(name="users", help="List, create, ban and remove accounts.", no_args_is_help=True)
orgs = typer.Typer(name="orgs", help="Manage organizations and their members.", no_args_is_help=True)

Timezone = Annotated[str | None, typer.Option(metavar="ZONE", help="Where its days begin, such as Europe/Berlin.")]
NewOwner = Annotated[str, typer.Option("--new-owner", metavar="EMAIL", help="The member who gets the records.")]
HANDING_OVER = " A job hands their records over: the organization's admins see it in `tenon jobs list`."
Role = Literal["owner", "admin", "delegated_admin", "member"]


@command(users, "list")
def list_users(run: Run) -> None:
    """List all accounts or, unless you are the operator, those of your organization."""
    from tenon_client.people import ListedUser

    found = visible_users(run)
    rows = (
        (each.email, each.name, each.id, "banned" * (isinstance(each, ListedUser) and each.banned)) for each in found
    )
    run.terminal.table(found, ("email", "name", "id", ""), rows, "There are none.")


@command(users, "create")
def create_user(
    run: Run,
    email: Email,
    name: Annotated[str, typer.Option(help="By default the address.")] = "",
    choose: Annotated[bool, typer.Option("--set-password", help="Ask for it, or read it from standard input.")] = False,
    keep: Annotated[bool, typer.Option("--keep-password", help="Do not make its holder change it.")] = False,
) -> None:
    """Make an account. Unless you set its first password, one is generated and shown once."""
    password = read_secret("Password", twice=True) if choose else secrets.token_urlsafe(15)
    made = run.tenon.users.provision(email, password, name=name, must_change_password=not keep)
    shown = "" if keep else " Its holder must change the password before anything else."
    shown += "" if choose else f" Its password, shown only now: {password}"
    answer: dict[str, object] = {"user": made.user} | ({} if choose else {"password": password})
    if displaced := made.displaced_user:
        answer["displacedUser"] = displaced
    run.terminal.answer(answer, f"Created {made.user.email}.{shown}")
    if displaced:
        run.terminal.say(f"An account had signed up with this address, unproved. It signs in as {displaced.email}.")


@command(orgs, "list")
def list_organizations(run: Run) -> None:
    """List all organizations or, unless you are the operator, your own."""
    found, active = visible_organizations(run), run.tenon.whoami().organization_id
    rows = ((each.slug, each.name, each.id, each.timezone, each.state, "yes" * (each.id == active)) for each in found)
    run.terminal.table(found, ("slug", "name", "id", "timezone", "state", "active"), rows, "There are none.")


@command(orgs, "create")
def create_organization(
    run: Run,
    slug: Annotated[str, typer.Argument(metavar="SLUG", help="Its short name, such as north.")],
    name: Annotated[str, typer.Option(help="By default the slug.")] = "",
    timezone: Timezone = None,
) -> None:
    """Make an organization that you own, and act for it."""
    made = run.tenon.organizations.create(name or slug, slug=slug, timezone=timezone)
    run.terminal.answer(made, f"Created {made.slug}. You now act for it.")


@command(orgs, "update")
def update_organization(
    run: Run,
    org: Org = "",
    name: Annotated[str | None, typer.Option(help="Its new name.")] = None,
    timezone: Timezone = None,
) -> None:
    """Change an organization's name or time zone."""
    if name is None and timezone is None:
        raise typer.BadParameter("Give --name or --timezone.")
    changed = run.tenon.organizations.update(organization_id(run, org), name=name, timezone=timezone)
    run.terminal.answer(changed, f"{changed.slug} is named {changed.name}, and its time zone is {changed.timezone}.")


@command(orgs)
def use(run: Run, slug: Annotated[str, typer.Argument(metavar="SLUG")]) -> None:
    """Act for another of your organizations."""
    run.tenon.organizations.activate(chosen := organization_id(run, slug))
    run.terminal.answer({"organizationId": chosen}, f"You now act for {slug}.")


@command(orgs)
def members(run: Run, org: Org = "") -> None:
    """List an organization's members."""
    found = list(run.tenon.organizations.members(organization_id(run, org)))
    rows = ((each.user.email, each.user.name, each.role, each.created_at) for each in found)
    run.terminal.table(found, ("email", "name", "role", "joined"), rows, "There are none.")


@command(orgs)
def add(run: Run, email: Email, role: Annotated[Role, typer.Option()] = "member", org: Org = "") -> None:
    """Make a user a member."""
    within = organization_id(run, org)
    member = run.tenon.organizations.add_member(within, user_id(run, email, within), role)
    run.terminal.answer(member, f"Added {member.user.email} as {role}.")


@command(orgs)
def set_role(run: Run, email: Email, role: Annotated[Role, typer.Argument(metavar="ROLE")], org: Org = "") -> None:
    """Make a member an owner, admin, delegated_admin or member."""
    member = run.tenon.organizations.set_role(organization_id(run, org), email, role)
    run.terminal.answer(member, f"The role of {member.user.email} is now {role}.")


@command(orgs)
def remove(run: Run, email: Email, org: Org = "", new_owner: NewOwner = "", yes: Yes = False) -> None:
    """End a membership."""
    within = organization_id(run, org)
    if not yes:
        run.terminal.require_consent(f"The grants and API keys of {email} in the organization end for good")
    member = run.tenon.organizations.remove_member(within, email, new_owner_id=user_id(run, new_owner, within))
    run.terminal.answer(member, f"Removed {member.user.email}." + (HANDING_OVER if new_owner else ""))


@command(orgs)
def leave(run: Run, slug: Annotated[str, typer.Argument(metavar="SLUG")], yes: Yes = False) -> None:
    """End your own membership."""
    within = organization_id(run, slug)
    if not yes:
        run.terminal.require_consent(f"Your grants and API keys in {slug} end for good")
    run.terminal.answer(run.tenon.organizations.leave(within), f"You have left {slug}.")


@command(orgs)
def usage(
    run: Run, org: Org = "", everyone: Annotated[bool, typer.Option("--all", help="Of every organization.")] = False
) -> None:
    """Show how many bytes an organization holds against its quota, and its history against its allowance."""
    calls = run.tenon.organizations
    found = list(calls.all_usage()) if everyone else [calls.usage(organization_id(run, org))]
    rows = (
        (each.slug, *map(_bytes, (each.used_bytes, each.quota_bytes, each.history_bytes, each.history_allowance_bytes)))
        for each in found
    )
    run.terminal.table(found, ("slug", "used", "quota", "history", "allowance"), rows, "There are none.")


@command(orgs)
def recount(run: Run) -> None:
    """Measure what every organization stores, and correct the counts that are wrong."""
    corrected = run.tenon.organizations.recount_usage()
    run.terminal.answer({"corrected": corrected}, f"Counts corrected: {corrected:,}.")


@command(orgs)
def set_quota(
    run: Run,
    slug: Annotated[str, typer.Argument(metavar="SLUG")],
    size: Annotated[str, typer.Argument(metavar="SIZE", help="Bytes, a size such as 500MB or 5GB, or none.")],
) -> None:
    """Change how much an organization may store."""
    match = re.fullmatch("([0-9]{1,18})|([0-9]{1,6}) ?([KMGT])B", size.upper())
    if not match and size != "none":
        raise typer.BadParameter("Give a whole number of bytes, KB, MB, GB or TB, or none.", param_hint="SIZE")
    quota = match and int(match[1] or int(match[2]) * 1024 ** (1 + "KMGT".index(match[3])))
    run.tenon.organizations.set_quota(chosen := organization_id(run, slug), quota)
    shown = "no quota" if quota is None else f"a quota of {quota:,} bytes"
    run.terminal.answer({"organizationId": chosen, "quotaBytes": quota}, f"{slug} has {shown}.")


def _bytes(count: int | None) -> str:
    return "none" if count is None else f"{count:,}"
