"""Definitions and rights as the registry gives them, cached by the ledger's position and never by time."""

from functools import cache, partial
from typing import Any, NamedTuple

import grpc
import msgspec
from sqlalchemy.engine import Connection

from tenon.automation.v1.mentions_pb2_grpc import MentionServiceStub
from tenon.identity.v1.names_pb2_grpc import NameServiceStub
from tenon.identity.v1.resolver_pb2 import RUNG_PLATFORM_ADMIN, Caller, Grants, ListMemberIdsRequest
from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon.identity.v1.sharing_pb2_grpc import SharingDirectoryServiceStub
from tenon.metadata.v1.ledger_pb2 import Position
from tenon.registry.v1.registry_pb2 import GetObjectRequest, GetRightsRequest
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_model import jsontext, rights
from tenon_model.admission import context, requesters
from tenon_model.caching import MEGABYTE, SizedCache, cached
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.hooks import Hook, ObjectHooks
from tenon_model.items.permissions import FieldPermission, PermissionSet
from tenon_model.items.sharing_rules import SharingRule
from tenon_model.objects.platform import PLATFORM_OBJECTS
from tenon_model.objects.platform_views import VIEWS
from tenon_model.tenancy import Posture
from tenon_records.schema.directory import HIERARCHY_SCOPES, SharingDirectory
from tenon_records.schema.objects import RecordObject
from tenon_records.schema.platform import PlatformObject
from tenon_records.schema.restrictions import failing_closed
from tenon_store.cipher import Cipher
from tenon_store.database import Database
from tenon_store.ledger_head import HEAD_AND_SHARING, position_fields
from tenon_store.usage.counts import NOBODY, Quotas

_OBJECT_BYTES = 50
"""What a compiled object takes for each character of its definition."""
_SET_BYTES = 30


class Principal(NamedTuple):
    """All that access depends on, of a caller."""

    user_id: str
    email: str
    organization_id: str | None
    """The one that they act for."""
    wall: tuple[str, ...]
    """The organizations whose rows they reach."""
    posture: Posture
    grants: bytes
    lower_roles: tuple[tuple[tuple[str, ...], bytes], ...]
    """Organizations where they have a lower role, with the grants that they would have in that role."""
    is_member: bool
    """Of any organization."""
    is_operator: bool
    email_unproved: bool
    payer: str = NOBODY
    """The organization that they act for or else, so that acting for none evades no quota, one that they belong to."""
    storage_quotas: tuple[tuple[str, int], ...] = ()
    timezone: str = ""
    """Of the organization that they act for. Empty is UTC."""
    timezones: tuple[tuple[str, str], ...] = ()
    system: bool = False
    """System rights: no check of objects, rows or fields, but the wall holds. `user_id` may then be empty."""
    hierarchies: tuple[tuple[str, str], ...] = ()
    """The organizations that have managers, units or teams, each with the version of those."""
    granted_in: str | None = None
    """The organization whose grants these are, which `confined` does not change."""

    @property
    def quotas(self) -> Quotas:
        return Quotas(self.payer, dict(self.storage_quotas))

    def confined(self, organization: str | None) -> "Principal":
        """For logic, which runs inside one organization. None stands for the active one."""
        organization = organization or self.organization_id
        assert organization is None or organization in self.wall
        wall = (organization,) if organization else ()
        return self._replace(organization_id=organization, wall=wall, payer=organization or self.payer)

    def as_system(self) -> "Principal":
        """With system rights, in the active organization alone."""
        return self.confined(None)._replace(system=True, lower_roles=())

    @classmethod
    def of(cls, caller: Caller) -> "Principal":
        return _principals.get(caller.SerializeToString(), lambda: cls._read(caller))

    @classmethod
    def _read(cls, caller: Caller) -> "Principal":
        posture, active = Posture(caller.posture), caller.tenant_id
        wall = tuple(caller.organization_ids) if posture is Posture.GROUP else (active,) if active else ()
        lower = tuple((tuple(role.organization_ids), role.grants.SerializeToString()) for role in caller.lesser_roles)
        return cls(
            caller.user_id,
            caller.email,
            active or None,
            wall,
            posture,
            caller.grants.SerializeToString(),
            lower,
            is_member=bool(caller.organization_ids),
            is_operator=caller.rung == RUNG_PLATFORM_ADMIN,
            email_unproved=caller.email_unproved,
            payer=active or next(iter(caller.organization_ids), NOBODY),
            storage_quotas=tuple(sorted(quotas.items())) if (quotas := caller.storage_quotas) else (),
            timezone=caller.timezone,
            timezones=tuple(sorted(zones.items())) if (zones := caller.timezones) else (),
            system=caller.acting.system,
            hierarchies=tuple(sorted(versions.items())) if (versions := caller.hierarchy_versions) else (),
            granted_in=active or None,
        )


