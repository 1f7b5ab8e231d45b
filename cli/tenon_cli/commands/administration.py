"""Invitations, bans, removals, service accounts and the audit log."""

from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Annotated

import typer

from tenon_cli.commands.access import Days, Name
from tenon_cli.commands.base import Run, Yes, command
from tenon_cli.commands.people import HANDING_OVER, Email, NewOwner, Org, Role, organization_id, orgs, user_id, users
from tenon_model.errors import Reason, TenonError, quoted

service_accounts = typer.Typer(name="service-accounts", help="Manage accounts for programs.", no_args_is_help=True)
audit = typer.Typer(name="audit", help="Read the audit log.", no_args_is_help=True)

Sets = Annotated[list[str] | None, typer.Option("--set", metavar="NAME", help="A permission set to grant. Repeatable.")]
Positions = Annotated[list[str] | None, typer.Option("--position", metavar="NAME", help="A position. Repeatable.")]


@command(orgs)
def invite(
    run: Run,
    email: Email,
    role: Annotated[Role, typer.Option()] = "member",
    sets: Sets = None,
    positions: Positions = None,
    org: Org = "",
) -> None:
    """Invite an address, with the access that its holder gets on accepting."""
    made = run.tenon.invitations.create(
        email,
        role=role,
        permission_sets=sets or (),
        positions=positions or (),
        organization_id=organization_id(run, org),
    )
    run.terminal.answer(made, f"Invited {made.email}. The invitation's id is {made.id}.")


@command(orgs)
def hand_over(
    run: Run,
    former: Annotated[str, typer.Argument(metavar="USER_ID", help="The former member.")],
    new_owner: Email,
    org: Org = "",
) -> None:
    """Give a former member's records to a member."""
    within = organization_id(run, org)
    job_id = run.tenon.organizations.hand_over(within, user_id(run, former, within), user_id(run, new_owner, within))
    run.terminal.answer({"jobId": job_id}, f"Started the job {job_id}.")


@command(users)
def ban(
    run: Run, email: Email, reason: Annotated[str, typer.Option(help="For the audit log.")] = "", days: Days = None
) -> None:
    """Stop all that acts as a user, and keep them from signing in."""
    user = run.tenon.users.ban(user_id(run, email), reason=reason, seconds=days and days * 86_400)
    run.terminal.answer(user, f"Banned {user.email}.")


@command(users)
def unban(run: Run, email: Email) -> None:
    """Lift a ban."""
    user = run.tenon.users.unban(user_id(run, email))
    run.terminal.answer(user, f"{user.email} may sign in.")


@command(users, "remove")
def remove_user(
    run: Run,
    email: Email,
    new_owners: Annotated[
        list[str] | None,
        typer.Option("--new-owner", metavar="[SLUG:]EMAIL", help="Who gets the records, or those of one organization."),
    ] = None,
    yes: Yes = False,
) -> None:
    """End an account for good, erase its personal data and hand its records over."""
    named = (each.rpartition(":") for each in new_owners or ())
    owners = {organization_id(run, slug): user_id(run, owner) for slug, _, owner in named}
    removed = user_id(run, email)
    if not yes:
        run.terminal.require_consent(f"The account of {email} ends for good")
    jobs = run.tenon.users.remove(removed, new_owner_id=owners.pop("", ""), new_owners=owners)
    run.terminal.answer({"jobIds": jobs}, f"Removed {email}." + (HANDING_OVER if jobs else ""))


@command(service_accounts, "list")
def list_service_accounts(run: Run, org: Org = "") -> None:
    """List an organization's service accounts."""
    found = run.tenon.service_accounts.all(organization_id(run, org))
    rows = ((each.name, each.id, each.created_at) for each in found)
    run.terminal.table(found, ("name", "id", "created"), rows, "There are none.")


@command(service_accounts, "create")
def create_service_account(run: Run, name: Name, org: Org = "") -> None:
    """Make a service account, which holds nothing until `tenon grants add` is given its id."""
    made = run.tenon.service_accounts.create(name, organization_id=organization_id(run, org))
    run.terminal.answer(made, f"Created {made.name}. Its id is {made.id}.")


@command(service_accounts)
def create_key(run: Run, name: Name, days: Days = None, org: Org = "") -> None:
    """Make a key that acts as a service account. It is shown once."""
    import msgspec

    until = datetime.now(UTC) + timedelta(days=days) if days else None
    key, secret = run.tenon.service_accounts.create_key(_account_id(run, name, org), until=until)
    run.terminal.note(f"Created {key.id}. The key is shown only now:")
    run.terminal.answer(msgspec.to_builtins(key) | {"key": secret}, secret)


@command(service_accounts, "delete")
def delete_service_account(run: Run, name: Name, new_owner: NewOwner = "", org: Org = "", yes: Yes = False) -> None:
    """End a service account, with its keys and grants."""
    account_id, owner_id = _account_id(run, name, org), user_id(run, new_owner, organization_id(run, org))
    if not yes:
        run.terminal.require_consent(f"Whatever uses the keys of {quoted(name)} stops working")
    run.tenon.service_accounts.delete(account_id, new_owner_id=owner_id)
    run.terminal.answer({"id": account_id}, f"Deleted {name}.")


@command(audit, "list")
def list_entries(
    run: Run,
    action: Annotated[str, typer.Option(help="Such as grant_created.")] = "",
    user: Annotated[str, typer.Option(metavar="EMAIL", help="Only what concerns this user.")] = "",
    org: Annotated[str, typer.Option("--org", metavar="SLUG", help="Only this organization's.")] = "",
    limit: Annotated[int, typer.Option(min=1)] = 50,
) -> None:
    """List the newest entries that you may read."""
    within = organization_id(run, org)
    entries = run.tenon.audit.entries(action=action, user_id=user_id(run, user, within), organization_id=within)
    found = list(islice(entries, limit))
    rows = ((each.occurred_at, each.action, each.actor_id, each.user_id, each.organization_id) for each in found)
    run.terminal.table(found, ("when", "action", "actor", "user", "organization"), rows, "There are none.")


def _account_id(run: Run, name: str, org: str) -> str:
    for account in run.tenon.service_accounts.all(organization_id(run, org)):
        if name in (account.id, account.name):
            return account.id
    raise TenonError(Reason.RESOURCE_NOT_FOUND, f"The organization has no service account {quoted(name)}.")
