"""What each mail says. None has a word that a user chose, such as a name: it would read as the operator's."""

from sqlalchemy.engine import Connection

from tenon_identity.authentication import tokens, users
from tenon_identity.authentication.tokens import Purpose
from tenon_identity.mail.outbox import Kind
from tenon_identity.organizations import invitations
from tenon_identity.store import Row
from tenon_identity.tables import invitations as invitation_rows


def write(tx: Connection, queued: Row, site: str) -> tuple[str, str] | None:
    """The subject and the text, with a new token in its link. None if there is no cause for the mail any more."""
    if queued.kind == Kind.INVITATION:
        invitation = invitations.find_pending(tx, invitation_rows.c.id == queued.subject)
        if invitation is None:
            return None
        return (
            "You are invited to an organization",
            f"You are invited to an organization at {site}. See which, and join it, within 48 hours:\n\n"
            f"{site}/admin/join#{tokens.issue_for_invitation(tx, invitation)}\n\n"
            "The link is for you alone. If you expect no invitation, ignore this mail.\n",
        )
    if queued.kind == Kind.ADDRESS_CHANGED:
        return (
            "Your account has another address",
            f"Your account at {site} has been given another email address.\n\n"
            "If that was not you, tell the people who run that site at once.\n",
        )
    user = users.find(tx, queued.recipient) if queued.kind == Kind.PASSWORD_RESET else users.lookup(tx, queued.user_id)
    if user is None or users.is_barred(user):
        return None
    if queued.kind == Kind.PASSWORD_RESET:
        return (
            "Choose a new password",
            f"Choose a new password for your account at {site}, within an hour:\n\n"
            f"{site}/admin/reset-password#{tokens.issue(tx, Purpose.PASSWORD_RESET, user)}\n\n"
            "If you did not ask for this, ignore this mail. Your password stays as it is.\n",
        )
    if tokens.account_state(user) != queued.subject:
        return None
    return (
        "Confirm your email address",
        f"Confirm within an hour that this address is that of your account at {site}:\n\n"
        f"{site}/admin/verify-email#{tokens.issue(tx, Purpose.ADDRESS_PROOF, user, queued.recipient)}\n\n"
        "If you did not ask for this, ignore this mail.\n",
    )
