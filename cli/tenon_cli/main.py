"""The `tenon` command line. Each command imports its work when it runs, so that `--help` stays quick."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from tenon_cli.commands.base import AsJson
from tenon_cli.failures import ReportingGroup
from tenon_cli.groups import PlainCommand, Program, QuickGroup
from tenon_cli.terminal import Terminal
from tenon_model import limits
from tenon_rpc.services import GATEWAY, SERVICES

ON_THE_SERVER = "On the server"

admin = typer.Typer(help="The operator's chores that need the server's own files and settings.", no_args_is_help=True)


def _add_groups(program: typer.Typer) -> None:
    from tenon_cli import client_commands

    client_commands.add_to(program)
    program.add_typer(admin, name="admin", cls=QuickGroup, rich_help_panel=ON_THE_SERVER)


app = Program(
    _add_groups,
    help="A control plane for metadata-driven business apps.",
    cls=ReportingGroup,
    no_args_is_help=True,
    context_settings={"help_option_names": ["--help", "-h"]},
    pretty_exceptions_enable=False,
)

Data = Annotated[Path, typer.Option("--data", help="Where SQLite's files and generated secrets are kept.")]
DEFAULT_DATA = Path(".tenon")


ServiceName = StrEnum("ServiceName", [*SERVICES, GATEWAY])  # type: ignore[misc]


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"tenon {version('tenon')}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


@app.command(cls=PlainCommand, rich_help_panel=ON_THE_SERVER)
def serve(
    service: Annotated[ServiceName | None, typer.Argument(help="Run only this one, apart from the others.")] = None,
    data: Data = DEFAULT_DATA,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    http_port: Annotated[int, typer.Option(min=0, max=65535, help="The REST port. 0 picks a free one.")] = 3000,
    grpc_port: Annotated[int, typer.Option(min=0, max=65535, help="The gRPC port. 0 picks a free one.")] = 50051,
    package: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="An artifact to install or upgrade. Repeatable.")
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(min=1, max=limits.WORKERS, help="Processes that serve REST. By default, the cores up to 4."),
    ] = None,
) -> None:
    """Run Tenon: every service, or one of them."""
    from tenon_server import serve

    serve.serve(service.value if service else None, data, host, http_port, grpc_port, package or [], workers)


@admin.command(cls=PlainCommand)
def reset_password(
    email: Annotated[str, typer.Argument(metavar="EMAIL")], data: Data = DEFAULT_DATA, as_json: AsJson = False
) -> None:
    """Give an account a new password, and end every other way into it. A listed address becomes an operator."""
    from tenon_cli.admin import reset_password

    password = reset_password(email, data)
    Terminal(as_json).answer(
        {"password": password},
        f"The account's sessions and API keys have ended. Its new password, shown only now: {password}",
    )


@app.command(cls=PlainCommand, rich_help_panel=ON_THE_SERVER)
def check(data: Data = DEFAULT_DATA, as_json: AsJson = False) -> None:
    """Verify the ledger, the registry, the tables and the accounts. Exits with 1 for a problem, but not a warning."""
    from tenon_cli import check

    revision, problems, warnings = check.check(data)
    terminal = Terminal(as_json)
    terminal.answer({"revision": revision, "problems": problems} | ({"warnings": warnings} if warnings else {}))
    for warning in warnings:
        terminal.say(f"Warning: {warning}")
    for problem in problems:
        terminal.say(problem)
    if problems:
        raise typer.Exit(1)
    terminal.say(f"The ledger, the registry and the tables agree at revision {revision}.")


@app.command(cls=PlainCommand, rich_help_panel=ON_THE_SERVER)
def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file to write, or - for standard output.")],
    data: Data = DEFAULT_DATA,
    replace: Annotated[bool, typer.Option("--replace", help="Write over FILE if it exists.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write the accounts, the catalog and the environment to one file. Tenon can go on serving."""
    from tenon_cli import backups

    backups.back_up(Terminal(as_json), file, data, replace=replace)


@app.command(cls=PlainCommand, rich_help_panel=ON_THE_SERVER)
def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The backup, or - for standard input.")],
    data: Data = DEFAULT_DATA,
    replace: Annotated[bool, typer.Option("--replace", help="Destroy what Tenon has stored there.")] = False,
    revive_access: Annotated[
        bool, typer.Option("--revive-access", help="Also bring back passwords, keys and members revoked since.")
    ] = False,
    verify: Annotated[bool, typer.Option("--verify", help="Only check that FILE is whole and fits the key.")] = False,
    as_json: AsJson = False,
) -> None:
    """Restore a backup into SQLite or PostgreSQL. It needs the same secret key. Tenon may be serving."""
    from tenon_cli import backups

    if verify:
        backups.verify(Terminal(as_json), file, data)
    else:
        backups.restore(Terminal(as_json), file, data, replace=replace, revive_access=revive_access)


@admin.command(cls=PlainCommand)
def rotate_key(
    data: Data = DEFAULT_DATA,
    grace: Annotated[float, typer.Option(min=0, help="Seconds for writes under the old key to end.")] = 30,
    as_json: AsJson = False,
) -> None:
    """Replace the secret key and encrypt everything again, while Tenon serves. If it is killed, run it again."""
    from tenon_cli.key_rotation import rotate_key

    rotate_key(Terminal(as_json), data, grace)


@admin.command(cls=PlainCommand)
def make_secrets(folder: Annotated[Path, typer.Argument(metavar="FOLDER")], as_json: AsJson = False) -> None:
    """Generate the secrets of a split deployment that FOLDER lacks, in a subfolder for each service."""
    from tenon_cli.deployment_secrets import make_secrets

    written = make_secrets(folder)
    Terminal(as_json).answer({"written": written}, f"Wrote {written} files of secrets in {folder}.")


@admin.command(cls=PlainCommand)
def probe(
    http_port: Annotated[int | None, typer.Option(min=1, max=65535, help="Ask the gateway on this port.")] = None,
    grpc_port: Annotated[int | None, typer.Option(min=1, max=65535, help="Ask the service on this port.")] = None,
    as_json: AsJson = False,
) -> None:
    """Fail unless the Tenon process on this machine is ready. For a container's health check."""
    from tenon_cli.probe import probe

    if http_port is None and grpc_port is None:
        raise typer.BadParameter("Give --http-port or --grpc-port.")
    probe(http_port, grpc_port)
    Terminal(as_json).answer({"ready": True})
