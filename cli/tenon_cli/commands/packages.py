"""Installed packages and the catalog."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tenon_cli.commands.base import DryRun, Message, PackageId, Run, Yes, command
from tenon_model.errors import Reason, TenonError

if TYPE_CHECKING:
    from tenon_cli.source.reading import Source
    from tenon_client.writes import Options, Receipt

app = typer.Typer(rich_help_panel="Install and publish")

What = Annotated[
    str, typer.Argument(metavar="WHAT", help="ID, ID@VERSION or ID@RANGE from the catalog, or a folder or an artifact.")
]
SampleData = Annotated[
    bool | None, typer.Option(help="Load seed rows. By default yes, or as before.", show_default=False)
]
GlobalUniques = Annotated[
    bool, typer.Option("--confirm-global-uniques", help="Accept values that are unique across isolated organizations.")
]
DisabledHooks = Annotated[
    list[str] | None,
    typer.Option("--disable-hook", metavar="NAME", help="Switch a hook off. One without a body must be."),
]
Downgrade = Annotated[bool, typer.Option("--force", help="Allow a downgrade.")]


@command(app)
def install(
    run: Run,
    what: What,
    sample_data: SampleData = None,
    confirm: GlobalUniques = False,
    disabled_hooks: DisabledHooks = None,
    force: Downgrade = False,
    dry_run: DryRun = False,
    message: Message = "",
    yes: Yes = False,
) -> None:
    """Install a package, with the dependencies that it needs."""
    _install(
        run,
        what,
        _source(run, what),
        sample_data,
        confirm,
        disabled_hooks,
        force=force,
        dry_run=dry_run,
        message=message,
        yes=yes,
    )


@command(app)
def upgrade(
    run: Run,
    what: What,
    sample_data: SampleData = None,
    confirm: GlobalUniques = False,
    disabled_hooks: DisabledHooks = None,
    force: Downgrade = False,
    dry_run: DryRun = False,
    message: Message = "",
    yes: Yes = False,
) -> None:
    """Move an installed package to another version, by default the newest."""
    from tenon_model.packages.artifacts import main_package

    source = _source(run, what)
    ids = [bundle.manifest["id"] for bundle in source.bundles] if source else []
    package_id = main_package(source.artifact, ids) if source else what.partition("@")[0]
    if package_id not in run.tenon.packages.installed():
        raise TenonError(
            Reason.RESOURCE_NOT_FOUND,
            f"{package_id} is not installed. Use `tenon install` or, for an authored package, `tenon apply`.",
        )
    _install(
        run, what, source, sample_data, confirm, disabled_hooks, force=force, dry_run=dry_run, message=message, yes=yes
    )


@command(app)
def uninstall(
    run: Run,
    package_id: PackageId,
    drop_storage: Annotated[bool, typer.Option("--drop-storage", help="Destroy its records too.")] = False,
    dry_run: DryRun = False,
    message: Message = "",
    yes: Yes = False,
) -> None:
    """Remove a package. Its records are kept, and return with it."""
    packages = run.tenon.packages
    remove = packages.uninstall if package_id in packages.installed() else packages.delete
    run.plan_runner(dry_run=dry_run, message=message, yes=yes).run(
        partial(remove, package_id, drop_storage=drop_storage)
    )


@command(app)
def enable(run: Run, package_id: PackageId, message: Message = "") -> None:
    """Serve a disabled package again."""
    run.plan_runner(message=message).run(partial(run.tenon.packages.enable, package_id))
    run.terminal.say(f"{package_id} is enabled.")


@command(app)
def disable(run: Run, package_id: PackageId, message: Message = "") -> None:
    """Take a package out of service, and delete nothing."""
    run.plan_runner(message=message).run(partial(run.tenon.packages.disable, package_id))
    run.terminal.say(f"{package_id} is disabled.")


@command(app)
def publish(
    run: Run,
    what: Annotated[
        str, typer.Argument(metavar="WHAT", help="A folder, an artifact or an authored package's id.")
    ] = ".",
    dry_run: DryRun = False,
) -> None:
    """Release a version to the catalog."""
    from tenon_cli.plans.applying import locating_issues

    source = _source(run, what)
    with locating_issues(source), run.terminal.working("Publishing"):
        done = run.tenon.catalog.publish(source.artifact if source else what, dry_run=dry_run)
    for each in done.advisories:
        run.terminal.note(("warning: ", "yellow"), f"{each.type} {each.name}: {each.path}: {each.message}")
    verb = "The catalog already has" if not done.created else "Would publish" if dry_run else "Published"
    for release in done.releases:
        for secret in release.omitted_secrets:
            run.terminal.note(("note: ", "dim"), f"The secret {secret['path']} of {secret['name']} is left out.")
        run.terminal.say((f"{verb} {release.package_id} {release.version}.", "green"))
    run.terminal.answer(done)


@command(app)
def search(run: Run, words: Annotated[list[str] | None, typer.Argument(metavar="WORD...")] = None) -> None:
    """Find packages in the catalog."""
    found = list(run.tenon.catalog.search(" ".join(words or ())))
    rows = ((each.package_id, each.latest_version, each.name, each.description) for each in found)
    nothing = "The catalog has no such package." if words else "The catalog is empty. `tenon publish` adds to it."
    run.terminal.table(found, ("package", "latest", "name", "description"), rows, nothing)


@command(app)
def releases(run: Run, package_id: PackageId) -> None:
    """List a package's versions in the catalog."""
    found = run.tenon.catalog.releases(package_id)
    rows = (
        (
            each.version + " (yanked)" * each.yanked,
            each.published_at,
            ", ".join(map(" ".join, each.dependencies.items())),
        )
        for each in found
    )
    run.terminal.table(found, ("version", "published", "needs"), rows, "It has no releases.")


@command(app)
def yank(
    run: Run, package_id: PackageId, version: Annotated[str, typer.Argument(metavar="VERSION")], yes: Yes = False
) -> None:
    """Withdraw a release for good. Where it is installed, it stays."""
    if not yes:
        run.terminal.require_consent(f"{package_id} {version} can never be installed or published again")
    run.terminal.answer(run.tenon.catalog.yank(package_id, version), f"Yanked {package_id} {version}.")


def _source(run: Run, what: str) -> "Source | None":
    """None for an id. A folder that is named like an id is not taken for it unless it is written as a path."""
    path, name = Path(what), what.partition("@")[0]
    as_path = "/" in name or name.startswith(".") or path.suffix.lower() in (".json", ".yaml", ".yml")
    return run.read(path) if as_path or ("." not in name and path.exists()) else None


def _install(
    run: Run,
    what: str,
    source: "Source | None",
    sample_data: bool | None,
    confirm: bool,
    disabled_hooks: list[str] | None,
    **choices: object,
) -> None:
    from tenon_cli.plans.applying import locating_issues

    package_id, _, version = ("", "", "") if source else what.partition("@")
    planned: dict[str, str] = {}

    def write(options: "Options") -> "Receipt":
        """A release or a yank makes no new revision, so the versions that were shown are held too."""
        receipt = run.tenon.packages.install(
            source.artifact if source else package_id,
            options,
            version=version,
            sample_data=sample_data,
            confirm_global_uniques=confirm,
            disable_hooks=disabled_hooks or (),
            if_versions=planned,
        )
        packages = (change for change in receipt.plan.changes if change.type == "package")
        planned.update({change.name: change.after["manifest"]["version"] for change in packages if change.after})
        return receipt

    with locating_issues(source):
        run.plan_runner(**choices).run(write)
