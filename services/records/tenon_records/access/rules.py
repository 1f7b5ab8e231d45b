"""Which of an object's rows one caller reaches. `ObjectAccess.scope` is the condition in every statement on them."""

from collections.abc import Callable, Iterator
from copy import copy
from enum import StrEnum, auto
from functools import cached_property
from typing import Self

from tenon_model import policies
from tenon_model.items.permissions import ANY_OBJECT, RowPolicy
from tenon_model.objects.system_fields import ORGANIZATION
from tenon_model.tenancy import Posture
from tenon_records.access.context import AccessContext
from tenon_records.access.permissions import ObjectPermissions
from tenon_records.access.policies import PolicySubject, lookups_followed, policy_condition
from tenon_records.access.sharing import HIERARCHY, SHARES, Ground, Sharing
from tenon_records.schema.objects import RecordObject
from tenon_records.schema.snapshots import ResolvedObject
from tenon_store.sql.fragments import FALSE, TRUE, Sql, all_of, any_of, bound, sql

_FLOOR_SET = "member_default"


class Purpose(StrEnum):
    """What a statement wants its rows for."""

    READ = auto()
    UPDATE = auto()
    DELETE = auto()
    FIND = auto()
    """To tell a record that may not be changed from one that does not exist. It needs no permission to read."""
    INSERTED = auto()
    UPDATED = auto()
    """These two test a row as the write has left it."""
    SHARE = auto()
    """To manage a record's shares, which no share and no sharing rule allows."""
    UPKEEP = auto()
    """To keep lookups valid, or to finish a write that another purpose admitted. Only the wall applies."""


class Layer(StrEnum):
    """What a part of a scope comes from."""

    WALL = auto()
    ROLE = auto()
    PERMISSION = auto()
    SHARING = auto()
    POLICIES = auto()


_UNCHECKED = {Purpose.INSERTED: ("create",), Purpose.FIND: ("read", "update", "delete")}
"""The purposes whose conditions leave the object permission to `require`, and the operations behind each."""


