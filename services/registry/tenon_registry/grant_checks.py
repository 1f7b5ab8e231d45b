"""Judges whether granting a permission set or a position would give more than its granter holds."""

from collections.abc import Iterator

from tenon.identity.v1.resolver_pb2 import Grants
from tenon.registry.v1 import registry_pb2 as pb
from tenon_model import jsontext, rights
from tenon_model.ceilings import Ceiling, Holding, restricts
from tenon_model.items.sharing_rules import SharingRule
from tenon_registry.ceilings import IndexedObjects, holding
from tenon_registry.index import Index
from tenon_registry.rights import resolve_grants
from tenon_registry.sharing import rules_on


def check_grants(index: Index, request: pb.CheckGrantsRequest) -> Iterator[pb.GrantVerdict]:
    granter = _holding(index, request.granter)
    ceiling = Ceiling(granter, granter, IndexedObjects(index))
    for candidate in request.candidates:
        alone, together = Grants(without_default_sets=True, bindings=request.grantee.bindings), Grants()
        alone.MergeFrom(candidate)
        together.MergeFrom(request.grantee)
        together.MergeFrom(candidate)
        given, grantee = _holding(index, alone), _holding(index, together)
        excess = [each for one in given.sets for each in ceiling.cap(one)[1]]
        excess += ceiling.escapes(given.sets, grantee)
        excess += _shared_with(index, set(given.positions).difference(granter.positions), granter)
        binds = any(not set(policy.positions).isdisjoint(given.positions) for policy in grantee.policies)
        yield pb.GrantVerdict(excess=dict.fromkeys(excess), restricts=binds or any(map(restricts, given.sets)))


def _holding(index: Index, grants: Grants) -> Holding:
    resolved = resolve_grants(index, grants)
    return holding(resolved.sets, resolved.positions)


def _shared_with(index: Index, positions: set[str], granter: Holding) -> Iterator[str]:
    """A sharing rule gives a position's holders rows, which the granter must reach anyway."""
    for name in (entry.key.name for entry in index.of_type("object") if positions):
        held = rights.on_object(granter.sets, name, private=IndexedObjects(index).is_private(name))
        for text in () if held.modify_all_records else rules_on(index, name):
            rule = SharingRule.model_validate(jsontext.load(text))
            reach = held.read_scope if rule.access_level == "read" else held.write_scope
            if rule.shared_with.type == "position" and rule.shared_with.value in positions and reach != "org":
                yield f"the rows that the sharing rule `{rule.name}` shares"
