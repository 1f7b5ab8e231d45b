"""`tenon jobs`: follow or cancel a job."""

from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from tenon_cli.commands.base import Limit, Run, command

if TYPE_CHECKING:
    from tenon_client.jobs import Job

jobs = typer.Typer(name="jobs", help="Follow or cancel jobs.", no_args_is_help=True)

JobId = Annotated[str, typer.Argument(metavar="JOB", help="The job's id.")]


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
        run.terminal.note(f"To see the rows that failed: tenon data failures {job.id}")
    if job.failed or job.state != "succeeded":
        raise typer.Exit(1)


@command(jobs)
def cancel(run: Run, job_id: JobId) -> None:
    """Stop a job. What it has written stays."""
    _show(run, run.tenon.jobs.cancel(job_id))


def _show(run: Run, job: "Job") -> None:
    cause = f" {job.error.message}" if job.error else ""
    run.terminal.answer(job, f"Job {job.id} ({job.kind}, {job.object}): {job.state}, {_progress(job)}.{cause}")


def _progress(job: "Job") -> str:
    return f"{job.succeeded:,} of {job.total:,} done" + (f", {job.failed:,} failed" if job.failed else "")
