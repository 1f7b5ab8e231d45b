"""`tenon grants` and `tenon keys`."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tenon_cli.commands.base import Run, Yes, command
from tenon_cli.commands.lookups import Email, Org, organization_id, user_id, user_names
from tenon_model.errors import Reason, TenonError, counted, quoted

if TYPE_CHECKING:
    from tenon_client.access import ApiKey

grants = typer.Typer(name="grants", help="Give and take permission sets and positions.", no_args_is_help=True)
keys = typer.Typer(name="keys", help="Manage your API keys.", no_args_is_help=True)

Kind = Annotated[Literal["permission", "position"], typer.Argument(metavar="permission|position")]
Name = Annotated[str, typer.Argument(metavar="NAME")]
Position = Annotated[str, typer.Argument(metavar="POSITION")]
PermissionSet = Annotated[str, typer.Argument(metavar="SET")]
Days = Annotated[int | None, typer.Option(min=1, max=36_500, help="End it after this many days.")]
Everywhere = Annotated[bool, typer.Option("--everywhere", help="In every organization.")]


@command(grants, "list")
def list_grants(
    run: Run,
    email: Annotated[str, typer.Argument(metavar="EMAIL", show_default=False)] = "",
    org: Annotated[str, typer.Option("--org", metavar="SLUG", help="Only this organization's.")] = "",
) -> None:
    """List grants: all that you may see, or a user's."""
    within = organization_id(run, org)
    found = list(run.tenon.grants.all(user_id=user_id(run, email, within), organization_id=within))
    emails = user_names(run, within) if found else {}
    rows = (
        (
            emails.get(each.user_id, each.user_id),
            each.kind,
            each.name + " (gone)" * (not each.live),
            each.organization_id or "everywhere",
            each.valid_until,
        )
        for each in found
    )
    run.terminal.table(found, ("user", "kind", "name", "organization", "until"), rows, "There are none.")


@command(grants)
def available(run: Run) -> None:
    """List what you may grant in the organization that you act for."""
    found = list(run.tenon.grants.available())
    rows = ((each.kind, each.name, each.label) for each in found)
    run.terminal.table(found, ("kind", "name", "label"), rows, "There is nothing.")


@command(grants)
def add(
    run: Run, email: Email, kind: Kind, name: Name, org: Org = "", everywhere: Everywhere = False, days: Days = None
) -> None:
    """Give a user a permission set or a position."""
    scope = _scope(run, org, everywhere)
    grant = run.tenon.grants.create(
        user_id(run, email, scope or ""), kind, name, organization_id=scope, until=days_from_now(days)
    )
    run.terminal.answer(grant, f"Granted {name} to {email} {f'in {org or scope}' if scope else 'everywhere'}.")


@command(grants)
def remove(run: Run, email: Email, kind: Kind, name: Name, org: Org = "", everywhere: Everywhere = False) -> None:
    """Take a permission set or a position away, from the user's next call on."""
    scope = _scope(run, org, everywhere)
    granted = [
        each
        for each in run.tenon.grants.all(user_id=user_id(run, email, scope or ""))
        if (each.kind, each.name) == (kind, name)
    ]
    found = [each for each in granted if each.organization_id == scope]
    left = sorted({each.organization_id or "everywhere" for each in granted if each not in found})
    places = ", ".join(each if each == "everywhere" else f"in {each}" for each in left)
    elsewhere = f" They hold it {places}." if left else ""
    if not found:
        raise TenonError(Reason.RESOURCE_NOT_FOUND, f"{email} has no grant of {name} there.{elsewhere}")
    for grant in found:
        run.tenon.grants.delete(grant)
    run.terminal.answer(found, f"Ended {counted(len(found), 'grant')} of {name}.{elsewhere}")


@command(grants)
def bindings(run: Run) -> None:
    """List the permission sets that come with each position."""
    found = list(run.tenon.grants.bindings())
    rows = ((each.position_id, each.permission_set_id + " (gone)" * (not each.live)) for each in found)
    run.terminal.table(found, ("position", "set"), rows, "There are none.")


