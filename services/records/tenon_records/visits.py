"""One attempt at one request: the caller's views of the environment at one position."""

from functools import lru_cache

from tenon_model import clock, limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.filter_tokens import FilterTokens
from tenon_model.objects.variables import Actor
from tenon_records.access import Access, Reader
from tenon_records.editions import Edition, Found, Principal
from tenon_records.sql import Dialect
from tenon_records.views import View

_KEPT = 2_048
_OPERATIONS = {"get": "read", "list": "read"}


class Views:
    """Every caller's views at one position. Each holds its SQL, so a request builds only what it brings itself."""

    def __init__(self, edition: Edition, dialect: Dialect) -> None:
        self.edition, self.dialect = edition, dialect
        self.kept = lru_cache(_KEPT)(self.build)

    def build(
        self, principal: Principal, name: str, member_ids: list[str] | None = None, tokens: FilterTokens | None = None
    ) -> tuple[View | None, bool]:
        """The view, and whether it needs `member_ids`. Without them, the policies that do admit no row."""
        involved: list[Access] = []

        def access_as(grants: bytes, name: str, below: tuple[str, ...] = ()) -> Access | None:
            found = self.edition.find(name)
            if not isinstance(found, Found) or name in below or len(below) > limits.CHAIN_LENGTH:
                return None
            reader = Reader(principal, self.edition.held(grants), self.dialect, member_ids)
            access = Access(found, reader, lambda master: access_as(grants, master, (*below, name)))
            involved.append(access)
            return access

        def access_to(name: str) -> Access | None:
            access = access_as(principal.grants, name)
            for organizations, grants in principal.lesser_roles:
                if access and (lesser := access_as(grants, name)):
                    access.limit(organizations, lesser)
            return access

        access = access_to(name)
        view = View(access, access_to, tokens or _tokens(principal, clock.now())) if access else None
        return view, any(each.needs_members for each in involved)


class Visit:
    """All views are opened before the transaction begins, because opening one may call the registry."""

    def __init__(self, views: Views, principal: Principal) -> None:
        self.principal, self.dialect, self.edition = principal, views.dialect, views.edition
        positions = views.edition.held(principal.grants).positions
        self.actor = Actor(clock.now(), principal.user_id, principal.organization_id, principal.email, positions)
        self.tokens = _tokens(principal, self.actor.now)
        self.opened: dict[str, View | None] = {}
        self.exclusive: set[str] = set()
        """The objects of which it may write several rows."""
        self._views = views
        self._member_ids: list[str] | None = None

    def open(self, name: str) -> View | None:
        """None if Tenon keeps no records of that name."""
        if name not in self.opened:
            view, needs_members = self._views.kept(self.principal, name)
            if needs_members:
                self._member_ids = self._member_ids or self.edition.member_ids(self.principal)
            if needs_members or (view and view.has_tokens):
                view, _ = self._views.build(self.principal, name, self._member_ids, self.tokens)
            self.opened[name] = view
        return self.opened[name]

    def enter(self, name: str, *methods: str) -> View:
        """The object that a request names, for `get`, `list`, `create`, `update`, `delete` or `bulk`."""
        view = self.open(name)
        if view is None:
            raise TenonError(Reason.OBJECT_NOT_FOUND, str(self.edition.find(name)), object=name[:80])
        if view.access.found.disabled:
            package = view.object.definition.package_id
            message = f"{quoted(name)} belongs to the package {package}, which is disabled. Enable it first."
            raise TenonError(Reason.OBJECT_PACKAGE_DISABLED, message, object=name)
        if not view.object.api_enabled:
            message = f"The records of {quoted(name)} are not served, because its `enable.apiEnabled` is false."
            raise TenonError(Reason.OBJECT_NOT_FOUND, message, object=name)
        for method in methods:
            if view.object.api_methods is not None and method not in view.object.api_methods:
                message = f"The `enable.apiMethods` of {quoted(name)} leaves out `{method}`."
                raise TenonError(Reason.METHOD_NOT_ALLOWED, message, object=name)
            if method != "bulk":
                view.access.require(_OPERATIONS.get(method, method))
        return view

    def objects(self) -> set[str]:
        """Every object whose definition this visit relies on."""
        names = {name for name in self.opened if not name.startswith("sys_")}
        return names.union(*(view.objects for view in self.opened.values() if view))


def _tokens(principal: Principal, now: int) -> FilterTokens:
    return FilterTokens(now, principal.user_id, principal.organization_id)


def not_found(view: View, record_id: str) -> TenonError:
    message = f"There is no {quoted(view.name)} record {quoted(record_id)}, or you may not see it."
    return TenonError(Reason.RECORD_NOT_FOUND, message, object=view.name)
