"""Numbers as people write them: grouped, with either decimal mark, and with a currency or percent sign."""

import re
import unicodedata
from decimal import Decimal
from typing import Final, NamedTuple

from tenon_model.objects.value_domains import VALUE_DOMAINS

MARKS: Final = (".", ",")
POINTED: Final = re.compile(r"-?[0-9]{1,15}\.(?:[0-9]{1,2}|[0-9]{4,17})")
"""The commonest fraction, which can mean only one thing and needs no further reading."""

_CURRENCY = (
    r"(?:[A-Z]{0,2}[$\u00a3-\u00a5\u0e3f\u20a0-\u20c0]|[A-Z]{3}"
    r"|kr\.?|Fr\.|zł|Kč|Ft|lei|Rs\.?|\u0440\u0443\u0431\.?|円|元)"
)
_WRITTEN = re.compile(
    rf"(?P<open>\()? *(?P<sign>[+-])? *(?:{_CURRENCY} *)?(?P<inner>[+(-])? *"
    r"(?P<digits>[0-9][0-9., ']*(?<![ '])|[.,][0-9]+)(?P<exponent>[eE][+-]?[0-9]{1,3})?"
    rf" *(?P<after>-)? *(?:(?P<percent>%)|{_CURRENCY})? *(?P<close>\))?"
)
_CODE = re.compile("[A-Z]{3}")
_NO_CENTS = re.compile(r"(?<=[0-9])([.,])-{1,2}(?![0-9])")
"""The dash of `1.234,-` stands for zeros, and is no sign."""
_DIGITS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}([{other} '])(?:(?:[0-9]{{3}}\1)*|(?:[0-9]{{2}}\1)+)[0-9]{{3}})"
        rf"(?:[{mark}][0-9]*)?"
    )
    for mark, other in (MARKS, MARKS[::-1])
}
_ASCII = str.maketrans({"\u2212": "-", "\u2013": "-", "\u2019": "'", "\u066b": ",", "\u200e": None, "\u200f": None})
_LONGEST = 400


class Reading(NamedTuple):
    """A number under one decimal mark."""

    number: Decimal
    is_percentage: bool


def _is_currency(code: str) -> bool:
    """Other letters may change the amount, as in `5 MIO`."""
    return code == "RMB" or VALUE_DOMAINS["iso_4217_currency"].contains(code)


def readings(text: str) -> dict[str, Reading]:
    """By each decimal mark under which the text is a number."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_ASCII)
    if len(text) > _LONGEST:
        return {}
    parts = _WRITTEN.fullmatch(_NO_CENTS.sub(r"\g<1>00", " ".join(text.split()).removeprefix("'")))
    if not parts or not all(map(_is_currency, _CODE.findall(text))):
        return {}
    signs = [sign for sign in parts.group("open", "sign", "inner", "after") if sign]
    if len(signs) > 1 or ("(" in signs) != bool(parts["close"]):
        return {}
    found, sign = {}, "-" if signs and signs != ["+"] else ""
    for mark, pattern in _DIGITS.items():
        if digits := pattern.fullmatch(parts["digits"]):
            plain = parts["digits"].replace(digits[1] or " ", "").replace(mark, ".")
            found[mark] = Reading(Decimal(f"{sign}{plain}{parts['exponent'] or ''}"), bool(parts["percent"]))
    return found