class ObjectAccess(ObjectPermissions):
    """One caller's permissions on one object, its fields and its rows."""

    def __init__(
        self, resolved: ResolvedObject, reader: AccessContext, master: Callable[[str], "ObjectAccess | None"]
    ) -> None:
        """`master` gives the access to the object that controls this one, if that can be had."""
        super().__init__(resolved, reader)
        self._master = master(self._link.reference) if self._link and self._link.reference else None
        is_open = (
            self._system or self._link or not any(self._held_scopes.values()) or self.permission.modify_all_records
        )
        self.sharing = Sharing(self.object, reader.principal, reader.rights.positions, reader.directory, reader.dialect)
        if not is_open:
            self.sharing.load(set().union(*self._held_scopes.values()), resolved.sharing_rules)
        self._for_totals = False
        self._totals_scope: Sql | None = None
        self.policy_paths = lookups_followed(self._predicates(), self.object, reader.find)
        """Each row of lookups that its policies or its masters' follow, with the object that it leads to."""
        self.master_paths: set[tuple[str, ...]] = set()
        self.objects: frozenset[str] = frozenset({self.name, *self.policy_paths.values()})
        """Those whose tables its scopes read."""
        if self._link and (above := self._master):
            self.master_paths = {(self._link.name, *path) for path in ((), *above.master_paths)}
            self.policy_paths |= {(self._link.name, *path): end for path, end in above.policy_paths.items()}
            self.objects |= above.objects
        self._scopes: dict[Purpose, Sql] = {}

    def limit(self, organizations: tuple[str, ...], lower: Self) -> None:
        super().limit(organizations, lower)
        if self.object.definition.walled:
            self.policy_paths, self.objects = self.policy_paths | lower.policy_paths, self.objects | lower.objects

    @property
    def followed(self) -> set[str]:
        """The objects that policies reach through lookups. It may be among them itself."""
        return set(self.policy_paths.values())

    @property
    def needs_members(self) -> bool:
        """Whether one of its own policies reads `current_user.org_user_ids`."""
        return any(policies.MEMBER_IDS in predicate.user_keys for predicate in self._predicates())

    def _predicates(self) -> list[policies.Predicate]:
        binding = (*self._policies(), *self._policies(floor=True))
        sources = [source for policy in binding for source in (policy.using, policy.check)]
        sources += (rule.source for rule, _ in self.sharing.rules)
        return [predicate for source in sources if source and (predicate := policies.readable(source))]

    def scope(self, purpose: Purpose) -> Sql:
        """The wall, the object permission, the sharing model and the row policies. Its columns need no table name."""
        if purpose not in self._scopes:
            self._scopes[purpose] = FALSE if purpose in self._closed else self._rows(purpose)
        return self._scopes[purpose]

    @cached_property
    def inserts_freely(self) -> bool:
        """Whether any new row inside the caller's wall is in the scope of `Purpose.INSERTED`."""
        return (scope := self.scope(Purpose.INSERTED)) is not FALSE and scope == self._wall()

    def totals_scope(self) -> Sql:
        """The same rows as the scope of a read, in the form that suits a statement which reads them all."""
        if self._totals_scope is None:
            self._totals_scope = self.scope(Purpose.READ)
            if HIERARCHY in self._totals_scope.text:
                whole = copy(self)
                whole._for_totals = True
                self._totals_scope = whole._rows(Purpose.READ)
        return self._totals_scope

    @property
    def follows_shares(self) -> bool:
        """Whether the rows that the caller may read can change while they and the scope's SQL stay the same."""
        return any(table in self.scope(Purpose.READ).text for table in (SHARES, HIERARCHY))

    def layers(self, purpose: Purpose) -> list[tuple[Layer, Sql]]:
        """The parts of `scope`, for an explanation."""
        lower = [(Layer.ROLE, rows) for rows in self._as_lower(purpose)]
        return [(Layer.WALL, self._wall()), *lower, *self._layers(purpose)]

    def grounds(self, purpose: Purpose) -> list[Ground] | None:
        """What opens a record to the caller, of which one is enough. None if the sharing model asks for none."""
        if self._link:
            return None
        if purpose is Purpose.READ:
            if self.object.definition.sharing_model != "private" or self.permission.read_scope == "org":
                return None
        elif self.permission.write_scope == "org":
            return None
        scopes = self._held_scopes[Purpose.UPDATE if purpose is Purpose.SHARE else purpose]
        found = self.sharing.by_owner(scopes, totals=self._for_totals)
        if purpose in (Purpose.READ, Purpose.UPDATE):
            edit = purpose is Purpose.UPDATE
            found += [*self.sharing.by_rules(self._passing, edit=edit), *self.sharing.by_shares(edit=edit)]
        return found

    def policies_on(self, purpose: Purpose) -> list[tuple[str, Sql]]:
        """For an explanation: each policy's name, with the rows that pass it."""
        if purpose is Purpose.INSERTED:
            return [
                (each.name, self._passing([each.check] if each.check else _usings([each])))
                for each in self._policies("insert")
            ]
        binding = [] if purpose is Purpose.SHARE else self._policies("select" if purpose is Purpose.READ else purpose)
        return [(each.name, self._passing(sources)) for each in binding if (sources := _usings([each]))]

    def beside_key(self, condition: Sql) -> Sql:
        """As `Dialect.beside_key`, for a condition that holds a scope."""
        return self._beside_key(self.object, condition)

    def _beside_key(self, subject: RecordObject, condition: Sql) -> Sql:
        principal, dialect = self.reader.principal, self.reader.dialect
        if principal.posture is not Posture.ISOLATED or not (subject.definition.walled and principal.wall):
            return dialect.beside_key(condition)
        hint = dialect.key_hint(subject.columns[ORGANIZATION], principal.wall[0])
        return all_of([dialect.beside_key(condition), hint])

    def _rows(self, purpose: Purpose) -> Sql:
        """Those that the caller's rights admit, even if the object is closed to this purpose."""
        return all_of([self._wall(), *self._narrowing(purpose), *self._as_lower(purpose)])

    def _wall(self) -> Sql:
        if self._lacks_membership:
            return FALSE
        if not self.object.definition.walled:
            return TRUE
        return self.reader.dialect.among(self.object.columns[ORGANIZATION], self.reader.principal.wall)

    def _as_lower(self, purpose: Purpose) -> Iterator[Sql]:
        for organizations, lower in self._lower.items():
            others = [each for each in self.reader.principal.wall if each not in organizations]
            allowed = purpose not in _UNCHECKED or any(map(lower.allows, _UNCHECKED[purpose]))
            there = all_of(lower._narrowing(purpose)) if allowed else FALSE
            yield any_of([self.reader.dialect.among(self.object.columns[ORGANIZATION], others), there])

    def _narrowing(self, purpose: Purpose) -> list[Sql]:
        return [rows for _, rows in self._layers(purpose)]

    def _layers(self, purpose: Purpose) -> list[tuple[Layer, Sql]]:
        if purpose is Purpose.UPKEEP:
            return []
        if self._system:  # a shared row whose master is inside the wall is that organization's
            return [(Layer.SHARING, self._by_master(False))] if self._shared and self._link else []
        if purpose in (Purpose.INSERTED, Purpose.UPDATED):
            binding = self._policies("insert" if purpose is Purpose.INSERTED else "update")
            checks = [policy.check for policy in binding if policy.check] or _usings(binding)
            follows = self._link and not self.permission.modify_all_records
            return [
                (Layer.POLICIES, self._passing(checks)),
                (Layer.SHARING, self._by_master(True) if follows else TRUE),
            ]
        selected = self._passing(_usings(self._policies("select")))
        layers = [(Layer.SHARING, self._shared_to_read()), (Layer.POLICIES, selected)]
        if purpose is not Purpose.FIND:
            permitted = self._permits(Purpose.READ if purpose is Purpose.SHARE else purpose)
            layers.append((Layer.PERMISSION, TRUE if permitted else FALSE))
        if purpose is Purpose.SHARE:
            layers.append((Layer.SHARING, self._shared_to_write(purpose) if self._link else self._opened(purpose)))
        elif purpose in (Purpose.UPDATE, Purpose.DELETE):
            sources, shared = _usings(self._policies(purpose)), self._shared_to_write(purpose)
            layers.append((Layer.SHARING, shared))
            if sources:
                layers.append((Layer.POLICIES, self._passing(sources)))
            elif self.object.definition.sharing_model == "public_read_write":  # in the others, `shared` implies it
                layers.append((Layer.SHARING, self._floor(purpose)))
            granted = self._granted.allow_edit if purpose is Purpose.UPDATE else self._granted.allow_delete
            if self._shared and not (granted or self._link):
                layers.append((Layer.SHARING, self._mine(self.object.owner)))
        return layers

    def _shared_to_read(self) -> Sql:
        if self._link:
            return TRUE if self.permission.view_all_records else self._by_master(False)
        return self._opened(Purpose.READ)

    def _shared_to_write(self, purpose: Purpose) -> Sql:
        if self._link:
            return TRUE if self.permission.modify_all_records else self._by_master(True)
        return TRUE if self.object.definition.sharing_model == "public_read_write" else self._opened(purpose)

    def _opened(self, purpose: Purpose) -> Sql:
        grounds = self.grounds(purpose)
        return TRUE if grounds is None else any_of(ground.rows for ground in grounds)

    def _by_master(self, writing: bool) -> Sql:
        """A record that has no master is its owner's."""
        assert self._link
        link = self.object.columns[self._link.name]
        orphan = all_of(
            [sql("{} IS NULL", link), self._mine(self.object.owner) if self.object.owner and not self._system else TRUE]
        )
        if self._master is None or "read" in self._master.object.restrictions.operations:
            return orphan
        # The link's column belongs to no other table, so inside the subquery it is still the outer row's.
        reachable = all_of([sql("id = {}", link), self._master._rows(Purpose.UPDATE if writing else Purpose.READ)])
        return any_of([sql("EXISTS (SELECT 1 FROM {} WHERE {})", self._master.object.table, reachable), orphan])

    def _floor(self, purpose: Purpose) -> Sql:
        """Where all may write and no policy speaks, a member deletes only what they made, own or have in scope."""
        if purpose is Purpose.UPDATE:
            return TRUE
        return any_of([self._passing(_usings(self._policies(purpose, floor=True))), self._opened(purpose)])

    def _mine(self, column: Sql | None) -> Sql:
        return sql("{} = {}", column, bound(self.reader.principal.user_id)) if column else FALSE

    def _policies(self, operation: str | None = None, *, floor: bool = False) -> list[RowPolicy]:
        """Those that bind the caller, for one operation or for any."""
        positions = ("org_member",) if floor and self._shared else self.reader.rights.positions
        return [
            policy
            for granted in (() if self._system else self.reader.rights.sets)
            if (granted.name == _FLOOR_SET) == floor
            for policy in granted.row_level_security
            if policy.enabled and policy.object in (self.name, ANY_OBJECT)
            if operation is None or policy.operation in (operation, "all")
            if not policy.positions or not set(policy.positions).isdisjoint(positions)
        ]

    def _passing(self, sources: list[str]) -> Sql:
        """A row must pass one of the policies, if there are any."""
        if not sources:
            return TRUE
        principal = self.reader.principal
        user = {
            "id": principal.user_id,
            # Inside the wall, the rows' own organization has invited the address, or is the caller's own.
            "email": None if self._shared and principal.email_unproved else principal.email,
            "organization_id": principal.organization_id,
            "positions": list(self.reader.rights.positions),
            policies.MEMBER_IDS: self.reader.member_ids,
        }
        subject = PolicySubject(self.object, self.reader.find, self._inside_wall)
        return any_of(policy_condition(source, subject, user, self.reader.dialect) for source in sources)

    def _inside_wall(self, target: RecordObject) -> Sql:
        """All that limits a policy's lookup."""
        if not target.definition.walled:
            return TRUE
        dialect = self.reader.dialect
        return self._beside_key(target, dialect.among(target.columns[ORGANIZATION], self.reader.principal.wall))


def _usings(binding: list[RowPolicy]) -> list[str]:
    """A stored policy that tests nothing admits no row."""
    return [policy.using or "false" for policy in binding if policy.using or policies.tests_nothing(policy)]
