"""Identity's tables. No other service reads them. Instants are milliseconds since 1970."""

import sqlalchemy as sa

from tenon_store.backends.declarations import SERIAL

schema = sa.MetaData()

environment = sa.Table(
    "identity_environment",
    schema,
    sa.Column("posture", sa.Text, primary_key=True),  # one row: that of the latest boot
)

users = sa.Table(
    "identity_users",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("email", sa.Text, nullable=False, unique=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("image", sa.Text),
    sa.Column("password_hash", sa.Text, nullable=False),
    sa.Column("must_change_password", sa.Boolean, nullable=False),
    sa.Column("made_by_deployment", sa.Boolean, nullable=False),
    sa.Column("created_at", sa.BigInteger, nullable=False),
    sa.Column("updated_at", sa.BigInteger, nullable=False),
    sa.Column("origin", sa.Text, nullable=False, server_default="invitation"),  # a `users.Origin`
    sa.Column("invited_to", sa.Text, index=True),  # the organization whose invitation it signed up with
    sa.Column("sponsor_id", sa.Text, index=True),  # the account at the start of its chain of invitations
    sa.Column("banned_until", sa.BigInteger),
    sa.Column("removed_at", sa.BigInteger),  # the row then stays for its id alone, which history and backups name
    sa.Column("proved_at", sa.BigInteger),  # when a mailed link or a provider proved the address
    sa.Column("two_factor_enabled", sa.Boolean, nullable=False, server_default=sa.false()),
)

sessions = sa.Table(
    "identity_sessions",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("user_id", sa.Text, sa.ForeignKey(users.c.id), nullable=False, index=True),
    sa.Column("organization_id", sa.Text),  # only a claim, which every request vets
    sa.Column("created_at", sa.BigInteger, nullable=False),
    sa.Column("expires_at", sa.BigInteger, nullable=False, index=True),
)

failures = sa.Table(
    "identity_failures",
    schema,
    sa.Column("digest", sa.Text, nullable=False, index=True),  # of what was typed as the address: perhaps a password
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("failed_at", sa.BigInteger, nullable=False, index=True),
)

sources = sa.Table(
    "identity_sources",
    schema,
    sa.Column("digest", sa.Text, primary_key=True),  # of the email address
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("signed_in_at", sa.BigInteger, nullable=False, index=True),
)

tokens = sa.Table(
    "identity_tokens",
    schema,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("purpose", sa.Text, nullable=False),  # a `tokens.Purpose`
    sa.Column("user_id", sa.Text, index=True),
    sa.Column("organization_id", sa.Text),
    sa.Column("account_state", sa.Text),  # a digest of the address and the password's hash
    sa.Column("subject", sa.Text, nullable=False),  # an invitation's id, an address or a verifier's digest
    sa.Column("expires_at", sa.BigInteger, nullable=False, index=True),
)

outbox = sa.Table(
    "identity_outbox",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),  # an `outbox.Kind`
    sa.Column("recipient", sa.Text),  # until it is sent or given up
    sa.Column("mailbox", sa.Text, nullable=False, index=True),  # a digest of the recipient
    sa.Column("requester", sa.Text, nullable=False, index=True),
    sa.Column("user_id", sa.Text),
    sa.Column("organization_id", sa.Text),
    sa.Column("subject", sa.Text),  # an invitation's id, or the account's state
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("created_at", sa.BigInteger, nullable=False, index=True),
    sa.Column("due_at", sa.BigInteger, index=True),
)

factors = sa.Table(
    "identity_factors",
    schema,
    sa.Column("user_id", sa.Text, sa.ForeignKey(users.c.id), primary_key=True),
    sa.Column("secret", sa.Text, nullable=False, info={"encrypted": True}),
    sa.Column("backup_codes", sa.Text),  # the digests of the unused ones, with spaces between
    sa.Column("last_step", sa.BigInteger, nullable=False),  # of the last code that was accepted
    sa.Column("failures", sa.Integer, nullable=False),
    sa.Column("failed_at", sa.BigInteger),
)

provider_links = sa.Table(
    "identity_provider_links",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("user_id", sa.Text, sa.ForeignKey(users.c.id), nullable=False, index=True),
    sa.Column("provider", sa.Text, nullable=False),
    sa.Column("issuer", sa.Text, nullable=False),
    sa.Column("subject", sa.Text, nullable=False),
    sa.Column("created_at", sa.BigInteger, nullable=False),
    sa.UniqueConstraint("issuer", "subject"),
)

organizations = sa.Table(
    "identity_organizations",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("slug", sa.Text, nullable=False, unique=True),
    sa.Column("logo", sa.Text),
    sa.Column("metadata", sa.Text),
    sa.Column("created_at", sa.BigInteger, nullable=False),
    sa.Column("founder_id", sa.Text, index=True),  # whoever owns it later
    sa.Column("storage_quota", sa.BigInteger),  # in bytes; null for none
    sa.Column("timezone", sa.Text, nullable=False, server_default="UTC"),  # an IANA name
    sa.Column("state", sa.Text, nullable=False, server_default="active"),  # a `states.State`
    sa.Column("stopped_at", sa.BigInteger),  # when it was suspended
    sa.Column("due_at", sa.BigInteger, index=True),  # when the eraser looks at it
    sa.Column("hierarchy_version", sa.Text),  # new at each change to its managers, units or teams, and each departure
)

