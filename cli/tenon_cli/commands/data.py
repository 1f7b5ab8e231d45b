"""`tenon data`: the group of the commands that move records in and out."""

import typer

data = typer.Typer(name="data", help="Import and export records.", no_args_is_help=True)