@command(grants)
def bind(run: Run, position: Position, permission_set: PermissionSet) -> None:
    """Give a permission set to every holder of a position, in every organization."""
    made = run.tenon.grants.bind(position, permission_set)
    run.terminal.answer(made, f"Holders of {position} hold {permission_set}.")


@command(grants)
def unbind(run: Run, position: Position, permission_set: PermissionSet) -> None:
    """Take a permission set from a position."""
    found = [
        each
        for each in run.tenon.grants.bindings(position=position)
        if (each.position_id, each.permission_set_id) == (position, permission_set)
    ]
    if not found:
        message = f"{quoted(permission_set)} is not bound to {quoted(position)}. See `tenon grants bindings`."
        raise TenonError(Reason.RESOURCE_NOT_FOUND, message)
    for binding in found:
        run.tenon.grants.unbind(binding.id)
    run.terminal.answer(found, f"Took {permission_set} from {position}.")


@command(keys, "list")
def list_keys(
    run: Run, everyone: Annotated[bool, typer.Option("--all", help="All of the organization's.")] = False, org: Org = ""
) -> None:
    """List your API keys or, as an admin, the organization's."""
    if everyone or org:
        within = organization_id(run, org)
        held, names = list(run.tenon.keys.of_organization(within)), user_names(run, within)
        lines = ((key.id, key.name, key.prefix, names.get(key.user_id, key.user_id), key.expires_at) for key in held)
        run.terminal.table(held, ("id", "name", "prefix", "holder", "expires"), lines, "There are none.")
        return
    found = run.tenon.keys.all()
    rows = (
        (each.id, each.name, each.prefix, each.active_organization_id, each.created_at, each.expires_at)
        for each in found
    )
    run.terminal.table(found, ("id", "name", "prefix", "organization", "created", "expires"), rows, "You have none.")


@command(keys)
def create(run: Run, name: Name, days: Days = None) -> None:
    """Make a key that acts as you, in the organization that you act for. It is shown once."""
    show_new_key(run, *run.tenon.keys.create(name, until=days_from_now(days)))


@command(keys)
def revoke(run: Run, which: Annotated[str, typer.Argument(metavar="ID|NAME")], org: Org = "", yes: Yes = False) -> None:
    """End a key at once."""
    within = organization_id(run, org)
    found = [] if org else [each for each in run.tenon.keys.all() if which in (each.id, each.name, each.prefix)]
    if not found:
        with suppress(TenonError):  # only an admin may list them
            found = [each for each in run.tenon.keys.of_organization(within) if which in (each.id, each.prefix)]
    if not found:
        message = "You have no key of that id or name. An admin gives another's id, from `tenon keys list --all`."
        raise TenonError(Reason.RESOURCE_NOT_FOUND, message)
    if len(found) > 1:
        raise TenonError(Reason.RESOURCE_CONFLICT, f"{len(found)} keys are named {quoted(which)}. Give the id of one.")
    if not yes:
        run.terminal.require_consent(f"Whatever uses the key {quoted(found[0].name)} stops working")
    run.tenon.keys.revoke(found[0].id)
    run.terminal.answer(found[0], f"Revoked {found[0].id}.")


def _scope(run: Run, org: str, everywhere: bool) -> str | None:
    if org and everywhere:
        raise typer.BadParameter("Give either --org or --everywhere.")
    scope = None if everywhere else organization_id(run, org) or run.tenon.whoami().organization_id
    if scope is None and not everywhere:
        raise TenonError(Reason.VALIDATION_ERROR, "You act for no organization. Give --org or --everywhere.")
    return scope


def days_from_now(days: int | None) -> datetime | None:
    return datetime.now(UTC) + timedelta(days=days) if days else None


def show_new_key(run: Run, key: "ApiKey", secret: str) -> None:
    import msgspec

    run.terminal.note(f"Created {key.id}. The key is shown only now:")
    run.terminal.answer(msgspec.to_builtins(key, builtin_types=[datetime]) | {"key": secret}, secret)
