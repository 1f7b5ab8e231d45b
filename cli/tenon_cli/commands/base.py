"""What the commands share: `--json`, `--server`, the connection, and the options of a write."""

import inspect
import os
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from tenon_cli.groups import PlainCommand
from tenon_cli.terminal import Terminal
from tenon_model.errors import Reason, TenonError, quoted

if TYPE_CHECKING:
    from tenon_cli.logins import Login
    from tenon_cli.plans.runner import PlanRunner
    from tenon_cli.source.reading import Source
    from tenon_client import Client

F = TypeVar("F", bound=Callable[..., None])


def natural(number: int | None) -> int | None:
    """Typer's own bounds would put this one's nineteen digits into the help."""
    if not 0 <= (number or 0) < 2**62:
        raise typer.BadParameter("It is negative, or far too large.")
    return number


AsJson = Annotated[bool, typer.Option("--json", help="Answer in JSON, errors included.")]
Server = Annotated[
    str | None, typer.Option(envvar="TENON_SERVER", metavar="HOST:PORT", help="The server's gRPC address.")
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Agree to what is destructive, without being asked.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")]
Message = Annotated[str, typer.Option("--message", "-m", help="Kept with the commit.")]
Limit = Annotated[int, typer.Option("--limit", "-n", callback=natural, help="Show at most this many. 0 shows all.")]
PackageId = Annotated[str, typer.Argument(metavar="PACKAGE", help="The package's id.")]
InPackage = Annotated[str, typer.Option("--package", "-p", metavar="ID", help="Only this package's.")]
Replace = Annotated[bool, typer.Option("--replace", help="Overwrite a file that exists.")]


def refuse_existing(path: Path, *, replace: bool) -> None:
    if path.exists() and not replace:
        raise TenonError(Reason.RESOURCE_CONFLICT, f"{quoted(str(path))} exists. Name another, or add --replace.")


class Run:
    """One run of a command."""

    def __init__(self, terminal: Terminal, server: str | None, closing: ExitStack) -> None:
        self.terminal, self.server, self._closing = terminal, server, closing

    @cached_property
    def login(self) -> "Login":
        from tenon_cli import logins

        return logins.choose(self.server)

    @cached_property
    def tenon(self) -> "Client":
        return self._closing.enter_context(self.login.connect())

    @cached_property
    def anonymous(self) -> "Client":
        """For a command that needs no login."""
        from msgspec.structs import replace

        from tenon_cli import logins

        known = logins.Logins.load().of(self.server) or (None if self.server else logins.local_login())
        login = known or logins.from_environment(self.server or logins.DEFAULT_SERVER)
        return self._closing.enter_context(replace(login, credential="").connect())

    def plan_runner(self, **choices: Any) -> "PlanRunner":
        from tenon_cli.plans.runner import PlanRunner

        return PlanRunner(terminal=self.terminal, server=self.login.server, **choices)

    def read(self, path: Path) -> "Source":
        """A package whose documents are each sound."""
        from tenon_cli.failures import show_issues
        from tenon_cli.source.problems import listed
        from tenon_cli.source.reading import read_source

        with self.terminal.working(f"Reading {path}"):
            source = read_source(path)
        source.report.refuse_if_any()
        # The server repeats what concerns a document, but cannot know of a file that was not read.
        show_issues(self.terminal, listed(each for each in source.report.warnings if not each.path), warnings=True)
        return source


def command(app: typer.Typer, name: str | None = None, *, offline: bool = False) -> Callable[[F], F]:
    """Registers a function that takes a `Run` first. Typer sees `--json` and `--server` in that one's place."""

    def register(function: F) -> F:
        def invoke(as_json: bool, server: str | None = None, **arguments: Any) -> None:
            os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # a failed handshake is told once, by the error
            with ExitStack() as closing:
                run = Run(Terminal(as_json), server, closing)
                try:
                    function(run, **arguments)
                except TenonError as error:
                    connected = "tenon" in vars(run)
                    if error.reason is Reason.UNAUTHENTICATED and connected:  # the server's advice is for REST
                        error.message = f"{run.login.server} no longer accepts the credential. Run `tenon login`."
                    raise

        added = [*([] if offline else [("server", Server, None)]), ("as_json", AsJson, False)]
        parameters = [
            *list(inspect.signature(function).parameters.values())[1:],
            *(
                inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=value, annotation=kind)
                for key, kind, value in added
            ),
        ]
        invoke.__dict__["__signature__"] = inspect.Signature(parameters)
        invoke.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        panel = None if app.info.name else app.rich_help_panel
        called = name or function.__name__.replace("_", "-")
        app.command(called, cls=PlainCommand, help=function.__doc__, rich_help_panel=panel)(invoke)
        return function

    return register
