"""`tenon files`: upload, attach and download files."""

from pathlib import Path
from typing import Annotated

import typer

from tenon_cli.commands.base import Replace, Run, command, refuse_existing
from tenon_model.errors import quoted

files = typer.Typer(name="files", help="Upload, attach and download files.", no_args_is_help=True)

LocalFile = Annotated[Path, typer.Argument(metavar="FILE", exists=True, dir_okay=False)]
ObjectName = Annotated[str, typer.Argument(metavar="OBJECT")]
RecordId = Annotated[str, typer.Argument(metavar="RECORD", help="The record's id.")]


@command(files)
def upload(run: Run, file: LocalFile) -> None:
    """Upload a file, and print the id to put in a record's file field."""
    with run.terminal.working("Uploading"):
        stored = run.tenon.files.upload(file)
    run.terminal.answer(stored, stored.id)


@command(files)
def attach(run: Run, object_name: ObjectName, record_id: RecordId, file: LocalFile) -> None:
    """Upload a file, and attach it to a record."""
    with run.terminal.working("Uploading"):
        attachment = run.tenon.files.attach(object_name, record_id, file)
    run.terminal.answer(attachment, f"Attached {quoted(attachment['file_name'])} as {attachment['file_id']}.")


@command(files, "list")
def list_attachments(run: Run, object_name: ObjectName, record_id: RecordId) -> None:
    """List a record's attachments."""
    found = list(run.tenon.files.attachments(object_name, record_id))
    rows = ((each["file_id"], each["file_name"], each["mime_type"], f"{each['size']:,}") for each in found)
    run.terminal.table(found, ("file", "name", "type", "bytes"), rows, "There are none.")


@command(files)
def download(
    run: Run,
    file_id: Annotated[str, typer.Argument(metavar="ID", help="The file's id.")],
    path: Annotated[Path | None, typer.Argument(metavar="[PATH]", help="By default its own name, here.")] = None,
    replace: Replace = False,
) -> None:
    """Download a file."""
    file = run.tenon.files.get(file_id)
    if path is None or path.is_dir():
        path = (path or Path()) / Path(file.name).name.lstrip(".")  # its uploader chose it, so never a hidden file
    refuse_existing(path, replace=replace)
    with run.terminal.working("Downloading"):
        run.tenon.files.download(file_id, path)
    run.terminal.answer(file, f"Saved {file.size:,} bytes as {quoted(str(path))}.")
