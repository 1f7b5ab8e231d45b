"""Invitations, bans, removals, service accounts and the audit log."""

from itertools import islice
from typing import Annotated

import typer

from tenon_cli.commands.access import Days, Name, days_from_now, show_new_key
from tenon_cli.commands.base import Run, Yes, command
from tenon_cli.commands.lookups import Email, Org, organization_id, user_id, user_names
from tenon_cli.commands.people import HANDING_OVER, NewOwner, Role, orgs, users
from tenon_model.errors import Reason, TenonError, quoted

service_accounts = typer.Typer(name="service-accounts", help="Manage accounts for programs.", no_args_is_help=True)
audit = typer.Typer(name="audit", help="Read the audit log.", no_args_is_help=True)

Sets = Annotated[list[str] | None, typer.Option("--set", metavar="NAME", help="A permission set to grant. Repeatable.")]
Positions = Annotated[list[str] | None, typer.Option("--position", metavar="NAME", help="A position. Repeatable.")]


@command(orgs)
def invite(
    run: Run,
    email: Email,
    role: Annotated[Role | None, typer.Option(help="By default member.")] = None,
    sets: Sets = None,
    positions: Positions = None,
    resend: Annotated[bool, typer.Option("--resend", help="Replace their pending invitation with a new one.")] = False,
    org: Org = "",
) -> None:
    """Invite an address, with the access that its holder gets on accepting."""
    made = run.tenon.invitations.create(
        email,
        role=role or "",
        resend=resend,
        permission_sets=sets or (),
        positions=positions or (),
        organization_id=organization_id(run, org),
    )
    run.terminal.answer(made, f"Invited {made.email}. If the server sends no mail, give them this id: {made.id}")


@command(orgs)
def invitations(
    run: Run, every: Annotated[bool, typer.Option("--all", help="Also those that have ended.")] = False, org: Org = ""
) -> None:
    """List an organization's pending invitations."""
    found = [each for each in run.tenon.invitations.all(organization_id(run, org)) if every or each.is_pending]
    rows = (
        (
            each.email,
            each.role,
            ", ".join(each.permission_sets + each.positions),
            "expired" if each.status == "pending" and not each.is_pending else each.status,
            each.expires_at,
            each.id,
        )
        for each in found
    )
    run.terminal.table(found, ("email", "role", "grants", "status", "expires", "id"), rows, "There are none.")


@command(orgs)
def cancel_invitation(run: Run, email: Email, org: Org = "") -> None:
    """Withdraw an address's pending invitation."""
    ended = run.tenon.invitations.cancel(email, organization_id(run, org))
    run.terminal.answer(ended, f"Cancelled the invitation of {ended.email}.")


@command(orgs)
def hand_over(
    run: Run,
    former: Annotated[str, typer.Argument(metavar="FORMER", help="The former member's address or id.")],
    new_owner: Email,
    org: Org = "",
) -> None:
    """Give a former member's records to a member."""
    within = organization_id(run, org)
    job_id = run.tenon.organizations.hand_over(within, former, user_id(run, new_owner, within))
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
    """Make a service account, which holds nothing until `tenon grants add` is given its name."""
    made = run.tenon.service_accounts.create(name, organization_id=organization_id(run, org))
    run.terminal.answer(made, f"Created {made.name}. Its id is {made.id}.")


@command(service_accounts)
def create_key(
    run: Run,
    name: Name,
    key_name: Annotated[str, typer.Option("--name", help="Tells the key from the account's others.")] = "",
    days: Days = None,
    org: Org = "",
) -> None:
    """Make a key that acts as a service account. It is shown once."""
    account_id = _account_id(run, name, org)
    show_new_key(run, *run.tenon.service_accounts.create_key(account_id, key_name, until=days_from_now(days)))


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
    actor: Annotated[str, typer.Option(metavar="EMAIL", help="Only what this user did.")] = "",
    org: Annotated[str, typer.Option("--org", metavar="SLUG", help="Only this organization's.")] = "",
    limit: Annotated[int, typer.Option(min=1)] = 50,
) -> None:
    """List the newest entries that you may read."""
    within = organization_id(run, org)
    entries = run.tenon.audit.entries(
        action=action, actor_id=user_id(run, actor, within), user_id=user_id(run, user, within), organization_id=within
    )
    found = list(islice(entries, limit))
    names = user_names(run, within) if found and not run.terminal.as_json else {}
    rows = (
        (
            each.occurred_at,
            each.action,
            *(names.get(who or "", who) for who in (each.actor_id, each.user_id)),
            each.organization_id,
            each.details or "",
        )
        for each in found
    )
    run.terminal.table(found, ("when", "action", "actor", "user", "organization", "details"), rows, "There are none.")


def _account_id(run: Run, name: str, org: str) -> str:
    for account in run.tenon.service_accounts.all(organization_id(run, org)):
        if name in (account.id, account.name):
            return account.id
    raise TenonError(Reason.RESOURCE_NOT_FOUND, f"The organization has no service account {quoted(name)}.")
