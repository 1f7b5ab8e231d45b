"""What several servicers read from a request or answer with."""

from typing import Any

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from tenon.identity.v1 import data_pb2
from tenon.identity.v1.invitations_pb2 import Invitation
from tenon.identity.v1.members_pb2 import Member
from tenon.identity.v1.organizations_pb2 import OrganizationState
from tenon.identity.v1.user_pb2 import User, UserSummary
from tenon_identity.authentication import users
from tenon_identity.authentication.bans import FOR_GOOD
from tenon_identity.grants import invited
from tenon_identity.organizations import states
from tenon_identity.paging import ListPage, Window
from tenon_identity.store import Row
from tenon_model.errors import Reason, TenonError
from tenon_rpc.call import Call
from tenon_rpc.messages import to_timestamp


def given(message: Message, field: str, default: Any = None) -> Any:
    return getattr(message, field) if message.HasField(field) else default


def instant(message: Message, field: str) -> int | None:
    timestamp: Timestamp | None = given(message, field)
    try:
        return None if timestamp is None else timestamp.ToMilliseconds()
    except ValueError:
        raise TenonError(Reason.INVALID_REQUEST, f"`{field}` must be a time in the years 1 to 9999.") from None


def window(message: Message, size_field: str, skip: int = 0) -> Window:
    return Window(given(message, size_field, Window().size), skip)


def to_listing(object_name: str, page: ListPage[Any]) -> data_pb2.Listing:
    return data_pb2.Listing(object=object_name, total=page.total, has_more=page.has_more)


def maybe_timestamp(milliseconds: int | None) -> Timestamp | None:
    return None if milliseconds is None else to_timestamp(milliseconds)


def to_user(user: Row) -> User:
    return User(
        id=user.id,
        name=user.name,
        email=user.email,
        email_verified=users.is_proved(user),
        two_factor_enabled=user.two_factor_enabled,
        image=user.image,
        created_at=to_timestamp(user.created_at),
        updated_at=to_timestamp(user.updated_at),
        must_change_password=user.must_change_password,
        role="user",
        banned=users.is_banned(user),
        ban_expires=maybe_timestamp(user.banned_until)
        if users.is_banned(user) and user.banned_until != FOR_GOOD
        else None,
    )


def to_member(member: Row) -> Member:
    return Member(
        id=member.id,
        organization_id=member.organization_id,
        user_id=member.user_id,
        role=member.role,
        created_at=to_timestamp(member.created_at),
        user=UserSummary(id=member.user_id, name=member.name, email=member.email, image=member.image),
    )


def to_invitation(invitation: Row) -> Invitation:
    return Invitation(
        id=invitation.id,
        organization_id=invitation.organization_id,
        email=invitation.email,
        role=invitation.role,
        status=invitation.status,
        inviter_id=invitation.inviter_id,
        created_at=to_timestamp(invitation.created_at),
        expires_at=to_timestamp(invitation.expires_at),
        permission_sets=invited.names(invitation, "permission"),
        positions=invited.names(invitation, "position"),
    )


def to_listed_invitation(invitation: Row, call: Call) -> Invitation:
    """Whoever has the id can take up its grants, which may be more than they could give."""
    listed = to_invitation(invitation)
    if invitation.grants and invitation.inviter_id != call.caller.user_id and not call.is_operator:
        listed.id = ""
    return listed


def to_state(state: str) -> "OrganizationState.ValueType":
    shown = states.State.ERASING if state == states.State.ABANDONED else state
    return OrganizationState.Value(f"ORGANIZATION_STATE_{shown.upper()}")
