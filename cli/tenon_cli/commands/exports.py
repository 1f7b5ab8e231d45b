"""`tenon data export`: save an object's records as a file."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from tenon_cli.commands.base import Run, command
from tenon_cli.commands.data import data
from tenon_cli.terminal import Terminal
from tenon_model.errors import Reason, TenonError, quoted


@command(data, "export")
def export_records(
    run: Run,
    object_name: Annotated[str, typer.Argument(metavar="OBJECT")],
    file: Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False, help="A .csv, .xlsx or .json file.")],
    where: Annotated[
        str | None, typer.Option("--filter", metavar="JSON", help="Only the records that pass it.")
    ] = None,
    search: Annotated[str, typer.Option(help="Only the records with these words.")] = "",
    fields: Annotated[str, typer.Option(help="The columns, with commas between. By default all.")] = "",
    sort: Annotated[str, typer.Option(help="Such as -amount,name.")] = "",
    file_format: Annotated[str, typer.Option("--format", help="csv, xlsx or json, if FILE does not say.")] = "",
    raw: Annotated[bool, typer.Option("--raw", help="Write names, values and ids in place of labels.")] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite a file that exists.")] = False,
) -> None:
    """Save an object's records as CSV, xlsx or JSON."""
    from tenon_model import jsontext

    if file.exists() and not replace:
        raise TenonError(Reason.RESOURCE_CONFLICT, f"{quoted(str(file))} exists. Name another, or add --replace.")
    test = None if where is None else jsontext.parse(where, "--filter")
    with _bar(run.terminal) as advance:
        count = run.tenon.exports.save(
            object_name,
            file,
            file_format,
            where=test,
            search=search,
            fields=fields,
            sort=sort,
            raw=raw,
            on_progress=advance,
        )
    summary = f"Saved {count:,} record{'' if count == 1 else 's'} as {quoted(str(file))}."
    run.terminal.answer({"records": count, "file": str(file)}, summary)


@contextmanager
def _bar(terminal: Terminal) -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    unwatched = terminal.as_json or not sys.stderr.isatty()
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=unwatched) as progress:
        task = progress.add_task("Exporting", total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)
