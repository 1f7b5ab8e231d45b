"""The standard lists that a field's `valueDomain` can name."""

from collections.abc import Callable
from functools import cache
from typing import Final

import msgspec

from tenon_model import time_zones

_WITHDRAWN_LATELY: Final = {"ANG", "BGN", "CUC", "HRK", "SLL", "ZWL"}
"""Records still hold amounts in these, and ObjectStack accepts them."""
_NO_CURRENCY: Final = {"XTS", "XXX"}


class ValueDomain(msgspec.Struct, frozen=True):
    """A closed list of codes."""

    wanted: str
    contains: Callable[[str], bool]


@cache
def _countries() -> frozenset[str]:
    import pycountry

    return frozenset(country.alpha_2 for country in pycountry.countries)


@cache
def _currencies() -> frozenset[str]:
    import pycountry

    return frozenset(({currency.alpha_3 for currency in pycountry.currencies} | _WITHDRAWN_LATELY) - _NO_CURRENCY)


VALUE_DOMAINS: Final = {
    "iana_time_zone": ValueDomain("an IANA time zone, such as Europe/Berlin", time_zones.is_known),
    "iso_4217_currency": ValueDomain("an ISO 4217 currency code, such as CHF", lambda code: code in _currencies()),
    "iso_3166_alpha2": ValueDomain("an ISO 3166-1 country code, such as DE", lambda code: code in _countries()),
}
