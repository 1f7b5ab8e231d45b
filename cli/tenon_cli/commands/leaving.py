"""`tenon orgs suspend`, `resume`, `erase`, `export` and `import`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tenon_cli.commands.base import Replace, Run, Yes, command, refuse_existing
from tenon_cli.commands.lookups import organization_id
from tenon_cli.commands.people import orgs
from tenon_model.errors import counted, quoted

if TYPE_CHECKING:
    from tenon_client.lifecycle import TransferSummary

Slug = Annotated[str, typer.Argument(metavar="SLUG")]


@command(orgs)
def suspend(run: Run, slug: Slug) -> None:
    """Stop an organization's calls and logic. Its data stays."""
    run.tenon.organizations.suspend(chosen := organization_id(run, slug))
    run.terminal.answer({"organizationId": chosen, "suspended": True}, f"{slug} is suspended.")


@command(orgs)
def resume(run: Run, slug: Slug) -> None:
    """Lift a suspension."""
    run.tenon.organizations.resume(chosen := organization_id(run, slug))
    run.terminal.answer({"organizationId": chosen, "suspended": False}, f"{slug} is active.")


@command(orgs)
def erase(
    run: Run,
    slug: Slug,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count what it would destroy.")] = False,
    yes: Yes = False,
) -> None:
    """Destroy a suspended organization and all its data."""
    calls, chosen = run.tenon.organizations, organization_id(run, slug)
    if dry_run or not yes:
        counts = calls.count_erasure(chosen)
        nouns = "record", "event", "file", "job", "run", "approval", "notification", "member", "account"
        lost = ", ".join(counted(getattr(counts, f"{noun}s"), noun) for noun in nouns)
        if dry_run:
            kept = f"It was the last to write {counted(counts.shared_records, 'record')} outside the wall."
            run.terminal.answer(counts, f"Erasing {slug} would destroy {lost}. {kept}")
            return
        run.terminal.require_consent(f"Erasing {slug} destroys {lost} for good")
    with run.terminal.working(f"Erasing {slug}"):
        calls.erase(chosen)
    run.terminal.answer({"id": chosen, "state": "erased"}, f"{slug} is erased. Earlier backups still hold it.")


@command(orgs, "export")
def export_organization(
    run: Run,
    slug: Slug,
    file: Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False)],
    replace: Replace = False,
) -> None:
    """Save an organization's records, files, history and members as one file."""
    from tenon_client.lifecycle import key_path

    if not file.parent.is_dir():
        raise typer.BadParameter(f"There is no folder {quoted(str(file.parent))}.", param_hint="FILE")
    for path in (file, key_path(file)):
        refuse_existing(path, replace=replace)
    with run.terminal.working(f"Exporting {slug}"):
        summary = run.tenon.organizations.export_to(organization_id(run, slug), file)
    keyed = f" The key of its secrets is in {quoted(str(key_path(file)))}: send that apart." if summary.secrets else ""
    run.terminal.answer(summary, f"Saved {_held(summary)} as {quoted(str(file))}.{keyed}")


@command(orgs, "import")
def import_organization(
    run: Run,
    file: Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False, exists=True)],
    slug: Annotated[str, typer.Option(help="By default the one in the file.")] = "",
    without_secrets: Annotated[
        bool, typer.Option("--without-secrets", help="Leave secret and password fields empty, and need no FILE.key.")
    ] = False,
) -> None:
    """Make an organization from an exported file."""
    with run.terminal.working("Importing"):
        made = run.tenon.organizations.import_from(file, slug=slug, without_secrets=without_secrets)
    say = run.terminal.say
    run.terminal.answer(made, f"Imported {made.slug}, with {counted(made.members, 'member')}, {_held(made.summary)}.")
    if made.changed_ids:
        say(f"Records whose id was taken, and that have a new one: {made.changed_ids:,}.")
    if made.new_accounts:
        say(f"New accounts, which need a password reset: {len(made.new_accounts):,}.")
    if made.awaiting_invitation:
        say(f"These have no access until they accept an invitation: {', '.join(made.awaiting_invitation)}.")


def _held(summary: "TransferSummary") -> str:
    return (
        f"{counted(summary.records, 'record')}, {counted(summary.events, 'event')} and {counted(summary.files, 'file')}"
    )