_principals: SizedCache[bytes, Principal] = SizedCache(4 * MEGABYTE, lambda caller, _: 1000 + 8 * len(caller))


class EffectiveRights(msgspec.Struct, frozen=True):
    """The permission sets, positions and capabilities that some grants come to."""

    sets: tuple[PermissionSet, ...]
    positions: tuple[str, ...]
    capabilities: frozenset[str]
    fields: dict[str, FieldPermission]
    delegated: frozenset[str] = frozenset()
    """The names of the sets that were granted inside the organization."""
    has_hierarchy_scopes: bool = False


class ResolvedObject(msgspec.Struct, frozen=True):
    """An object, with what the rest of the environment says of it."""

    object: RecordObject
    disabled: bool
    referring: tuple[str, ...]
    """The objects that may have a lookup to it."""
    hooks: ObjectHooks
    parents: tuple[str, ...] = ()
    """Of one of the platform's objects: those whose records its rows may belong to."""
    sharing_rules: tuple[SharingRule, ...] = ()


class SchemaSource:
    """Gives the snapshot at the ledger's head."""

    def __init__(self, database: Database, channel: grpc.Channel, cipher: Cipher) -> None:
        self.database = database
        self.identity = SharingDirectoryServiceStub(channel)
        self.registry = RegistryServiceStub(channel)
        self.resolver = ResolverServiceStub(channel)
        self.names, self.mentions = NameServiceStub(channel), MentionServiceStub(channel)

        def compile_object(effective: str, layout: str) -> RecordObject:
            return RecordObject(effective, layout, cipher)

        # Keyed by content, so that they outlive the commits that leave it alone.
        self.compiled_object = cached(24, per_character=_OBJECT_BYTES)(compile_object)
        self.platform_object = cache(partial(PlatformObject, cipher=cipher))
        self.compiled_set = cached(16, per_character=_SET_BYTES)(_compile_set)
        self.latest: SchemaSnapshot | None = None
        """What `current` last gave. The ledger may have moved on."""

    def current(self) -> "SchemaSnapshot":
        with context.setting(context.requester, requesters.SYSTEM):  # the caller may hold its share of connections
            rows = self.database.fetch(HEAD_AND_SHARING)
        if (latest := self.latest) is None or latest.head != rows:
            self.latest = latest = SchemaSnapshot(self, rows)
        return latest


