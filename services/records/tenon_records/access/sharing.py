"""What opens another owner's record to a caller: a scope in the hierarchy, a sharing rule or a share.

Each holds for the rows of one organization, by what the caller is in that organization.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from enum import StrEnum, auto
from typing import Final

import msgspec

from tenon.identity.v1 import sharing_pb2 as pb
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.sharing_rules import SharingRule
from tenon_model.objects.system_fields import ORGANIZATION
from tenon_model.tenancy import Posture
from tenon_records.schema.directory import HIERARCHY_SCOPES, SharingDirectory
from tenon_records.schema.objects import RecordObject
from tenon_records.schema.snapshots import Principal
from tenon_store.backends.base.dialect import Dialect
from tenon_store.events.log import SHARED
from tenon_store.sql.fragments import FALSE, TRUE, Sql, all_of, any_of, bound, sql
from tenon_store.tables.catalog import hierarchy_members, record_shares

SHARES: Final = record_shares.name
HIERARCHY: Final = hierarchy_members.name
_EVERYONE = "everyone"
_RANGES = {
    "own_and_reports": ("line_first", "line_last"),
    "unit": ("unit_first", "unit_first"),
    "unit_and_below": ("unit_first", "unit_last"),
}


class GroundKind(StrEnum):
    """A way in which a record is open to a caller."""

    OWNERSHIP = auto()
    DEPTH = auto()
    SHARING_RULE = auto()
    RECORD_SHARE = auto()


class Ground(msgspec.Struct, frozen=True):
    """One thing that opens records to a caller, and the rows that it opens."""

    kind: GroundKind
    name: str
    rows: Sql


def recipient_of(recipient_type: int, key: str) -> str:
    """As a share stores it."""
    return f"{recipient_type}:{key}"


class Sharing:
    """The scopes, rules and shares that apply to one caller on one object."""

    def __init__(
        self,
        subject: RecordObject,
        principal: Principal,
        positions: tuple[str, ...],
        directory: SharingDirectory,
        dialect: Dialect,
    ) -> None:
        self._object, self._principal, self._dialect = subject, principal, dialect
        self._directory, self._positions, self._versions = directory, positions, dict(principal.hierarchies)
        # Anyone can found an organization and place its members, so that opens no row which organizations share.
        self._organizations = principal.wall if subject.definition.walled or not principal.posture.walled else ()
        self._placed: dict[str, pb.MemberGroups] = {}
        self._recipients: dict[str, list[str]] = {}
        self.rules: list[tuple[SharingRule, Sql]] = []
        """Those that name the caller, each with the rows on which it does, whatever its condition."""

    def load(self, scopes: Collection[str], rules: Sequence[SharingRule]) -> None:
        """Until then, only the caller's own records are open. Identity is asked only for what is in use."""
        subject = self._object
        if any(scope in scopes for scope in HIERARCHY_SCOPES):
            self._placed = self._with_groups(self._organizations)
        if subject.takes_shares:
            self.rules = [(rule, where) for rule in rules if (where := self._addressed(rule)) is not FALSE]
            sharing = self._directory.sharing(subject.rows.layout.table_id)
            for organization in self._organizations if sharing else ():
                if (organization if subject.definition.walled else SHARED) in sharing:
                    self._recipients[organization] = list(self._recipients_in(organization))

    @property
    def size(self) -> int:
        """An estimate, in bytes, of the ids that the scopes hold."""
        return 10 * sum(groups.ByteSize() for groups in self._placed.values()) + 300 * sum(
            map(len, self._recipients.values())
        )

    def by_owner(self, scopes: Collection[str], *, totals: bool = False) -> list[Ground]:
        """The caller's own records, and those of the members whom these scopes cover."""
        owner, user_id = self._object.owner, self._principal.user_id
        if owner is None:
            return []
        covered = [
            Ground(GroundKind.DEPTH, scope, all_of([self._of(organization), rows]))
            for scope in HIERARCHY_SCOPES
            if scope in scopes
            for organization, groups in self._placed.items()
            if (rows := self._covered(organization, scope, getattr(groups, scope), totals)) is not FALSE
        ]
        if totals and covered and len(self._organizations) == 1:  # they have the caller, and an OR would cost the index
            return covered
        return [Ground(GroundKind.OWNERSHIP, "owner", sql("{} = {}", owner, bound(user_id))), *covered]

    def by_rules(self, passing: Callable[[list[str]], Sql], *, edit: bool) -> list[Ground]:
        return [
            Ground(GroundKind.SHARING_RULE, rule.name, all_of([where, passing([rule.source])]))
            for rule, where in self.rules
            if not edit or rule.access_level == "edit"
        ]

    def by_shares(self, *, edit: bool) -> list[Ground]:
        shared = (
            f"id IN (SELECT s.record_id FROM {SHARES} AS s WHERE s.table_id = {self._object.rows.layout.table_id}"
            f" AND s.organization_id = {{}} AND {{}}{' AND s.editable' if edit else ''})"
        )
        grounds = []
        for organization, recipients in self._recipients.items():
            stored_as = bound(organization if self._object.definition.walled else SHARED)
            rows = sql(shared, stored_as, self._dialect.among(Sql("s.recipient"), recipients))
            grounds.append(Ground(GroundKind.RECORD_SHARE, "share", all_of([self._of(organization), rows])))
        return grounds

    def _covered(self, organization: str, scope: str, members: pb.CoveredMembers, totals: bool) -> Sql:
        """A page tests the owners of the few rows that it reads. A total counts each covered owner's on their index."""
        owner, there, user_id = self._object.owner, bound(organization), bound(self._principal.user_id)
        assert owner
        if not members.too_many:
            return self._dialect.among(owner, list(members.user_ids)) if len(members.user_ids) > 1 else FALSE
        own = f"FROM {HIERARCHY} AS me WHERE me.organization_id = {{}} AND me.user_id = {{}}"
        first, last = (sql(f"(SELECT me.{column} {own})", there, user_id) for column in _RANGES[scope])
        under = sql(
            f"{HIERARCHY} AS h WHERE h.organization_id = {{}} AND h.{_RANGES[scope][0]} BETWEEN {{}} AND {{}}",
            there,
            first,
            last,
        )
        if totals:
            return sql("{} IN (SELECT h.user_id FROM {} UNION ALL SELECT {})", owner, under, user_id)
        return sql("(SELECT TRUE FROM {} AND h.user_id = {})", under, owner)

    def _addressed(self, rule: SharingRule) -> Sql:
        kind, value, principal = rule.shared_with.type, rule.shared_with.value, self._principal
        if kind == "field":
            return self._named_by(value)
        if kind == "user":
            is_vouched = bool(self._organizations) or not principal.email_unproved
            return TRUE if value == principal.user_id or (is_vouched and value.lower() == principal.email) else FALSE
        if kind == "position":
            held = (each for each in self._organizations if value in self._positions_in(each))
            return TRUE if value == _EVERYONE else any_of(map(self._of, held))
        return any_of(
            self._of(organization)
            for organization, groups in self._with_groups(self._organizations).items()
            for group in {"team": groups.teams, "business_unit": groups.units[:1]}.get(kind, groups.units)
            if value in (group.id, group.name)
        )

    def _named_by(self, name: str) -> Sql:
        field, user_id = self._object.fields.get(name), bound(self._principal.user_id)
        if field is None or field.reference != "sys_user":
            return FALSE
        if field.multiple:
            return self._dialect.some_element(self._object.columns[name], sql("value = {}", user_id))
        return sql("{} = {}", self._object.columns[name], user_id)

    def _recipients_in(self, organization: str) -> Iterator[str]:
        groups = self._groups(organization)
        yield recipient_of(pb.RECIPIENT_TYPE_USER, groups.membership_id)
        yield from (recipient_of(pb.RECIPIENT_TYPE_TEAM, team.id) for team in groups.teams)
        yield from (recipient_of(pb.RECIPIENT_TYPE_BUSINESS_UNIT, unit.id) for unit in groups.units[:1])
        yield from (recipient_of(pb.RECIPIENT_TYPE_UNIT_AND_SUBORDINATES, unit.id) for unit in groups.units)
        for key in self._directory.position_keys(self._positions_in(organization)):
            yield recipient_of(pb.RECIPIENT_TYPE_POSITION, key)

    def _positions_in(self, organization: str) -> tuple[str, ...]:
        """The caller's are those of the organization that they act for. They say nothing of the others."""
        return self._positions if organization == self._principal.granted_in else (_EVERYONE,)

    def _groups(self, organization: str) -> pb.MemberGroups:
        return self._directory.groups(organization, self._versions.get(organization, ""), self._principal.user_id)

    def _with_groups(self, organizations: Sequence[str]) -> dict[str, pb.MemberGroups]:
        return {each: self._groups(each) for each in organizations if each in self._versions}

    def _of(self, organization: str) -> Sql:
        """Where the wall has one organization, it sees to this."""
        if self._principal.posture is not Posture.GROUP or len(self._organizations) == 1:
            return TRUE
        return sql("{} = {}", self._object.columns[ORGANIZATION], bound(organization))


def require_shareable(subject: RecordObject, principal: Principal) -> None:
    """Raises SHARING_NOT_ENABLED if a share of one of its records could give nothing."""
    if subject.definition.sharing_model == "controlled_by_parent":
        why = "access to them follows their masters. Share the master"
    elif not subject.takes_shares:
        why = "no owner keeps them from others. Grant a permission set"
    elif principal.posture.walled and not subject.definition.walled:
        why = "they belong to no organization. Ask the operator for a permission set or a sharing rule"
    else:
        return
    message = f"{quoted(subject.name)} records cannot be shared: {why}."
    raise TenonError(Reason.SHARING_NOT_ENABLED, message, object=subject.name)
