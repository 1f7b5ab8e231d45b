"""`tenon data export`: save an object's records as a file."""

from pathlib import Path
from typing import Annotated

import typer

from tenon_cli.commands.base import Replace, Run, command, refuse_existing
from tenon_cli.commands.data import data
from tenon_model.errors import quoted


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
    replace: Replace = False,
) -> None:
    """Save an object's records as CSV, xlsx or JSON."""
    from tenon_model import jsontext

    refuse_existing(file, replace=replace)
    test = None if where is None else jsontext.parse(where, "--filter")
    with run.terminal.progress("Exporting") as advance:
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
