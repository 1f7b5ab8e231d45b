"""One's own address, second factor, providers, sessions and invitations."""

from typing import Annotated

import typer

from tenon_cli.commands.base import Run, command
from tenon_cli.commands.lookups import Email, user_id
from tenon_cli.terminal import read_secret

account = typer.Typer(name="account", help="Make, recover and manage your account.", no_args_is_help=True)
two_factor = typer.Typer(name="two-factor", help="Manage second factors.", no_args_is_help=True)


@command(account)
def forgot_password(run: Run, email: Email) -> None:
    """Have a link for a new password mailed. It needs no login."""
    run.anonymous.account.request_password_reset(email)
    run.terminal.answer({"requested": True}, f"If {email} has an account, a link is on its way.")


@command(account)
def reset_password(
    run: Run, new: Annotated[bool, typer.Option("--new-account", help="Someone else signed up as you.")] = False
) -> None:
    """Choose a new password with the mailed link. It needs no login."""
    link, password = read_secret("Link"), read_secret("New password", twice=True)
    email = run.anonymous.account.reset_password(link, password, new_account=new)
    run.terminal.answer({"email": email}, f"The password of {email} is set. Run `tenon login`.")


@command(account)
def set_password(run: Run) -> None:
    """Give a first password to an account that a provider made."""
    run.tenon.account.set_initial_password(read_secret("New password", twice=True))
    run.terminal.answer({"changed": True}, "Your password is set.")


@command(account)
def send_link(run: Run, to: Annotated[str, typer.Option(metavar="EMAIL", help="Change to this address.")] = "") -> None:
    """Have a link mailed that proves your address, or a new one."""
    if to:
        run.tenon.account.change_email(to)
    else:
        run.tenon.account.send_verification_email()
    run.terminal.answer({"requested": True}, "Open the mailed link, or give it to `tenon account verify`.")


@command(account)
def verify(run: Run) -> None:
    """Prove an address with the mailed link."""
    user = run.tenon.account.verify_email(read_secret("Link"))
    run.terminal.answer(user, f"Your address is {user.email}, and it is proved.")


@command(account)
def methods(run: Run) -> None:
    """List your ways of signing in."""
    found = run.tenon.account.sign_in_methods()
    rows = ((each.provider_id, each.account_id, each.created_at) for each in found)
    run.terminal.table(found, ("provider", "account", "since"), rows, "There are none.")


@command(account)
def unlink(run: Run, provider: Annotated[str, typer.Argument(metavar="PROVIDER")]) -> None:
    """Remove your link to a provider."""
    run.tenon.account.unlink(provider)
    run.terminal.answer({"unlinked": provider}, f"Unlinked {provider}.")


@command(two_factor)
def enable(run: Run) -> None:
    """Make a secret for your authenticator app, and backup codes."""
    made = run.tenon.two_factor.enable(_password(run))
    run.terminal.answer(made, f"Give this to your authenticator app: {made.totp_uri}")
    _show_codes(run, made.backup_codes)
    run.terminal.note("Switch it on with `tenon two-factor confirm`.")


@command(two_factor)
def confirm(run: Run) -> None:
    """Switch your second factor on with its first code, and end your other sessions."""
    run.tenon.two_factor.confirm(read_secret("Code"))
    run.terminal.answer({"enabled": True}, "Every sign-in asks for a code.")


@command(two_factor)
def backup_codes(run: Run) -> None:
    """Replace your backup codes."""
    codes = run.tenon.two_factor.new_backup_codes(_password(run))
    run.terminal.answer({"backupCodes": codes})
    _show_codes(run, codes)


@command(two_factor)
def disable(run: Run) -> None:
    """Remove your second factor."""
    run.tenon.two_factor.disable(_password(run))
    run.terminal.answer({"enabled": False}, "You have no second factor.")


@command(two_factor)
def remove(run: Run, email: Email) -> None:
    """Remove someone's lost second factor, and end their sessions. For the operator."""
    run.tenon.two_factor.remove(user_id(run, email))
    run.terminal.answer({"enabled": False}, f"{email} has no second factor.")


@command(account)
def invitations(run: Run) -> None:
    """List the invitations for your address."""
    found = run.tenon.account.invitations()
    rows = ((each.id, each.organization_name, each.inviter_email, each.role, each.expires_at) for each in found)
    run.terminal.table(found, ("id", "organization", "from", "role", "expires"), rows, "There are none.")


@command(account)
def sign_up(run: Run, name: Annotated[str, typer.Argument(metavar="NAME")]) -> None:
    """Make your account with an invitation's link or id. It needs no login."""
    link, password = read_secret("Link or id"), read_secret("Password", twice=True)
    user = run.anonymous.account.sign_up(link, password, name)
    run.terminal.answer(user, f"Created {user.email}. Run `tenon login`, and then `tenon account join`.")


@command(account)
def join(run: Run) -> None:
    """Join an organization with an invitation's link or id."""
    member = run.tenon.account.join(read_secret("Link or id"))
    run.terminal.answer(member, f"You have joined as {member.role}, and act for the organization.")


@command(account)
def decline(run: Run) -> None:
    """Turn an invitation down, with its link or id."""
    run.tenon.account.decline(read_secret("Link or id"))
    run.terminal.answer({"declined": True}, "You have declined the invitation.")


@command(account)
def sessions(run: Run) -> None:
    """List your sessions."""
    found = run.tenon.account.sessions()
    rows = ((each.id, each.created_at, each.expires_at) for each in found)
    run.terminal.table(found, ("id", "began", "expires"), rows, "There are none.")


@command(account)
def end_sessions(run: Run) -> None:
    """End all your sessions but this one."""
    run.tenon.account.end_other_sessions()
    run.terminal.answer({"ended": True}, "Your other sessions have ended.")


def _password(run: Run) -> str:
    has_one = any(each.provider_id == "credential" for each in run.tenon.account.sign_in_methods())
    return read_secret("Password") if has_one else ""


def _show_codes(run: Run, codes: list[str]) -> None:
    run.terminal.say("Keep these backup codes. Each works once, and they are shown only now:")
    for code in codes:
        run.terminal.say(f"  {code}")
