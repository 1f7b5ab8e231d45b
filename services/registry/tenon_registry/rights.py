"""Turns a caller's grants into the permission sets and positions that count now."""

import msgspec

from tenon.identity.v1.resolver_pb2 import Delegation, Grant, Grants
from tenon_model import jsontext
from tenon_model.ceilings import Ceiling
from tenon_model.items.permissions import STOCK_POSITIONS
from tenon_registry import ceilings
from tenon_registry.entries import IndexedEntry
from tenon_registry.index import Index


class ResolvedGrants(msgspec.Struct, frozen=True):
    """The permission sets, positions and capabilities that a caller's grants come to."""

    sets: list[IndexedEntry]
    positions: list[str]
    delegated: list[str] = msgspec.field(default_factory=list)
    """The names of the sets that are held through a delegation alone."""
    restrictions: list[IndexedEntry] = msgspec.field(default_factory=list)
    """Of the sets that bind the caller without being held."""

    @property
    def binding(self) -> list[IndexedEntry]:
        return self.sets + self.restrictions

    @property
    def capabilities(self) -> list[str]:
        return sorted({name for entry in self.sets for name in entry.document.get("systemPermissions", ())})


def resolve_grants(index: Index, grants: Grants) -> ResolvedGrants:
    own = _direct(index, grants)
    if not (grants.delegations or grants.bound_by_default_sets):
        return own
    sets, positions = {entry.key.name: entry for entry in own.sets}, set(own.positions)
    delegated: dict[str, int] = {}
    for delegation in grants.delegations:
        given = Grants(permission_sets=delegation.permission_sets, positions=delegation.positions)
        given.MergeFrom(Grants(bindings=grants.bindings, without_default_sets=True))
        resolved, ceiling = _direct(index, given), _ceiling(index, delegation)
        positions.update(resolved.positions)
        for whole in resolved.sets:
            entry, excess = ceilings.capped(whole, ceiling) if ceiling else (whole, [])
            if (name := entry.key.name) not in sets or len(excess) < delegated.get(name, 0):
                sets[name], delegated[name] = entry, len(excess)
    unheld = [entry for entry in index.default_sets() if entry.key.name not in sets and _in_effect(index, entry)]
    restrictions = [ceilings.restrictions_of(entry) for entry in unheld if grants.bound_by_default_sets]
    return ResolvedGrants([sets[name] for name in sorted(sets)], sorted(positions), sorted(delegated), restrictions)


def _ceiling(index: Index, delegation: Delegation) -> Ceiling | None:
    """What the granter was given personally only adds to it, so restricting an admin restricts nobody else."""
    if not delegation.HasField("granter"):
        return None
    granter, role = _direct(index, delegation.granter), _direct(index, delegation.granter_role)
    holdings = (ceilings.holding(each.sets, each.positions) for each in (granter, role))
    return Ceiling(next(holdings), next(holdings), ceilings.IndexedObjects(index))


def _direct(index: Index, grants: Grants) -> ResolvedGrants:
    positions = {grant.name: "" for grant in grants.positions if grant.name in STOCK_POSITIONS}
    sets = [] if grants.without_default_sets else [*index.default_sets()]
    for grant in grants.positions:
        for position in _granted(index, "position", grant):
            if _in_effect(index, position):
                positions[grant.name] = grant.incarnation
                sets += (
                    entry
                    for name in position.document.get("permissionSets", ())
                    for entry in index.served("permission", name)
                )
    bound = (
        binding.permission_set
        for binding in grants.bindings
        if positions.get(binding.position.name) == binding.position.incarnation
    )
    for grant in (*grants.permission_sets, *bound):
        sets += _granted(index, "permission", grant)
    by_name = {entry.key.name: entry for entry in sets if _in_effect(index, entry)}
    return ResolvedGrants([by_name[name] for name in sorted(by_name)], sorted(positions))


def enforced_text(index: Index, entry: IndexedEntry) -> str:
    """A stored policy for a position that does not exist may be meant for any holder, so it admits no row for all."""
    policies = entry.document.get("rowLevelSecurity") or []
    denials = [
        policy | {"positions": [], "using": "false", "check": "false"}
        for policy in policies
        if not all(name in STOCK_POSITIONS or index.served("position", name) for name in policy.get("positions") or ())
    ]
    return jsontext.dump(entry.document | {"rowLevelSecurity": policies + denials}) if denials else entry.text


def _granted(index: Index, type_name: str, grant: Grant) -> list[IndexedEntry]:
    return [entry for entry in index.served(type_name, grant.name) if entry.incarnation == grant.incarnation]


def _in_effect(index: Index, entry: IndexedEntry) -> bool:
    return not entry.disabled and not index.is_disabled(entry.key.package_id)
