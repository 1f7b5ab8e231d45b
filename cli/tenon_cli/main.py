"""The `tenon` command line. Each command imports its work when it runs, so that `--help` stays quick."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

import typer

from tenon_model.errors import BootError, TenonError

app = typer.Typer(
    help="A control plane for metadata-driven business apps.", no_args_is_help=True, pretty_exceptions_enable=False
)
admin = typer.Typer(help="The operator's chores that need the server's own files and settings.", no_args_is_help=True)
app.add_typer(admin, name="admin")

Data = Annotated[Path, typer.Option("--data", help="Where SQLite's files and generated secrets are kept.")]
DEFAULT_DATA = Path(".tenon")


class ServiceName(StrEnum):
    IDENTITY = auto()
    METADATA = auto()
    REGISTRY = auto()
    MARKETPLACE = auto()
    RECORDS = auto()
    GATEWAY = auto()


@contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        yield
    except (BootError, TenonError) as error:
        typer.echo(f"error: {error}", err=True)
        issues = error.details.get("issues", []) if isinstance(error, TenonError) else []
        for issue in issues if len(issues) > 1 else ():
            typer.echo(f"  {issue.get('path') or issue.get('field')}: {issue['message']}", err=True)
        raise typer.Exit(1) from None


@app.command()
def serve(
    service: Annotated[ServiceName | None, typer.Argument(help="Run this service alone, on PostgreSQL.")] = None,
    data: Data = DEFAULT_DATA,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    http_port: Annotated[int, typer.Option(min=0, max=65535, help="The REST port. 0 picks a free one.")] = 3000,
    grpc_port: Annotated[int, typer.Option(min=0, max=65535, help="The gRPC port. 0 picks a free one.")] = 50051,
    package: Annotated[list[Path] | None, typer.Option(help="An artifact to install or upgrade. Repeatable.")] = None,
) -> None:
    """Run Tenon: every service in this process, or one of them."""
    from tenon_cli import serve

    with reporting_errors():
        serve.serve(service.value if service else None, data, host, http_port, grpc_port, package or [])


@admin.command()
def reset_password(email: Annotated[str, typer.Argument(metavar="EMAIL")], data: Data = DEFAULT_DATA) -> None:
    """Give an account a new password and end its sessions and API keys. A listed address becomes an operator."""
    from tenon_cli.admin import reset_password

    with reporting_errors():
        reset_password(email, data)


@app.command()
def check(data: Data = DEFAULT_DATA) -> None:
    """Verify that the ledger, the registry and the tables agree. Exits with 1 if they do not."""
    from tenon_cli import check

    with reporting_errors():
        revision, problems = check.check(data)
    for problem in problems:
        typer.echo(problem)
    if problems:
        raise typer.Exit(1)
    typer.echo(f"The ledger, the registry and the tables agree at revision {revision}.")
