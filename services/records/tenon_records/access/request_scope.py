"""One attempt at one request: the caller's accessors to the environment at one position."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

from tenon_model import clock, limits, time_zones
from tenon_model.caching import MEGABYTE, SizedCache, characters
from tenon_model.chains import Chain
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.filter_tokens import FilterTokens
from tenon_model.items.hooks import ObjectHooks
from tenon_model.jsontext import Document
from tenon_model.objects.variables import Actor
from tenon_model.structs import replace
from tenon_model.tenancy import Posture
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.context import AccessContext
from tenon_records.access.platform import PlatformAccess, PlatformAccessor
from tenon_records.access.rules import ObjectAccess
from tenon_records.schema.platform import PlatformObject
from tenon_records.schema.snapshots import Principal, ResolvedObject, SchemaSnapshot
from tenon_store.backends.base.dialect import Dialect
from tenon_store.sql.fragments import Sql

_CACHE_BYTES = 32 * MEGABYTE
_OPERATIONS = {"get": "read", "list": "read"}
_Built = tuple[ObjectAccessor | None, bool]


class AfterFind(Protocol):
    """The afterFind hooks of one read, which are told of the records that it serves."""

    def found(self, accessor: ObjectAccessor, ids: Sequence[str]) -> None:
        """Raises a hook's refusal."""

    def grouped(self, accessor: ObjectAccessor, where: Sql) -> None:
        """As `found`, for the records that match."""

    def passing(self, accessor: ObjectAccessor, records: list[Document]) -> list[Document]:
        """Those that no hook refuses."""

    def passing_ids(self, accessor: ObjectAccessor, ids: Sequence[str]) -> set[str]: ...


class AccessorCache:
    """Every caller's accessors at one position. Each holds its SQL, so a request builds only what it brings itself."""

    def __init__(self, schema: SchemaSnapshot, dialect: Dialect) -> None:
        self.schema, self.dialect = schema, dialect
        self._built: SizedCache[tuple[Principal, str, str], _Built] = SizedCache(_CACHE_BYTES, _size)

    def kept(self, principal: Principal, name: str, parent: str = "") -> _Built:
        return self._built.get((principal, name, parent), lambda: self.build(principal, name, parent=parent))

    def is_ready(self, principal: Principal, name: str) -> bool:
        """Whether the accessor can be had without building one, which may call the registry."""
        built = self._built.peek((principal, name, ""))
        return built is not None and not built[1] and not (built[0] and built[0].has_tokens)

    def build(
        self,
        principal: Principal,
        name: str,
        member_ids: list[str] | None = None,
        actor: Actor | None = None,
        refused: Mapping[str, TenonError] | None = None,
        parent: str = "",
    ) -> _Built:
        """The accessor, and whether it needs `member_ids`. Without them, the policies that do admit no row.

        With a `parent`, one of the platform's objects has only the rows that belong to that object's records.
        """
        schema, dialect = self.schema, self.dialect  # an accessor that held this cache would keep it from being freed
        involved: list[ObjectAccess] = []

        def access_as(grants: bytes, name: str, below: tuple[str, ...] = ()) -> ObjectAccess | None:
            resolved = schema.find(name)
            if not isinstance(resolved, ResolvedObject) or name in below or len(below) > limits.CHAIN_LENGTH:
                return None
            reader = AccessContext(
                principal, schema.rights_of(grants), dialect, schema.object, schema.directory, member_ids
            )
            access = ObjectAccess(resolved, reader, lambda master: access_as(grants, master, (*below, name)))
            involved.append(access)
            return access

        def access_to(name: str) -> ObjectAccess | None:
            access = access_as(principal.grants, name)
            for organizations, grants in principal.lower_roles:
                if access and (lower := access_as(grants, name)):
                    access.limit(organizations, lower)
            if access and refused and name in refused:
                access.refuse_reading(refused[name])
            return access

        actor = actor or Actor(clock.now(), None, None)  # what reads it is built again for each request
        if isinstance(resolved := schema.find(name), ResolvedObject) and isinstance(resolved.object, PlatformObject):
            resolved = replace(resolved, parents=tuple(each for each in resolved.parents if parent in ("", each)))
            reader = AccessContext(
                principal, schema.rights_of(principal.grants), dialect, schema.object, schema.directory, member_ids
            )
            own = PlatformAccessor(
                PlatformAccess(resolved, reader, access_to), access_to, _tokens(principal, actor.now), actor
            )
            return own, any(each.needs_members for each in involved)
        access = access_to(name)
        accessor = ObjectAccessor(access, access_to, _tokens(principal, actor.now), actor) if access else None
        if accessor and principal.posture is Posture.ISOLATED and accessor.object.definition.walled:
            accessor.ids_repeat = not schema.is_named_outside_the_wall(accessor.access.resolved)
        return accessor, any(each.needs_members for each in involved)


