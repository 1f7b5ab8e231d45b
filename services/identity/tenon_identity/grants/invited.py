"""The permission sets and positions that come with an invitation."""

from collections.abc import Sequence

from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_identity.grants import grants
from tenon_identity.grants.delegation import Granter, Item
from tenon_identity.grants.grantables import POSITION, SET, Grantables
from tenon_identity.organizations import authority
from tenon_identity.store import Row
from tenon_model import jsontext, limits
from tenon_model.errors import Reason, TenonError
from tenon_store.database import Database


def checked(
    database: Database,
    registry: RegistryServiceStub,
    caller: Caller,
    organization_id: str,
    sets: Sequence[str],
    positions: Sequence[str],
) -> str | None:
    """What an invitation stores of them, or None if there are none."""
    if not (sets or positions):
        return None
    if len(sets) + len(positions) > limits.INVITED_GRANTS:
        message = f"An invitation carries at most {limits.INVITED_GRANTS} sets and positions. Grant the rest later."
        raise TenonError(Reason.VALIDATION_ERROR, message)
    with database.read() as tx:
        organization_id, _ = authority.organization_and_role(tx, caller, organization_id)
    granter, known = Granter.of(database, registry, caller, organization_id), Grantables(registry)
    items = [grants.item_named(known, SET, name) for name in dict.fromkeys(sets)]
    items += [grants.item_named(known, POSITION, name) for name in dict.fromkeys(positions)]
    granter.require(items)
    return jsontext.dump({"delegation": granter.delegation, "items": [list(item) for item in items]})


def names(invitation: Row, item_type: str) -> list[str]:
    items = jsontext.load(invitation.grants)["items"] if invitation.grants else ()
    return [name for kind, name, _ in items if kind == item_type]


def give(tx: Connection, invitation: Row, user_id: str) -> None:
    if invitation.grants:
        stored, terms = jsontext.load(invitation.grants), grants.Terms(user_id, invitation.organization_id, None, None)
        for item in (Item(*each) for each in stored["items"]):
            if not grants.overlapping(tx, item, terms):
                grants.store(tx, invitation.inviter_id, item, terms, stored["delegation"])
