"""`tenon teams`, `tenon units`, and the commands of `tenon orgs` on managers."""

from typing import Annotated

import typer

from tenon_cli.commands.base import Run, command
from tenon_cli.commands.lookups import Email, Org, organization_id
from tenon_cli.commands.people import orgs
from tenon_model.errors import Reason, TenonError, quoted

teams = typer.Typer(name="teams", help="Group an organization's members.", no_args_is_help=True)
units = typer.Typer(name="units", help="Keep an organization's tree of business units.", no_args_is_help=True)

Team = Annotated[str, typer.Argument(metavar="TEAM", help="The team's name.")]
Code = Annotated[str, typer.Argument(metavar="CODE", help="The unit's code, such as sales_north.")]


@command(teams, "list")
def list_teams(run: Run, org: Org = "") -> None:
    """List the organization's teams."""
    found = run.tenon.teams.all(organization_id(run, org))
    run.terminal.table(found, ("name", "id"), ((each.name, each.id) for each in found), "There are none.")


@command(teams, "create")
def create_team(run: Run, team: Team, org: Org = "") -> None:
    """Make a team."""
    run.terminal.answer(run.tenon.teams.create(team, organization_id(run, org)), f"Created the team {team}.")


@command(teams)
def rename(run: Run, team: Team, name: Annotated[str, typer.Argument(metavar="NAME")], org: Org = "") -> None:
    """Give a team another name. Sharing rules that have the old one then miss it."""
    run.terminal.answer(run.tenon.teams.rename(_team_id(run, team, org), name), f"Renamed {team} to {name}.")


@command(teams, "delete")
def delete_team(run: Run, team: Team, org: Org = "") -> None:
    """Delete a team. Its members lose what was shared with it."""
    run.terminal.answer(run.tenon.teams.delete(_team_id(run, team, org)), f"Deleted the team {team}.")


@command(teams)
def members(run: Run, team: Team, org: Org = "") -> None:
    """List a team's members."""
    found = list(run.tenon.teams.members(_team_id(run, team, org)))
    run.terminal.table(found, ("email", "added"), ((each.email, each.created_at) for each in found), "There are none.")


@command(teams)
def add(run: Run, team: Team, email: Email, org: Org = "") -> None:
    """Put a member in a team."""
    run.terminal.answer(run.tenon.teams.add_member(_team_id(run, team, org), email), f"{email} is in {team}.")


@command(teams)
def remove(run: Run, team: Team, email: Email, org: Org = "") -> None:
    """Take a member out of a team."""
    run.terminal.answer(run.tenon.teams.remove_member(_team_id(run, team, org), email), f"{email} has left {team}.")


@command(units, "list")
def list_units(run: Run, org: Org = "") -> None:
    """List the organization's business units."""
    found = run.tenon.hierarchy.units(organization_id(run, org))
    codes = {each.id: each.code for each in found}
    rows = ((each.code, each.name, codes.get(each.parent_id or "", "")) for each in found)
    run.terminal.table(found, ("code", "name", "under"), rows, "There are none.")


@command(units, "create")
def create_unit(
    run: Run,
    code: Code,
    name: Annotated[str, typer.Option(help="By default the code.")] = "",
    under: Annotated[str, typer.Option(metavar="CODE", help="The unit above it.")] = "",
    org: Org = "",
) -> None:
    """Make a business unit."""
    made = run.tenon.hierarchy.create_unit(code, name=name, parent=under, organization_id=organization_id(run, org))
    run.terminal.answer(made, f"Created the unit {made.code}.")


@command(units, "update")
def update_unit(
    run: Run,
    unit: Code,
    name: Annotated[str | None, typer.Option(help="Its new name.")] = None,
    code: Annotated[str | None, typer.Option(help="Its new code.")] = None,
    under: Annotated[str | None, typer.Option(metavar="CODE", help="The unit above it, or '' for none.")] = None,
    org: Org = "",
) -> None:
    """Rename or move a business unit."""
    if (name, code, under) == (None, None, None):
        raise typer.BadParameter("Give --name, --code or --under.")
    within = organization_id(run, org)
    changed = run.tenon.hierarchy.update_unit(unit, name=name, code=code, parent=under, organization_id=within)
    run.terminal.answer(changed, f"Updated the unit {changed.code}.")


@command(units, "delete")
def delete_unit(run: Run, code: Code, org: Org = "") -> None:
    """Delete a business unit. Its members are then in none."""
    run.terminal.answer(run.tenon.hierarchy.delete_unit(code, organization_id(run, org)), f"Deleted the unit {code}.")


@command(orgs)
def chart(run: Run, org: Org = "") -> None:
    """List each member's manager and business unit."""
    within = organization_id(run, org)
    found = list(run.tenon.hierarchy.placements(within))
    names = {each.user_id: each.email for each in found} | {
        each.id: each.code for each in run.tenon.hierarchy.units(within)
    }
    rows = ((each.email, names.get(each.manager_id or "", ""), names.get(each.unit_id or "", "")) for each in found)
    run.terminal.table(found, ("email", "manager", "unit"), rows, "There are none.")


@command(orgs)
def place(
    run: Run,
    email: Email,
    manager: Annotated[str | None, typer.Option(metavar="EMAIL", help="Their manager, or '' for none.")] = None,
    unit: Annotated[str | None, typer.Option(metavar="CODE", help="Their business unit, or '' for none.")] = None,
    org: Org = "",
) -> None:
    """Set a member's manager or business unit."""
    if manager is None and unit is None:
        raise typer.BadParameter("Give --manager or --unit.")
    [placed] = run.tenon.hierarchy.place(
        managers={} if manager is None else {email: manager},
        units={} if unit is None else {email: unit},
        organization_id=organization_id(run, org),
    )
    run.terminal.answer(placed, f"Placed {placed.email}.")


def _team_id(run: Run, name: str, org: str) -> str:
    for team in run.tenon.teams.all(organization_id(run, org)):
        if name in (team.id, team.name):
            return team.id
    raise TenonError(Reason.RESOURCE_NOT_FOUND, f"There is no team {quoted(name)}. `tenon teams list` has them.")