class SchemaSnapshot:
    """The environment at one position. The registry may answer from a later one, which the guards then reveal."""

    def __init__(self, schemas: SchemaSource, head: list[Any]) -> None:
        """`head` is the answer to HEAD_AND_SHARING."""
        self.head, self.position = head, Position(**position_fields([row[:-1] for row in head]))
        self.directory = SharingDirectory(schemas.database, schemas.identity, has_shares=head[0][-1] is not None)
        self.resolver = schemas.resolver
        self.names, self.mentions, self.platform_object = schemas.names, schemas.mentions, schemas.platform_object
        self._schemas = schemas
        self.holds_files: dict[str, bool] = {}
        """For objects that take no files, as far as it was asked: whether their records hold some from before."""
        self.has_find_hooks = False
        """Whether one of the objects found so far has any."""
        self._objects: SizedCache[str, tuple[ResolvedObject | str, int]] = SizedCache(256 * MEGABYTE, _stated_size)
        self._rights: SizedCache[bytes, tuple[EffectiveRights, int]] = SizedCache(64 * MEGABYTE, _stated_size)

    def is_at_head(self, tx: Connection) -> bool:
        return HEAD_AND_SHARING.run(tx) == self.head

    def find(self, name: str) -> ResolvedObject | str:
        """The object, or why Tenon has no records of that name."""
        return self._objects.get(name, lambda: self._fetch_object(name))[0]

    def object(self, name: str) -> RecordObject | None:
        return found.object if isinstance(found := self.find(name), ResolvedObject) else None

    def is_named_outside_the_wall(self, target: ResolvedObject) -> bool:
        """Whether an object there has a lookup to it. Such a row has no organization to tell equal ids apart."""
        return any(
            link.reference == target.object.name
            for child in map(self.object, target.referring)
            if child and not child.definition.walled
            for link in child.lookups
        )

    def rights_of(self, grants: bytes) -> EffectiveRights:
        return self._rights.get(grants, lambda: self._fetch_rights(grants))[0]

    def prepare(self, principal: Principal) -> None:
        """Brings up to date what the caller's scopes read. It may write, so no transaction may be open."""
        if principal.hierarchies and not principal.system and self.rights_of(principal.grants).has_hierarchy_scopes:
            reached = [each for each in principal.hierarchies if each[0] in principal.wall]
            self.directory.copy_hierarchies(principal.user_id, reached)

    def member_ids(self, principal: Principal) -> list[str]:
        """The caller and the members of their active organization. They change without a commit, so none is kept."""
        if principal.organization_id is None:
            return [principal.user_id]
        answer = self._schemas.resolver.ListMemberIds(ListMemberIdsRequest(organization_id=principal.organization_id))
        return sorted({principal.user_id, *answer.user_ids})

    def _fetch_object(self, name: str) -> tuple[ResolvedObject | str, int]:
        if name in VIEWS:
            return f"The platform's object {quoted(name)} is served only to a get or a query.", 0
        if name in PLATFORM_OBJECTS:
            parents = self._schemas.registry.GetObject(GetObjectRequest(at=self.position, object=name))
            subject = self._schemas.platform_object(name)
            return ResolvedObject(
                subject, False, (), ObjectHooks(), tuple(parents.referring_objects)
            ), parents.ByteSize()
        if name.startswith("sys_"):
            return f"Tenon keeps no records of the platform's object {quoted(name)}.", 0
        try:
            answer = self._schemas.registry.GetObject(GetObjectRequest(at=self.position, object=name))
        except TenonError as error:
            if error.reason is not Reason.OBJECT_NOT_FOUND:
                raise
            return error.message, 0
        if not answer.layout.text:
            return f"{quoted(name)} has no table here. Tenon keeps records only for the `default` datasource.", 0
        compiled = self._schemas.compiled_object(answer.effective.text, answer.layout.text)
        referring = tuple(sorted({name, *answer.referring_objects}))
        hooks = ObjectHooks(Hook.of(jsontext.load(each.document.text), each.package_id) for each in answer.hooks)
        if hooks.on_find:
            self.has_find_hooks = True
        rules = tuple(SharingRule.model_validate(jsontext.load(each.text)) for each in answer.sharing_rules)
        return ResolvedObject(
            compiled, answer.package_disabled, referring, hooks, sharing_rules=rules
        ), _OBJECT_BYTES * answer.ByteSize()

    def _fetch_rights(self, grants: bytes) -> tuple[EffectiveRights, int]:
        request = GetRightsRequest(at=self.position, grants=Grants.FromString(grants), with_documents=True)
        answer = self._schemas.registry.GetRights(request)
        sets = tuple(self._schemas.compiled_set(document.text) for document in answer.documents)
        scopes = {scope for each in sets for on in each.objects.values() for scope in (on.read_scope, on.write_scope)}
        effective = EffectiveRights(
            sets,
            tuple(answer.positions),
            frozenset(answer.capabilities),
            rights.on_fields(sets),
            frozenset(answer.delegated_sets),
            not scopes.isdisjoint(HIERARCHY_SCOPES),
        )
        return effective, 4 * answer.ByteSize()  # the sets themselves are shared with other callers


def _compile_set(text: str) -> PermissionSet:
    return failing_closed(jsontext.load(text))


def _stated_size(key: str | bytes, entry: tuple[object, int]) -> int:
    return len(key) + entry[1]
