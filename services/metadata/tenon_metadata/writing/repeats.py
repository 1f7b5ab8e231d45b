"""How the answer to an environment write is kept with its request id."""

from base64 import b64decode, b64encode

from google.protobuf.message import Message

from tenon.api.v1.json_pb2 import Json
from tenon_store.request_log import StoredAnswer


def to_stored(answer: Message) -> StoredAnswer:
    whole = answer.SerializeToString()
    outline = type(answer).FromString(whole)
    _drop_documents(outline)
    contents = None if outline == answer else b64encode(whole).decode()
    return StoredAnswer(b64encode(outline.SerializeToString()).decode(), contents)


def from_stored(stored: StoredAnswer, kind: type[Message]) -> Message:
    return kind.FromString(b64decode(stored.contents or stored.outline))


def _drop_documents(message: Message) -> None:
    for field, value in message.ListFields():
        if field.message_type is Json.DESCRIPTOR:
            message.ClearField(field.name)
        elif field.message_type and not field.message_type.GetOptions().map_entry:
            for inner in value if field.is_repeated else [value]:
                _drop_documents(inner)
