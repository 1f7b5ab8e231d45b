"""The forms in which text is searched, sorted and kept unique."""

import re
import unicodedata
from functools import cache
from typing import Final

VERSION: Final = f"1, Unicode {unicodedata.unidata_version}"
"""Stored keys are made again when it changes. Raise its first number with any change to this module's results."""

WHITESPACE: Final = "".join(filter(str.isspace, map(chr, range(0x3001))))
"""Text of these alone is blank."""

_IGNORED = re.compile(
    "["
    "\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\ufe20-\ufe2f\u0483-\u0489"  # accents of Latin, Greek and Cyrillic
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew's points
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06dc\u0730-\u074a"  # Arabic's and Syriac's
    "\u00ad\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufe00-\ufe0f\ufeff"  # what is not seen
    "]+"
)
"""The marks that are part of the spelling stay: the vowels of Indic scripts and Thai, and the voicing of kana."""
_PLAIN = {
    "ø": "o",
    "ł": "l",
    "đ": "d",
    "ð": "d",
    "ħ": "h",
    "ŧ": "t",
    "\u0131": "i",
    "æ": "ae",
    "œ": "oe",
    "\u2019": "'",
}
"""What Unicode does not take apart, and a typographic apostrophe."""
_UNDECOMPOSED = re.compile(f"[{''.join(_PLAIN)}]")
_CASED_PLANES = 0x20000


def fold(text: str) -> str:
    """Without case, accents and variants of width or shape: `Élan` is `elan`, and `Straße` is `strasse`."""
    if text.isascii():
        return text.lower()
    return _UNDECOMPOSED.sub(_plain, _IGNORED.sub("", unicodedata.normalize("NFKD", text)).casefold())


def _plain(match: re.Match[str]) -> str:
    return _PLAIN[match[0]]


def ascii_lower(text: str) -> str:
    """What either database can do by itself."""
    return text.encode().lower().decode()


@cache
def replacements() -> dict[str, str]:
    """What `fold` does to each character of text in NFKD, where it does anything."""
    decomposed = (each for each in map(chr, range(_CASED_PLANES)) if unicodedata.is_normalized("NFKD", each))
    return {each: folded for each in decomposed if (folded := fold(each)) != each}


def unique_form(text: str, *, ignore_case: bool) -> str | None:
    """Two texts collide if this is equal. Blank text has none."""
    if not text.strip():
        return None
    composed = unicodedata.normalize("NFC", text)
    return unicodedata.normalize("NFC", composed.lower()) if ignore_case else composed
