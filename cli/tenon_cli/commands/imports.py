"""`tenon data import`, and what follows an import."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tenon_cli.commands.base import Run, command
from tenon_cli.commands.data import data
from tenon_cli.commands.jobs import JobId
from tenon_model.errors import TenonError

if TYPE_CHECKING:
    from tenon_client.imports import ImportJob

_SHOWN_FAILURES = 10
_FORM = "The file's form, where it does not show"
_FLAGS = {
    "mapping": "--map",
    "mappingName": "--mapping",
    "matchFields": "--match",
    "writeMode": "--mode",
    "treatAsHistorical": "--historical",
    "dateOrder": "--date-order",
    "decimalSeparator": "--decimal",
    "headerRow": "--header-row",
    "sheet": "--sheet",
    "encoding": "--encoding",
    "delimiter": "--delimiter",
}
_IGNORED = {"no_field": "matches no field", "read_only": "is read-only"}

FailedRows = Annotated[
    Path | None, typer.Option("--failures", dir_okay=False, help="Write the failed rows here, to mend and import.")
]


def _form(name: str, text: str) -> Any:
    return typer.Option(name, help=text, rich_help_panel=_FORM)


@command(data, "import")
def import_file(
    run: Run,
    object_name: Annotated[str, typer.Argument(metavar="OBJECT")],
    file: Annotated[Path, typer.Argument(metavar="FILE", exists=True, dir_okay=False, help="CSV, xlsx or JSON.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Try every row, and keep nothing.")] = False,
    match: Annotated[
        list[str] | None, typer.Option(metavar="FIELD", help="Update the record that has a row's value in this field.")
    ] = None,
    mode: Annotated[
        Literal["insert", "update", "upsert"] | None, typer.Option(help="With --match, upsert by default.")
    ] = None,
    columns: Annotated[
        list[str] | None, typer.Option("--map", metavar="HEADING=FIELD", help="With no field, drops the column.")
    ] = None,
    mapping: Annotated[str | None, typer.Option(metavar="NAME", help="A stored mapping.")] = None,
    historical: Annotated[bool, typer.Option("--historical", help="Keep numbers, audit stamps and states.")] = False,
    no_automations: Annotated[bool, typer.Option("--no-automations", help="Start no flow and no webhook.")] = False,
    failures: FailedRows = None,
    detach: Annotated[bool, typer.Option("--detach", help="Do not wait for the job.")] = False,
    sheet: Annotated[str | None, _form("--sheet", "Its name or number.")] = None,
    encoding: Annotated[str | None, _form("--encoding", "Such as windows-1252.")] = None,
    delimiter: Annotated[str | None, _form("--delimiter", "One character, or tab.")] = None,
    header_row: Annotated[int | None, _form("--header-row", "From 1.")] = None,
    decimal: Annotated[Literal[".", ","] | None, _form("--decimal", "The decimal mark.")] = None,
    date_order: Annotated[Literal["dmy", "mdy", "ymd"] | None, _form("--date-order", "Of 03/04/2026.")] = None,
    timezone: Annotated[str | None, _form("--timezone", "Of times without an offset.")] = None,
    null: Annotated[list[str] | None, _form("--null", "A text that counts as blank.")] = None,
) -> None:
    """Create or update records from a file. Exits with 1 if a row failed."""
    if any("=" not in each for each in columns or ()):
        raise typer.BadParameter("Give HEADING=FIELD.", param_hint="--map")
    if failures and failures.exists() and failures.samefile(file):
        raise typer.BadParameter("It would replace the file that is imported.", param_hint="--failures")
    given: dict[str, Any] = {
        "dry_run": dry_run,
        "match_fields": match,
        "write_mode": mode or ("upsert" if match else None),
        "mapping": dict(each.rpartition("=")[::2] for each in columns) if columns else None,
        "mapping_name": mapping,
        "treat_as_historical": historical,
        "run_automations": not no_automations,
        "sheet": sheet,
        "encoding": encoding,
        "delimiter": delimiter,
        "header_row": header_row,
        "decimal_separator": decimal,
        "date_order": date_order,
        "timezone": timezone,
        "null_values": null,
    }
    job = _start(run, object_name, file, {name: value for name, value in given.items() if value is not None})
    for each in job.ignored_columns:
        run.terminal.note(("ignored: ", "yellow"), f"The column {each.column!r} {_IGNORED[each.reason]}.")
    if not job.encoding.startswith("utf") and job.encoding and not encoding:
        run.terminal.note(f"The file is read as {job.encoding}. If it is not, give --encoding.")
    if detach:
        run.terminal.answer(job, f"Started job {job.job_id}, of {job.total:,} rows.")
        return
    run.terminal.note(f"Started job {job.job_id}. It goes on if you stop this command.")
    with run.terminal.progress("Checking" if dry_run else "Importing", job.total) as advance:
        job = run.tenon.imports.wait(job.job_id, lambda job: advance(job.processed))
    _finish(run, job, failures)


@command(data, "failures")
def list_failures(run: Run, job_id: JobId, failures: FailedRows = None) -> None:
    """List the rows of an import that failed."""
    found = run.tenon.imports.failures(job_id)
    rows = ((each.row, each.field, each.error) for each in found)
    run.terminal.table(found, ("row", "field", "cause"), rows, "No row has failed.")
    if failures and found:
        _save(run, job_id, failures)


@command(data)
def undo(run: Run, job_id: JobId) -> None:
    """Delete the records that an import created, and restore those that it updated. Exits with 1 if some stay."""
    done = run.tenon.imports.undo(job_id)
    left = f" {done.failed:,} have changed since or were refused, and stay." if done.failed else ""
    run.terminal.answer(done, f"Deleted {done.deleted:,} records, and restored {done.restored:,}.{left}")
    if done.failed:
        raise typer.Exit(1)


def _start(run: Run, object_name: str, file: Path, options: dict[str, Any]) -> "ImportJob":
    try:
        with run.terminal.progress(f"Reading {file.name}", file.stat().st_size) as advance:
            return run.tenon.imports.start(object_name, file, on_sent=advance, **options)
    except TenonError as error:
        error.message = re.sub(r"`(\w+)`", lambda name: _FLAGS.get(name[1], name[0]), error.message)
        raise


def _finish(run: Run, job: "ImportJob", failures: Path | None) -> None:
    found = run.tenon.imports.failures(job.job_id) if job.errors and not run.terminal.as_json else []
    for each in found[:_SHOWN_FAILURES]:
        run.terminal.note((f"row {each.row}: ", "red"), each.error)
    counts = f"{job.created:,} created, {job.updated:,} updated, {job.skipped:,} skipped, {job.errors:,} failed"
    end = " This was a dry run, so nothing was kept." if job.dry_run else ""
    stopped = "" if job.status == "succeeded" else f" The job ended as {job.status}. {job.error}"
    run.terminal.answer(job, f"Of {job.total:,} row{'s' * (job.total != 1)}: {counts}.{end}{stopped}".rstrip())
    if job.errors and failures:
        _save(run, job.job_id, failures)
    elif job.errors:
        run.terminal.note(f"To mend them: tenon data failures {job.job_id} --failures FILE")
    if job.errors or job.status != "succeeded":
        raise typer.Exit(1)


def _save(run: Run, job_id: str, path: Path) -> None:
    path.write_bytes(b"".join(run.tenon.imports.failed_rows(job_id)))
    run.terminal.note(f"The failed rows are in {path}. Mend them, and import that file.")
