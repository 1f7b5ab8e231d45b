"""Grants of permission sets and positions, and API keys."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Literal, TypeAlias, get_args

import grpc
import msgspec

from tenon.identity.v1 import bindings_pb2, grantables_pb2
from tenon.identity.v1 import grants_pb2 as pb
from tenon.identity.v1.bindings_pb2_grpc import BindingServiceStub
from tenon.identity.v1.data_pb2 import Window
from tenon.identity.v1.grantables_pb2_grpc import GrantableServiceStub
from tenon.identity.v1.grants_pb2_grpc import GrantServiceStub
from tenon.identity.v1.keys_pb2 import CreateKeyRequest, ListKeysRequest, ListOrganizationKeysRequest, RevokeKeyRequest
from tenon.identity.v1.keys_pb2_grpc import KeyServiceStub
from tenon_client.answers import Answer, paged, plain, read, read_all
from tenon_client.documents import to_instant

Kind: TypeAlias = Literal["permission", "position"]


class Grant(Answer, frozen=True):
    """A permission set or a position that a user holds."""

    id: str
    kind: Kind
    name: str
    user_id: str
    organization_id: str | None
    """None: everywhere."""
    valid_until: datetime | None
    live: bool
    """False once the item that was granted is gone."""


class ApiKey(Answer, frozen=True):
    """An API key, without its secret."""

    id: str
    name: str
    prefix: str
    active_organization_id: str
    created_at: datetime
    expires_at: datetime | None
    user_id: str = ""
    """The user or the service account that it acts as."""


class Grantable(Answer, frozen=True):
    """A permission set or a position that the caller may grant."""

    kind: Kind
    name: str
    label: str


class Binding(Answer, frozen=True):
    """A permission set that every holder of a position holds, in every organization."""

    id: str
    position_id: str
    permission_set_id: str
    live: bool
    """False once either item is gone."""


class Grants:
    """The calls on grants."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._stub = GrantServiceStub(channel)
        self._grantables = GrantableServiceStub(channel)
        self._bindings = BindingServiceStub(channel)

    def available(self) -> Iterator[Grantable]:
        """What the caller may grant in the organization that they act for."""

        def fetch(kind: Kind, skip: int) -> tuple[list[grantables_pb2.Grantable], bool]:
            stub, window = self._grantables, Window(skip=skip)
            if kind == "position":
                page = stub.ListPositions(grantables_pb2.ListPositionsRequest(window=window, grantable=True))
            else:
                page = stub.ListPermissionSets(grantables_pb2.ListPermissionSetsRequest(window=window, grantable=True))
            return list(page.records), page.listing.has_more

        for kind in get_args(Kind):
            yield from (Grantable(kind, each.name, each.label) for each in paged(partial(fetch, kind)))

    def all(self, *, user_id: str = "", organization_id: str = "") -> Iterator[Grant]:
        yield from paged(
            lambda skip: _page(
                self._stub.ListSetGrants(
                    pb.ListSetGrantsRequest(window=Window(skip=skip), user_id=user_id, organization_id=organization_id)
                )
            )
        )
        yield from paged(
            lambda skip: _page(
                self._stub.ListPositionGrants(
                    pb.ListPositionGrantsRequest(
                        window=Window(skip=skip), user_id=user_id, organization_id=organization_id
                    )
                )
            )
        )

    def create(
        self, user_id: str, kind: Kind, name: str, *, organization_id: str | None, until: datetime | None = None
    ) -> Grant:
        """With None for the organization, the grant counts everywhere."""
        terms = pb.GrantTerms(user_id=user_id, organization_id=organization_id, valid_until=to_instant(until))
        if kind == "position":
            return _grant(
                self._stub.CreatePositionGrant(pb.CreatePositionGrantRequest(terms=terms, position=name)).record
            )
        return _grant(self._stub.CreateSetGrant(pb.CreateSetGrantRequest(terms=terms, permission_set_id=name)).record)

    def delete(self, grant: Grant) -> None:
        if grant.kind == "position":
            self._stub.DeletePositionGrant(pb.DeletePositionGrantRequest(id=grant.id))
        else:
            self._stub.DeleteSetGrant(pb.DeleteSetGrantRequest(id=grant.id))

    def bindings(self, *, position: str = "", permission_set: str = "") -> Iterator[Binding]:
        def fetch(skip: int) -> tuple[list[Binding], bool]:
            page = self._bindings.ListBindings(
                bindings_pb2.ListBindingsRequest(
                    window=Window(skip=skip), position_id=position, permission_set_id=permission_set
                )
            )
            return read_all(Binding, page.records), page.listing.has_more

        return paged(fetch)

    def bind(self, position: str, permission_set: str) -> Binding:
        request = bindings_pb2.CreateBindingRequest(position_id=position, permission_set_id=permission_set)
        return read(Binding, self._bindings.CreateBinding(request).record)

    def unbind(self, binding_id: str) -> None:
        self._bindings.DeleteBinding(bindings_pb2.DeleteBindingRequest(id=binding_id))


class Keys:
    """The caller's own. A key acts as its user, in the organization that was active when it was made."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._stub = KeyServiceStub(channel)

    def all(self) -> list[ApiKey]:
        return read_all(ApiKey, self._stub.ListKeys(ListKeysRequest()).keys)

    def of_organization(self, organization_id: str = "") -> Iterator[ApiKey]:
        """Those of all its members and service accounts, which its owners and admins may list and revoke."""

        def fetch(skip: int) -> tuple[list[ApiKey], bool]:
            page = self._stub.ListOrganizationKeys(
                ListOrganizationKeysRequest(organization_id=organization_id, offset=skip)
            )
            return read_all(ApiKey, page.keys), skip + len(page.keys) < page.total

        return paged(fetch)

    def create(self, name: str, *, until: datetime | None = None) -> tuple[ApiKey, str]:
        """The key's description, and its secret, which is given only this once."""
        made = self._stub.CreateKey(CreateKeyRequest(name=name, expires_at=to_instant(until)))
        return read(ApiKey, made), made.key

    def revoke(self, key_id: str) -> None:
        self._stub.RevokeKey(RevokeKeyRequest(id=key_id))


def _page(page: pb.GrantList) -> tuple[list[Grant], bool]:
    return [_grant(record) for record in page.records], page.listing.has_more


def _grant(record: pb.GrantRecord) -> Grant:
    what = {
        "kind": "position" if record.position else "permission",
        "name": record.position or record.permission_set_id,
    }
    return msgspec.convert(plain(record) | plain(record.terms) | what, Grant)
