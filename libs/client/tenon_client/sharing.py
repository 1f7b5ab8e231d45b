"""Shares of single records, and explanations of access."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, TypeAlias

import grpc

from tenon.identity.v1 import sharing_pb2
from tenon.records.v1 import shares_pb2
from tenon.records.v1.explain_pb2 import AccessOperation, ExplainRequest
from tenon.records.v1.explain_pb2_grpc import ExplainServiceStub
from tenon.records.v1.shares_pb2_grpc import ShareServiceStub
from tenon_client.answers import Answer, read, read_all

RecipientType: TypeAlias = Literal["user", "team", "business_unit", "unit_and_subordinates", "position"]
AccessLevel: TypeAlias = Literal["read", "edit"]
Operation: TypeAlias = Literal["read", "create", "update", "delete", "transfer", "export", "share"]


class Share(Answer, frozen=True):
    """One record, opened to one recipient."""

    id: str
    object: str
    record_id: str
    recipient_type: RecipientType
    recipient_id: str
    access_level: AccessLevel
    reason: str | None
    granted_by: str
    created_at: datetime
    live: bool
    """False once its recipient is gone."""


class MatchedRule(Answer, frozen=True):
    """An owner, a scope, a sharing rule, a share or a row policy, and whether it `admits` a record."""

    kind: str
    name: str
    effect: str
    for_reading: bool


class LayerOnRecord(Answer, frozen=True):
    """What one layer does with one record."""

    outcome: Literal["admitted", "excluded"]
    rules: list[MatchedRule]


class Layer(Answer, frozen=True):
    """A step of an access decision."""

    layer: str
    verdict: Literal["grants", "denies", "narrows", "neutral"]
    detail: str
    record: LayerOnRecord | None


class RecordVerdict(Answer, frozen=True):
    """Whether the operation is allowed on one record."""

    record_id: str
    visible: bool | None
    """None if that was asked of another user, and the asker cannot read the record."""
    decided_by: str | None


class ExplainedUser(Answer, frozen=True):
    """The user of an explanation, with what they hold."""

    user_id: str
    organization_id: str | None
    positions: list[str]
    permission_sets: list[str]


class Explanation(Answer, frozen=True):
    """Why a user may or may not do a thing."""

    allowed: bool
    """To any record at all."""
    object: str
    operation: Operation
    principal: ExplainedUser
    layers: list[Layer]
    record: RecordVerdict | None
    records: list[RecordVerdict]


class Sharing:
    """The calls on shares, and `explain`."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._shares, self._explain = ShareServiceStub(channel), ExplainServiceStub(channel)

    def shares(self, object_name: str, record_id: str) -> list[Share]:
        listed = self._shares.ListShares(shares_pb2.ListSharesRequest(object=object_name, id=record_id))
        return read_all(Share, listed.shares)

    def share(
        self,
        object_name: str,
        record_id: str,
        recipient: str,
        *,
        kind: RecipientType = "user",
        level: AccessLevel = "read",
        reason: str = "",
    ) -> Share:
        """`recipient` is an id, or a user's address, a team's name, a unit's code or a position's name."""
        request = shares_pb2.GrantShareRequest(
            object=object_name,
            id=record_id,
            recipient_type=sharing_pb2.RecipientType.Value(f"RECIPIENT_TYPE_{kind.upper()}"),
            recipient_id=recipient,
            access_level=shares_pb2.AccessLevel.Value(f"ACCESS_LEVEL_{level.upper()}"),
            reason=reason,
        )
        return read(Share, self._shares.GrantShare(request))

    def revoke(self, object_name: str, record_id: str, share_id: str) -> None:
        self._shares.RevokeShare(shares_pb2.RevokeShareRequest(object=object_name, id=record_id, share_id=share_id))

    def explain(
        self,
        object_name: str,
        operation: Operation = "read",
        *,
        record_id: str = "",
        record_ids: Sequence[str] = (),
        user: str = "",
        organization_id: str = "",
    ) -> Explanation:
        """About the caller, or about the `user` with that id or address."""
        request = ExplainRequest(
            object=object_name,
            operation=AccessOperation.Value(f"ACCESS_OPERATION_{operation.upper()}"),
            record_id=record_id,
            record_ids=record_ids,
            user_id=user,
            organization_id=organization_id,
        )
        return read(Explanation, self._explain.Explain(request))