class RequestScope:
    """The objects that one request has opened, for one caller and at one schema snapshot.

    Opening one may call the registry, so a request opens all that it knows of before its transaction begins.
    """

    def __init__(self, accessors: AccessorCache, principal: Principal, chain: Chain = ()) -> None:
        self.principal, self.dialect, self.schema = principal, accessors.dialect, accessors.schema
        positions = accessors.schema.rights_of(principal.grants).positions
        unproved = principal.email_unproved and principal.posture.walled
        self.actor = Actor(
            clock.now(),
            principal.user_id or None,
            principal.organization_id,
            principal.email or None,
            positions,
            unproved,
            zone=time_zones.zone(principal.timezone),
            zones=principal.timezones,
            system=principal.system,
            chain=chain,
            revision=self.schema.position.revision,
        )
        self.tokens = _tokens(principal, self.actor.now)
        self.opened: dict[str, ObjectAccessor | None] = {}
        self.also_reads: set[str] = set()
        """Objects that its statements read for another user's scope."""
        self.exclusive: set[str] = set()
        """The objects of which it may write several rows."""
        self.needed_guards: set[str] = set()
        """For the rows that it is sure to write."""
        self.likely_guards: set[str] = set()
        """For the rows that a delete's dependants would make it write."""
        self.find_hooks: AfterFind | None = None
        """Set for a read that draws on an object with find hooks, as is `refused`."""
        self.refused: Mapping[str, TenonError] = {}
        """The objects that a find hook has closed to this read."""
        self.filters: dict[str, Any] = {}
        """What the read asks of each object that it names, for its find hooks."""
        self.is_polled = False
        """Whether each write may repeat this read, so that it must keep none of its hooks'."""
        self.is_presumed = False
        """Whether the ledger was not asked for its snapshot, so that its transaction must find that at the head."""
        self._accessors = accessors
        self._parents: dict[str, str] = {}
        self._member_ids: list[str] | None = None

    @property
    def chain(self) -> Chain:
        """The logic that makes this request. Empty for a caller's own."""
        return self.actor.chain

    @property
    def is_author(self) -> bool:
        """Whether the caller may write the environment, and so read its scripts."""
        principal = self.principal
        holds = "manage_metadata" in self.schema.rights_of(principal.grants).capabilities
        return principal.is_operator or (holds and not principal.posture.walled)

    def for_logic(self, principal: Principal, chain: Chain) -> "RequestScope":
        """A scope at the same snapshot, for a hook or an action that this request runs. It has opened nothing."""
        scope = RequestScope(self._accessors, principal, chain)
        scope.actor = replace(scope.actor, revision=self.actor.revision)
        return scope

    def start_no_automation(self) -> None:
        """Its writes, and those of their hooks, then start no flow and no delivery."""
        self.actor = replace(self.actor, revision=None)

    def open(self, name: str) -> ObjectAccessor | None:
        """None if Tenon keeps no records of that name."""
        if name not in self.opened:
            parent = self._parents.get(name, "")
            accessor, needs_members = self._accessors.kept(self.principal, name, parent)
            if needs_members:
                self._member_ids = self._member_ids or self.schema.member_ids(self.principal)
            if needs_members or self.refused or (accessor and accessor.has_tokens):
                accessor, _ = self._accessors.build(
                    self.principal, name, self._member_ids, self.actor, self.refused, parent
                )
            self.opened[name] = accessor
        return self.opened[name]

    def narrow(self, name: str, parent: str) -> None:
        """For one of the platform's objects that is not yet open: the request concerns only rows of that object."""
        if isinstance(resolved := self.schema.find(name), ResolvedObject) and parent in resolved.parents:
            self._parents[name] = parent

    def view(self, name: str, rows: Sequence[Document]) -> ObjectAccessor:
        """One of the platform's views, over rows that the caller may see. It calls nobody, and is not `opened`."""
        principal, schema = self.principal, self.schema
        resolved = ResolvedObject(schema.platform_object(name).holding(rows, self.dialect), False, (), ObjectHooks())
        reader = AccessContext(
            principal, schema.rights_of(principal.grants), self.dialect, schema.object, schema.directory
        )
        return PlatformAccessor(
            PlatformAccess(resolved, reader, lambda _: None), lambda _: None, self.tokens, self.actor
        )

    def can_open_at_once(self, name: str) -> bool:
        return self._accessors.is_ready(self.principal, name)

    def enter(self, name: str, *methods: str) -> ObjectAccessor:
        """The object that a request names, for `get`, `list`, `create`, `update`, `delete` or `bulk`."""
        accessor = self.open(name)
        if accessor is None:
            raise TenonError(Reason.OBJECT_NOT_FOUND, str(self.schema.find(name)), object=name[:80])
        if accessor.access.resolved.disabled:
            package = accessor.object.definition.package_id
            message = f"{quoted(name)} belongs to the package {package}, which is disabled. Enable it first."
            raise TenonError(Reason.OBJECT_PACKAGE_DISABLED, message, object=name)
        served = None if self.chain else accessor.object.api_methods  # `enable` limits the API, not the app's logic
        if not (accessor.object.api_enabled or self.chain):
            message = f"The records of {quoted(name)} are not served, because its `enable.apiEnabled` is false."
            raise TenonError(Reason.OBJECT_NOT_FOUND, message, object=name)
        for method in methods:
            if served is not None and method not in served:
                message = f"The `enable.apiMethods` of {quoted(name)} leaves out `{method}`."
                raise TenonError(Reason.METHOD_NOT_ALLOWED, message, object=name)
            if method != "bulk":
                accessor.access.require(_OPERATIONS.get(method, method))
        return accessor

    def with_find_hooks(self, accessors: Iterable[ObjectAccessor | None] | None = None) -> list[str]:
        """Among the objects whose values the opened ones, or these, read. A master that only decides access is none."""
        if not self.schema.has_find_hooks:
            return []
        names: set[str] = set()
        for accessor in filter(None, self.opened.values() if accessors is None else accessors):
            names |= {accessor.name, *accessor.summarised, *(accessor.objects - accessor.access.objects)}
        found = ((name, self.schema.find(name)) for name in sorted(names))
        return [name for name, resolved in found if isinstance(resolved, ResolvedObject) and resolved.hooks.on_find]

    def passing_ids(self, accessor: ObjectAccessor, ids: Sequence[str]) -> set[str]:
        """Those of these records that no find hook keeps back from this read."""
        return self.find_hooks.passing_ids(accessor, ids) if self.find_hooks else set(ids)

    def objects(self) -> set[str]:
        """Every object whose definition this request relies on."""
        names = {name for name in self.opened if not name.startswith("sys_")}
        return names.union(self.also_reads, *(accessor.objects for accessor in self.opened.values() if accessor))


def _size(key: tuple[Principal, str, str], built: _Built) -> int:
    """An estimate: a term for each field, and the statements' text."""
    own = 300 * len(built[0].object.fields) + 4 * len(built[0].everything.columns.text) if built[0] else 0
    own += built[0].access.sharing.size if built[0] else 0
    return 4_000 + characters(key) + own


def _tokens(principal: Principal, now: int) -> FilterTokens:
    return FilterTokens(now, principal.user_id or None, principal.organization_id, time_zones.zone(principal.timezone))


def not_found(accessor: ObjectAccessor, record_id: str) -> TenonError:
    message = f"There is no {quoted(accessor.name)} record {quoted(record_id)}, or you may not see it."
    return TenonError(Reason.RECORD_NOT_FOUND, message, object=accessor.name)
