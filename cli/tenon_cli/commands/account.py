"""Logging in and out."""

import sys
import threading
from pathlib import Path
from typing import Annotated

import typer

from tenon_cli.commands.base import Run, command
from tenon_cli.terminal import escaped, read_secret
from tenon_model.errors import Reason, TenonError

app = typer.Typer(rich_help_panel="Your account")


@command(app, offline=True)
def login(
    run: Run,
    address: Annotated[
        str | None, typer.Argument(metavar="HOST:PORT", envvar="TENON_SERVER", help="The server's gRPC address.")
    ] = None,
    email: Annotated[str | None, typer.Option(help="The password is asked for, or read from standard input.")] = None,
    provider: Annotated[str | None, typer.Option(metavar="ID", help="Sign in through it, in a browser.")] = None,
    api_key: Annotated[bool, typer.Option("--api-key", help="Give an API key in place of a password.")] = False,
    tls: Annotated[
        bool | None, typer.Option("--tls/--plaintext", help="By default, TLS for all but loopback.", show_default=False)
    ] = None,
    ca_file: Annotated[Path | None, typer.Option(help="Trust this authority, not the system's.")] = None,
) -> None:
    """Log in to a server, which later commands then call."""
    from msgspec.structs import replace

    from tenon_cli import logins

    if sum(map(bool, (email, api_key, provider))) > 1:
        raise typer.BadParameter("Give only one of --email, --api-key and --provider.")
    stored = logins.Logins.load()
    server = address or stored.current or (logins.local_login() or logins.Login(logins.DEFAULT_SERVER)).server
    chosen = stored.of(server) or logins.from_environment(server)
    if tls is not None or ca_file:
        chosen = logins.Login(server, tls=tls, ca_file=str(ca_file) if ca_file else None)
    chosen = replace(chosen, credential="", ca_file=chosen.ca_file and str(Path(chosen.ca_file).resolve()))
    with chosen.connect() as tenon:
        if api_key:
            credential = read_secret(f"API key for {server}")
        elif provider:
            credential = tenon.sign_in_with(provider, _open_browser, code=_read_code)
        elif email or sys.stdin.isatty():
            email = email or typer.prompt(f"Email at {server}", err=True)
            credential = tenon.sign_in(email, read_secret("Password"), code=_read_code)
        else:
            raise typer.BadParameter("Give --email or --api-key, and the secret on standard input.")
    chosen = replace(chosen, credential=credential.strip())
    with chosen.connect() as tenon:
        caller = tenon.whoami()
    stored.keep(chosen)
    run.terminal.answer(
        {"server": server, "user": caller.user}, (f"Logged in to {server} as {caller.user.email}.", "green")
    )
    if caller.must_change_password:
        run.terminal.note("Someone else chose your password. Change it with `tenon password` before anything else.")


@command(app)
def logout(run: Run) -> None:
    """End the session, and forget the credential."""
    from tenon_cli.logins import Logins
    from tenon_client import errors

    stored = Logins.load()
    login = stored.of(run.server)
    if login is None:
        raise TenonError(Reason.UNAUTHENTICATED, f"No login is stored{f' for {run.server}' if run.server else ''}.")
    stored.forget(login)
    try:
        with login.connect() as tenon:
            if not tenon.whoami().by_api_key:
                tenon.sign_out()
    except errors.UnauthenticatedError:
        pass
    except TenonError as error:
        raise TenonError(
            error.reason, f"The credential is forgotten, but stays valid on the server. {error.message}"
        ) from None
    run.terminal.answer({"server": login.server}, f"Logged out of {login.server}.")


@command(app)
def whoami(run: Run) -> None:
    """Show the server, and who you are there."""
    import msgspec

    caller = run.tenon.whoami()
    own = run.tenon.organizations.own()
    names = {each.id: f"{each.name} ({each.slug})" for each in own}
    run.terminal.answer({"server": run.login.server} | msgspec.to_builtins(caller))
    for label, text in (
        ("Server", run.login.server),
        ("User", caller.user.email + " (by API key)" * caller.by_api_key),
        ("Organization", names.get(caller.organization_id or "", caller.organization_id)),
        ("Positions", ", ".join(caller.positions)),
        ("Permission sets", ", ".join(caller.permission_sets)),
        ("Capabilities", ", ".join(caller.capabilities)),
    ):
        run.terminal.say((f"{label:<17}", "bold"), text or "none")


@command(app)
def password(run: Run) -> None:
    """Change your password, and end your other sessions."""
    run.tenon.users.change_password(read_secret("Current password"), read_secret("New password", twice=True))
    run.terminal.answer({"changed": True}, "Your password is changed.")


def _open_browser(url: str) -> None:
    import webbrowser

    typer.echo(f"Sign in with a browser on this machine: {escaped(url)}", err=True)
    if url.startswith(("https://", "http://")):  # the server chose it
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()  # some browsers do not return


def _read_code() -> str:
    return read_secret("Code from your authenticator app, or a backup code")
