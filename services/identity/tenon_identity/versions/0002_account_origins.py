"""Records how each account came to be, and brings addresses into one Unicode form."""

import unicodedata

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

# The audit log keeps these entries for good. An account that has none is taken for the least trusted kind.
_ORIGINS = """
UPDATE identity_users SET origin = CASE
    WHEN id IN (SELECT user_id FROM identity_audit WHERE action = 'user_created' AND actor_id IS NOT NULL)
        THEN 'administrator'
    WHEN made_by_deployment THEN 'deployment'
    ELSE 'invitation' END
"""
_FIRST_ACCEPTED = """
UPDATE identity_users SET invited_to = (
    SELECT organization_id FROM identity_invitations AS i
    WHERE i.email = identity_users.email AND i.status = 'accepted' ORDER BY i.created_at, i.id LIMIT 1
) WHERE origin = 'invitation'
"""
# A user who founds an organization or accepts its invitation is the actor of their own `member_added`.
_ADDED_UNPROVED = """
UPDATE identity_members SET suspended = TRUE
WHERE user_id IN (SELECT id FROM identity_users WHERE origin = 'invitation')
AND (user_id, organization_id) NOT IN (
    SELECT user_id, organization_id FROM identity_audit WHERE action = 'member_added' AND actor_id = user_id
)
"""


def upgrade() -> None:
    op.add_column("identity_users", sa.Column("origin", sa.Text, nullable=False, server_default="invitation"))
    op.add_column("identity_users", sa.Column("invited_to", sa.Text))
    op.add_column("identity_members", sa.Column("suspended", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_index("ix_identity_invitations_expires_at", "identity_invitations", ["expires_at"])
    for statement in (_ORIGINS, _FIRST_ACCEPTED, _ADDED_UNPROVED):
        op.execute(statement)
    _normalize_addresses()


def _normalize_addresses() -> None:
    """An account whose normal form is taken keeps the form that it has."""
    tx = op.get_bind()
    by_trust = "SELECT email FROM identity_users ORDER BY made_by_deployment DESC, origin, created_at, id"
    addresses = tx.scalars(sa.text(by_trust)).all()
    taken = set(addresses)
    for old in addresses:
        if (new := _normal(old)) not in taken:
            taken.add(new)
            tx.execute(sa.text("UPDATE identity_users SET email = :new WHERE email = :old"), {"new": new, "old": old})
    for old in tx.scalars(sa.text("SELECT DISTINCT email FROM identity_invitations")).all():
        if (new := _normal(old)) != old:
            change = sa.text("UPDATE identity_invitations SET email = :new WHERE email = :old")
            tx.execute(change, {"new": new, "old": old})


def _normal(address: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", address).lower()).strip()
