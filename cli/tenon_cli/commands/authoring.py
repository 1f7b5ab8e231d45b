"""Apps as code: init, validate, plan, apply, export and pack."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tenon_cli.commands.base import Message, PackageId, Run, Yes, command
from tenon_cli.failures import HAS_CHANGES, show_issues
from tenon_model.errors import Reason, TenonError, counted

if TYPE_CHECKING:
    from tenon_cli.source.reading import Source
    from tenon_model.jsontext import Document

app = typer.Typer(rich_help_panel="Write an app")

HERE = Path()
PackagePath = Annotated[Path, typer.Argument(metavar="PATH", help="A package's folder, or an artifact file.")]


@command(app, offline=True)
def init(
    run: Run,
    package_id: Annotated[str, typer.Argument(metavar="ID", help="Such as com.example.crm.")],
    folder: Annotated[Path, typer.Argument(metavar="FOLDER")] = HERE,
) -> None:
    """Begin a package: a manifest and a first object."""
    from tenon_cli.source.starter import begin_package

    files = [str(path) for path in begin_package(folder, package_id)]
    for file in files:
        run.terminal.say((f"+ {file}", "green"))
    plan = shlex.join(["tenon", "plan", *([] if folder == HERE else [str(folder)])])
    run.terminal.answer({"packageId": package_id, "files": files}, f"Began {package_id}. Next, run `{plan}`.")


@command(app, offline=True)
def validate(run: Run, path: PackagePath = HERE) -> None:
    """Check a package's files, with no server."""
    from tenon_cli.source.problems import listed

    source = _checked(run, path, managed=not path.is_dir())
    packages = [
        {"id": each.manifest["id"], "version": each.manifest["version"], "items": len(each.items)}
        for each in source.bundles
    ]
    for each in packages:
        run.terminal.say((f"{each['id']} {each['version']} is valid", "green"), f" ({counted(each['items'], 'item')}).")
    run.terminal.answer({"packages": packages, "warnings": listed(source.report.warnings)})


@command(app)
def plan(
    run: Run,
    path: PackagePath = HERE,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="Save the plan, for `tenon apply FILE`.")] = None,
    exit_code: Annotated[
        bool, typer.Option("--exit-code", help=f"Exit with {HAS_CHANGES} if there are changes.")
    ] = False,
) -> None:
    """Show what `apply` would change, down to the field and the rows."""
    from tenon_cli.plans.applying import SavedPlan, applying, locating_issues, sole_package

    if out and out.exists() and not SavedPlan.is_in(out):
        raise TenonError(Reason.RESOURCE_CONFLICT, f"{out} exists, and is no plan. Choose another file.")
    source = run.read(path)
    package_id = sole_package(source)
    with locating_issues(source):
        proposal = run.plan_runner(dry_run=True).run(applying(run.tenon, package_id, source.artifact))
    if out:
        SavedPlan(run.login.server, package_id, source.artifact, proposal).save(out)
        run.terminal.say(f"Saved. To land exactly this plan, run `tenon apply {shlex.quote(str(out))}`.")
    if exit_code and not proposal.is_empty:
        raise typer.Exit(HAS_CHANGES)


@command(app)
def apply(
    run: Run,
    path: Annotated[
        Path, typer.Argument(metavar="PATH", help="A package's folder, an artifact or a saved plan.")
    ] = HERE,
    message: Message = "",
    yes: Yes = False,
) -> None:
    """Make the server's package match the files, in one commit."""
    from tenon_cli.plans.applying import SavedPlan, applying, locating_issues, sole_package

    runner = run.plan_runner(message=message, yes=yes)
    if SavedPlan.is_in(path):
        saved = SavedPlan.load(path, run.login.server)
        runner.run(applying(run.tenon, saved.package_id, saved.artifact), saved.proposal)
        return
    source = run.read(path)
    with locating_issues(source):
        runner.run(applying(run.tenon, sole_package(source), source.artifact))


@command(app)
def export(
    run: Run,
    package_id: PackageId,
    target: Annotated[Path, typer.Argument(metavar="PATH", help="A folder, or a .json file for an artifact.")] = HERE,
    yes: Yes = False,
) -> None:
    """Write a package of the server's to files."""
    from tenon_cli.source.exporting import edits_for

    with run.terminal.working(f"Exporting {package_id}"):
        artifact = run.tenon.packages.export(package_id)
        edits = edits_for(target, artifact)
    done = {"created": edits.create, "overwritten": edits.overwrite, "deleted": edits.delete}
    files = {what: [str(path) for path in paths] for what, paths in done.items()}
    for names, sign, colour in zip(files.values(), "+~-", ("green", "yellow", "red"), strict=True):
        for name in names:
            run.terminal.say((f"{sign} {name}", colour))
    if (lost := len(edits.overwrite) + len(edits.delete)) and not yes:
        run.terminal.require_consent(f"This overwrites or deletes {counted(lost, 'file')}", **files)
    with run.terminal.working(f"Writing {target}"):
        edits.carry_out()
    place = "this folder" if target == HERE else target
    run.terminal.answer(files | _omitted(run, artifact), (f"Exported {package_id} to {place}.", "green"))


@command(app, offline=True)
def pack(
    run: Run,
    path: PackagePath = HERE,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="By default ID-VERSION.json. - prints it.")] = None,
) -> None:
    """Check a package, and write it as one artifact file without its secrets."""
    from tenon_cli.plans.applying import sole_package
    from tenon_cli.source.files import SourceFile, text_for, write_file
    from tenon_cli.terminal import Terminal
    from tenon_model.packages.artifacts import write_artifact

    source = _checked(run, path, managed=True)
    package_id, artifact = sole_package(source), write_artifact(source.bundles[0])
    omitted, version = _omitted(run, artifact), artifact["manifest"]["version"]
    out = out or Path(f"{package_id}-{version}.json")
    if out == Path("-"):
        Terminal(as_json=True).answer(artifact)
        return
    if out.exists() and (out.samefile(path) or "manifest" not in SourceFile(out).document):
        raise TenonError(Reason.RESOURCE_CONFLICT, f"{out} exists, and is no earlier artifact. Choose another --out.")
    write_file(out, text_for(out, artifact))
    run.terminal.answer(
        {"packageId": package_id, "version": version, "file": str(out)} | omitted,
        (f"Packed {package_id} {version} into {out}.", "green"),
    )


def _checked(run: Run, path: Path, *, managed: bool) -> "Source":
    from tenon_cli.source.linking import check_links
    from tenon_cli.source.problems import listed
    from tenon_cli.source.reading import read_source

    with run.terminal.working(f"Checking {path}"):
        source = read_source(path)
        check_links(source, managed=managed)
    source.report.refuse_if_any()
    show_issues(run.terminal, listed(source.report.warnings), warnings=True)
    return source


def _omitted(run: Run, artifact: "Document") -> "Document":
    from tenon_model.packages.artifacts import OMITTED

    for secret in artifact.get(OMITTED, ()):
        run.terminal.note(("note: ", "dim"), f"The secret {secret['path']} of {secret['name']} is left out.")
    return {OMITTED: artifact.get(OMITTED, [])}
