"""From the slugs, addresses and names that people type to ids, and back."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from tenon_cli.commands.base import Run
from tenon_model.emails import normalize_email
from tenon_model.errors import Reason, TenonError, quoted

if TYPE_CHECKING:
    from collections.abc import Iterable

    from tenon_client.people import Organization, User

Email = Annotated[str, typer.Argument(metavar="EMAIL")]
Org = Annotated[str, typer.Option("--org", metavar="SLUG", help="By default the organization that you act for.")]


def organization_id(run: Run, slug: str) -> str:
    """From a slug or an id. Empty stays empty."""
    if not slug:
        return ""
    return _first(
        (each.id for each in visible_organizations(run) if slug.lower() == each.slug or slug == each.id),
        "organization",
        slug,
    )


def user_id(run: Run, email: str, within: str = "") -> str:
    """From an address, an id or a service account's name."""
    if not email or (email.startswith("usr_") and "@" not in email):
        return email
    if "@" not in email:
        return next((id_ for id_, name in _service_accounts(run, within).items() if name == email), email)
    found = visible_users(run, within, email)
    return _first((each.id for each in found if each.email == normalize_email(email)), "user", email)


def user_names(run: Run, within: str = "") -> dict[str, str]:
    """By id: the addresses of the people whom the caller sees, and the names of the service accounts."""
    return {each.id: each.email for each in visible_users(run, within)} | _service_accounts(run, within)


def _service_accounts(run: Run, within: str) -> dict[str, str]:
    from tenon_client import errors

    with suppress(errors.ForbiddenError, errors.ValidationError):  # no admin, or acting for no organization
        return {each.id: each.name for each in run.tenon.service_accounts.all(within)}
    return {}


def visible_users(run: Run, within: str = "", email: str = "") -> "list[User]":
    from tenon_client import errors

    try:
        return list(run.tenon.users.all(email=email))
    except errors.PermissionDeniedError:
        return [member.user for member in run.tenon.organizations.members(within)]


def visible_organizations(run: Run) -> "list[Organization]":
    from tenon_client import errors

    try:
        return list(run.tenon.organizations.all())
    except errors.PermissionDeniedError:
        return run.tenon.organizations.own()


def _first(ids: "Iterable[str]", noun: str, wanted: str) -> str:
    for found in ids:
        return found
    raise TenonError(Reason.RESOURCE_NOT_FOUND, f"You can see no {noun} {quoted(wanted)}.")
