"""The messages that several servicers answer with."""

from google.protobuf.timestamp_pb2 import Timestamp

from tenon.identity.v1.user_pb2 import User
from tenon_identity.store import Row
from tenon_rpc.messages import to_timestamp


def to_user(user: Row) -> User:
    return User(
        id=user.id,
        name=user.name,
        email=user.email,
        email_verified=user.made_by_deployment,
        image=user.image,
        created_at=to_timestamp(user.created_at),
        updated_at=to_timestamp(user.updated_at),
        must_change_password=user.must_change_password,
        role="user",
    )


def maybe_timestamp(instant: int | None) -> Timestamp | None:
    return None if instant is None else to_timestamp(instant)