members = sa.Table(
    "identity_members",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("user_id", sa.Text, sa.ForeignKey(users.c.id), nullable=False),
    sa.Column("organization_id", sa.Text, sa.ForeignKey(organizations.c.id), nullable=False, index=True),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("created_at", sa.BigInteger, nullable=False),
    # It gives nothing until the member accepts an invitation to the organization.
    sa.Column("suspended", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.UniqueConstraint("user_id", "organization_id"),
)


def _ends_with_membership(user: str = "user_id") -> sa.ForeignKeyConstraint:
    """The row goes when the membership does, so joining again revives nothing. One with no organization stays."""
    return sa.ForeignKeyConstraint(
        [user, "organization_id"], [members.c.user_id, members.c.organization_id], ondelete="CASCADE"
    )


reporting_lines = sa.Table(
    "identity_reporting_lines",
    schema,
    sa.Column("organization_id", sa.Text, primary_key=True),
    sa.Column("user_id", sa.Text, primary_key=True),
    sa.Column("manager_id", sa.Text, nullable=False),
    _ends_with_membership(),
    _ends_with_membership("manager_id"),
    sa.Index("ix_identity_reporting_lines_manager", "manager_id", "organization_id", "user_id"),
)

units = sa.Table(
    "identity_units",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("organization_id", sa.Text, sa.ForeignKey(organizations.c.id), nullable=False),
    sa.Column("code", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("parent_id", sa.Text, index=True),  # no foreign key, so that rows load in any order
    sa.UniqueConstraint("organization_id", "code"),
)

unit_members = sa.Table(
    "identity_unit_members",
    schema,
    sa.Column("organization_id", sa.Text, primary_key=True),
    sa.Column("user_id", sa.Text, primary_key=True),
    sa.Column("unit_id", sa.Text, sa.ForeignKey(units.c.id, ondelete="CASCADE"), nullable=False, index=True),
    _ends_with_membership(),
)

teams = sa.Table(
    "identity_teams",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("organization_id", sa.Text, sa.ForeignKey(organizations.c.id), nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("created_at", sa.BigInteger, nullable=False),
    sa.Column("updated_at", sa.BigInteger, nullable=False),
    sa.UniqueConstraint("organization_id", "name"),
)

team_members = sa.Table(
    "identity_team_members",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("organization_id", sa.Text, nullable=False),
    sa.Column("user_id", sa.Text, nullable=False),
    sa.Column("team_id", sa.Text, sa.ForeignKey(teams.c.id, ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("created_at", sa.BigInteger, nullable=False),
    sa.UniqueConstraint("organization_id", "user_id", "team_id"),
    _ends_with_membership(),
)

invitations = sa.Table(
    "identity_invitations",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("organization_id", sa.Text, sa.ForeignKey(organizations.c.id), nullable=False, index=True),
    sa.Column("email", sa.Text, nullable=False, index=True),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("grants", sa.Text),  # JSON: the sets and positions that come with it
    sa.Column("inviter_id", sa.Text, sa.ForeignKey(users.c.id), nullable=False),
    sa.Column("mailed", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("created_at", sa.BigInteger, nullable=False),
    sa.Column("expires_at", sa.BigInteger, nullable=False, index=True),
)

api_keys = sa.Table(
    "identity_api_keys",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("prefix", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("user_id", sa.Text, nullable=False, index=True),
    sa.Column("organization_id", sa.Text, nullable=False, index=True),
    sa.Column("created_at", sa.BigInteger, nullable=False),
    sa.Column("expires_at", sa.BigInteger),
    _ends_with_membership(),
)

grants = sa.Table(
    "identity_grants",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("user_id", sa.Text, sa.ForeignKey(users.c.id), nullable=False, index=True),
    sa.Column("organization_id", sa.Text, index=True),
    sa.Column("type", sa.Text, nullable=False),  # of the item: `permission` or `position`
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("incarnation", sa.Text, nullable=False),
    sa.Column("valid_from", sa.BigInteger),
    sa.Column("valid_until", sa.BigInteger),
    sa.Column("delegation", sa.Text),  # a `delegation.Delegation`; null for a grant with the operator's authority
    sa.Column("created_by", sa.Text, nullable=False),
    sa.Column("created_at", sa.BigInteger, nullable=False),
    _ends_with_membership(),
)

bindings = sa.Table(
    "identity_bindings",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("position", sa.Text, nullable=False),
    sa.Column("position_incarnation", sa.Text, nullable=False),
    sa.Column("permission_set", sa.Text, nullable=False),
    sa.Column("permission_set_incarnation", sa.Text, nullable=False),
    sa.Column("created_by", sa.Text, nullable=False),
    sa.Column("created_at", sa.BigInteger, nullable=False),
    sa.UniqueConstraint("position", "permission_set"),
)

handovers = sa.Table(  # those that the records service has yet to take
    "identity_handovers",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("organization_id", sa.Text, nullable=False),
    sa.Column("former_owner_id", sa.Text, nullable=False),
    sa.Column("new_owner_id", sa.Text, nullable=False),
    sa.Column("shared_rows", sa.Boolean, nullable=False),  # also of the objects outside the wall
    sa.Column("started_by", sa.Text, nullable=False),
    sa.Column("due_at", sa.BigInteger, nullable=False, index=True),
)

removals = sa.Table(  # the users whom the records service has yet to forget
    "identity_removals",
    schema,
    sa.Column("user_id", sa.Text, primary_key=True),
    sa.Column("due_at", sa.BigInteger, nullable=False),
)

audit = sa.Table(
    "identity_audit",
    schema,
    sa.Column("id", SERIAL, primary_key=True),
    sa.Column("occurred_at", sa.BigInteger, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("actor_id", sa.Text),
    sa.Column("user_id", sa.Text),
    sa.Column("organization_id", sa.Text),
    sa.Column("details", sa.Text, nullable=False),
    sa.Index("ix_identity_audit_action", "action", "id"),
    sa.Index("ix_identity_audit_organization", "organization_id", "id"),
    sa.Index("ix_identity_audit_user", "user_id", "id"),
    sa.Index("ix_identity_audit_actor", "actor_id", "occurred_at"),
)
