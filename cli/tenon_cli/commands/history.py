"""The environment's past: log, diff, revert, watch and purge."""

from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tenon_cli.commands.base import DryRun, InPackage, Limit, Message, Run, Yes, command, natural
from tenon_cli.terminal import OutageNotice, shown
from tenon_model.errors import Reason, TenonError, counted

if TYPE_CHECKING:
    from tenon_client.history import Commit

app = typer.Typer(rich_help_panel="History")


@command(app)
def log(
    run: Run, package: Annotated[str, typer.Argument(metavar="PACKAGE", show_default=False)] = "", limit: Limit = 20
) -> None:
    """List commits, newest first: all of them, or a package's."""
    commits = list(islice(run.tenon.history.log(package), limit or None))
    if package and not commits:
        raise TenonError(Reason.RESOURCE_NOT_FOUND, f"There has never been a package {package}.")
    names = {} if run.terminal.as_json else _addresses(run, commits)
    rows = (
        (
            each.revision,
            each.created_at,
            names.get(each.actor, each.actor),
            _operation(each),
            _summary(each),
            each.message,
        )
        for each in commits
    )
    run.terminal.table(
        commits, ("revision", "when", "who", "what", "changed", "message"), rows, "There are no commits."
    )


@command(app)
def diff(
    run: Run,
    what: Annotated[str, typer.Argument(metavar="REVISION|TYPE", help="A commit's revision, or an item's type.")],
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="The item's name.")] = None,
    older: Annotated[
        int | None, typer.Option("--from", callback=natural, help="By default the item's version before.")
    ] = None,
    newer: Annotated[
        int | None, typer.Option("--to", callback=natural, help="By default the item's latest version.")
    ] = None,
    package: InPackage = "",
) -> None:
    """Show what a commit changed, or how two versions of an item differ."""
    from tenon_cli.plans.showing import diff_lines, show_change
    from tenon_model.keys import PACKAGE, package_parameter

    history = run.tenon.history
    changes: list[dict[str, Any]] = []
    if name:
        found = history.diff(what, name, package=package, older=older, newer=newer)
        versions = {"fromVersion": found.from_version, "toVersion": found.to_version}
        run.terminal.say((f"From version {found.from_version} to {found.to_version}.", "dim"))
        changes.append(
            {"type": found.type, "name": name, "action": "update", "diff": diff_lines(found.type, found)} | versions
        )
    elif what.isdecimal() and older is None and newer is None:
        for item in history.commit(int(what)).items:
            if package in ("", item.package_id):
                lines = []
                if item.action == "update" and item.type != PACKAGE:
                    holder = package_parameter(item.package_id or "")
                    lines = diff_lines(
                        item.type, history.diff(item.type, item.name, package=holder, newer=item.version)
                    )
                changes.append({"type": item.type, "name": item.name, "action": item.action, "diff": lines})
    else:
        raise typer.BadParameter(
            "Give a revision alone, as in `tenon diff 7`, or an item, as in `tenon diff object crm_lead`."
        )
    for change in changes:
        show_change(run.terminal, change["action"], f"{change['type']} {change['name']}", change["diff"])
    run.terminal.answer(changes)


@command(app)
def revert(
    run: Run,
    revision: Annotated[int, typer.Argument(metavar="REVISION", help="As `tenon log` shows it.")],
    force: Annotated[bool, typer.Option("--force", help="Overwrite what has changed in its items since.")] = False,
    dry_run: DryRun = False,
    message: Message = "",
    yes: Yes = False,
) -> None:
    """Undo a commit, as a new one. Retired values return."""
    history = run.tenon.history
    runner = run.plan_runner(force=force, dry_run=dry_run, message=message or f"Revert revision {revision}", yes=yes)
    runner.run(partial(history.revert, history.commit(revision)))


@command(app)
def watch(
    run: Run,
    after: Annotated[
        int | None, typer.Option(callback=natural, help="Begin after this revision, not the latest.")
    ] = None,
    package: InPackage = "",
    limit: Limit = 0,
) -> None:
    """Print each commit as it lands. It resumes after an outage."""
    outage = OutageNotice(run.terminal)
    commits = run.tenon.history.watch(after, outage)
    run.terminal.note((f"Watching {run.login.server}. Ctrl-C stops.", "dim"))
    wanted = (each for each in commits if not package or any(item.package_id == package for item in each.items))
    for commit in islice(wanted, limit or None):
        outage.reset()
        line = "  ".join(filter(None, (shown(commit.created_at), _operation(commit), _summary(commit), commit.message)))
        run.terminal.answer(commit, (f"{commit.revision}  ", "bold"), line, compact=True)


@command(app)
def purge(
    run: Run,
    what: Annotated[
        str, typer.Argument(metavar="OBJECT[.FIELD]", help="See `tenon get retired`.", show_default=False)
    ] = "",
    everything: Annotated[bool, typer.Option("--all", help="All that is retired.")] = False,
    dry_run: DryRun = False,
    message: Message = "",
    yes: Yes = False,
) -> None:
    """Destroy the retired values of removed fields and objects, for good."""
    if bool(what) == everything:
        raise typer.BadParameter("Give either an OBJECT, an OBJECT.FIELD or --all.")
    packages = run.tenon.packages
    ids = [each.id for each in packages.retired() if everything or what in (each.object, f"{each.object}.{each.field}")]
    if what and not ids:
        raise TenonError(Reason.RESOURCE_NOT_FOUND, f"Nothing of {what} is retired. See `tenon get retired`.")
    run.plan_runner(dry_run=dry_run, message=message, yes=yes).run(partial(packages.purge, ids))


def _operation(commit: "Commit") -> str:
    """The ledger calls each of them an install."""
    from tenon_model.packages.versions import version_key

    rises = {version_key(old) < version_key(new) for old, new in _moves(commit).values()}
    if commit.operation != "install" or not rises:
        return commit.operation
    return "upgrade" if any(rises) else "downgrade"


def _moves(commit: "Commit") -> dict[str, tuple[str, str]]:
    """The two versions of each package that went from one to another."""
    pairs = {
        item.name: (item.from_package_version, item.to_package_version)
        for item in commit.items
        if item.type == "package"
    }
    return {name: (old, new) for name, (old, new) in pairs.items() if old and new and old != new}


def _summary(commit: "Commit") -> str:
    moves = {name: f"{name} {old} -> {new}" for name, (old, new) in _moves(commit).items()}
    if len(commit.items) == 1:
        return f"{commit.items[0].type} {next(iter(moves.values()), commit.items[0].name)}"
    packages = ", ".join(
        moves.get(name, name) for name in sorted({item.package_id or "no package" for item in commit.items})
    )
    return f"{counted(len(commit.items), 'item')} of {packages}" if commit.items else ""


def _addresses(run: Run, commits: "list[Commit]") -> dict[str, str]:
    """Of the authors who are in the caller's organization. The others keep their ids."""
    caller = run.tenon.whoami()
    names = {caller.user.id: caller.user.email}
    if caller.organization_id and {commit.actor for commit in commits} - {"system", *names}:
        from tenon_client import errors

        try:
            names |= {member.user.id: member.user.email for member in run.tenon.organizations.members()}
        except errors.UserIsNotAMemberOfTheOrganizationError:
            return names
    return names
