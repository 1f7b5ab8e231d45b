"""`tenon jobs`: start an import, and follow or cancel a job."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tenon_cli.commands.base import Limit, Run, command

if TYPE_CHECKING:
    from tenon_client.jobs import Job

jobs = typer.Typer(name="jobs", help="Import records, and follow or cancel jobs.", no_args_is_help=True)

JobId = Annotated[str, typer.Argument(metavar="JOB", help="The job's id.")]


@command(jobs, "import")
def start_import(
    run: Run,
    object_name: Annotated[str, typer.Argument(metavar="OBJECT")],
    file: Annotated[Path, typer.Argument(metavar="FILE", exists=True, dir_okay=False, help="A record on each line.")],
    detach: Annotated[bool, typer.Option("--detach", help="Do not wait for the job.")] = False,
    no_automations: Annotated[bool, typer.Option("--no-automations", help="Start no flow and no webhook.")] = False,
) -> None:
    """Create a record from each line of a JSON Lines file. Exits with 1 unless all were created."""
    with run.terminal.working(f"Uploading {file}"):
        job = run.tenon.jobs.start_import(object_name, file, run_automations=not no_automations)
    if detach:
        _show(run, job)
    else:
        run.terminal.note(f"Started job {job.id}. It goes on if you stop this command.")
        wait(run, job.id)


@command(jobs, "list")
def list_jobs(run: Run, limit: Limit = 20) -> None:
    """List your jobs, the newest first. An admin sees all of the organization's."""
    found = list(islice(run.tenon.jobs.all(), limit or None))
    rows = ((job.id, job.kind, job.object, job.state, _progress(job), job.created_at) for job in found)
    run.terminal.table(found, ("id", "kind", "object", "state", "progress", "started"), rows, "There are none.")


@command(jobs)
def show(run: Run, job_id: JobId) -> None:
    """Show a job's state and progress."""
    _show(run, run.tenon.jobs.get(job_id))


@command(jobs)
def wait(run: Run, job_id: JobId) -> None:
    """Wait for a job to finish. Exits with 1 unless all of it succeeded."""
    with run.terminal.working("Waiting for the job") as describe:
        job = run.tenon.jobs.wait(job_id, lambda job: describe(_progress(job)))
    _show(run, job)
    if job.failed:
        run.terminal.note(f"To see the lines that failed: tenon jobs failures {job.id}")
    if job.failed or job.state != "succeeded":
        raise typer.Exit(1)


@command(jobs)
def cancel(run: Run, job_id: JobId) -> None:
    """Stop a job. What it has written stays."""
    _show(run, run.tenon.jobs.cancel(job_id))


@command(jobs)
def failures(run: Run, job_id: JobId) -> None:
    """List the lines of an import that failed. With --json, each is a line of JSON that holds the record."""
    for failure in run.tenon.jobs.failures(job_id):
        run.terminal.answer(failure, f"Line {failure.line}: {failure.message}", compact=True)


def _show(run: Run, job: "Job") -> None:
    cause = f" {job.error.message}" if job.error else ""
    run.terminal.answer(job, f"Job {job.id} ({job.kind}, {job.object}): {job.state}, {_progress(job)}.{cause}")


def _progress(job: "Job") -> str:
    return f"{job.succeeded:,} of {job.total:,} done" + (f", {job.failed:,} failed" if job.failed else "")
