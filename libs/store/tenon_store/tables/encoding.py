"""How values stand in columns. Dates and times are ISO text, which sorts rightly and which no time zone moves."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import msgspec

from tenon_model import jsontext, numbers
from tenon_model.objects.field_types import MASKED, Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.values import MASK
from tenon_store import sortable
from tenon_store.cipher import Cipher
from tenon_store.passwords import hash_password


def encoded(field: Field, value: Any) -> Any:
    """A normalised value, for its column or for comparing with it. A secret must be `hidden` first."""
    encode = encoder(field)
    return value if value is None or encode is None else encode(value)


def encoder(field: Field) -> Callable[[Any], Any] | None:
    """As `encoded`, for many values that are not null. None if there is nothing to do."""
    return jsontext.dump if field.structured else int if field.kind is Kind.BOOLEAN else None


class Hashed(msgspec.Struct, frozen=True):
    """A password that was hashed before its transaction began."""

    hash: str


def hidden(field: Field, value: Any, cipher: Cipher) -> Any:
    """Hashes a password and encrypts a secret. Any other value stays as it is."""
    if value is not None and field.kind is Kind.PASSWORD:
        return value.hash if isinstance(value, Hashed) else hash_password(value)
    return cipher.seal(value) if value is not None and field.kind is Kind.SECRET else value


def decoder(field: Field) -> Callable[[Any], Any] | None:
    """Undoes `encoded` for a value that is not null. None if there is nothing to undo."""
    if field.structured:
        return jsontext.load
    return bool if field.kind is Kind.BOOLEAN else _number if field.kind is Kind.NUMBER else None


def reader(field: Field) -> Callable[[Any], Any] | None:
    """As `decoder`, but it masks passwords and secrets."""
    return (lambda _: MASK) if field.kind in MASKED else decoder(field)


def _number(value: Any) -> Any:
    """PostgreSQL gives a stored number as text, and a computed one as a decimal. SQLite computes 6 as 6.0."""
    if type(value) is str:
        return sortable.number_of(value)
    if type(value) is float and value.is_integer():
        value = numbers.decimal_of(value)
    return numbers.nearest(value) if type(value) is Decimal else value
