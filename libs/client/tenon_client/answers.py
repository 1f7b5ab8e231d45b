"""From response messages to the client's own types, a page after another."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC
from functools import cache
from typing import Any, TypeVar

import msgspec
from google.protobuf.descriptor import EnumDescriptor
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from tenon.api.v1.json_pb2 import Json
from tenon_model import jsontext

T = TypeVar("T")


class Answer(msgspec.Struct, frozen=True, rename="camel"):
    """Its attributes are named as the message's fields are. `msgspec.to_builtins` gives it as JSON values."""


def read(kind: type[T], message: Message) -> T:
    return msgspec.convert(plain(message), kind)


def read_all(kind: type[T], messages: Iterable[Message]) -> list[T]:
    return [read(kind, message) for message in messages]


def plain(value: Any) -> Any:
    """Python's own values. An enum's is the word that REST has for it, or None if it is unspecified."""
    if isinstance(value, Json):
        return jsontext.load(value.text)
    if isinstance(value, Timestamp):
        return value.ToDatetime(UTC)
    if isinstance(value, Message):
        return {_camel(field.name): _field(value, field) for field in value.DESCRIPTOR.fields}
    return value


def paged(fetch: Callable[[int], tuple[list[T], bool]]) -> Iterator[T]:
    """`fetch` is told how many entries to skip, and gives a page and whether more follow."""
    skip, more = 0, True
    while more:
        page, more = fetch(skip)
        yield from page
        skip += len(page)


def pages(rpc: Callable[[Any], T], request: Any) -> Iterator[T]:
    """The answers of a list that has page tokens."""
    while True:
        page: Any = rpc(request)
        yield page
        if not page.next_page_token:
            return
        request.page_token = page.next_page_token


@cache
def _camel(name: str) -> str:
    """Not the field's JSON name, which is in snake case where ObjectStack's is."""
    first, *others = name.split("_")
    return first + "".join(map(str.title, others))


def _field(message: Message, field: Any) -> Any:
    value = getattr(message, field.name)
    if field.message_type and field.message_type.GetOptions().map_entry:
        return dict(sorted(value.items()))
    if enum := field.enum_type:
        return [_word(enum, each) for each in value] if field.is_repeated else _word(enum, value)
    if field.is_repeated:
        return [plain(each) for each in value]
    return None if field.has_presence and not message.HasField(field.name) else plain(value)


def _word(enum: EnumDescriptor, number: int) -> str | None:
    prefix = enum.values_by_number[0].name.removesuffix("UNSPECIFIED")
    return enum.values_by_number[number].name.removeprefix(prefix).lower() if number else None
