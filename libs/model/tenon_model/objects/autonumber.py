"""Autonumber formats, such as `INV-{YYYY}-{0000}`."""

import re
from collections.abc import Mapping
from datetime import date
from typing import Any

import msgspec

from tenon_model import jsontext
from tenon_model.errors import quoted
from tenon_model.names import PLAIN_NAME
from tenon_model.patterns import linear

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_DATES = {"YYYY": slice(0, 4), "YY": slice(2, 4), "MM": slice(4, 6), "DD": slice(6, 8), "YYYYMMDD": slice(0, 8)}
_LONGEST = 200


class Autonumber(msgspec.Struct, frozen=True):
    """A parsed autonumber format."""

    prefix: str
    width: int
    suffix: str

    @classmethod
    def of(cls, field: jsontext.Document) -> "Autonumber":
        """Raises ValueError. A format with no run of zeros gets the counter at its end."""
        text = field.get("autonumberFormat") or field.get("format") or "{0000}"
        if len(text) > _LONGEST:
            raise ValueError(f"is longer than {_LONGEST} characters, which is the limit")
        if "\0" in text:
            raise ValueError("must not hold a NUL character")
        found = [
            match for match in _PLACEHOLDER.finditer(text) if not (match[1] in _DATES or PLAIN_NAME.fullmatch(match[1]))
        ]
        for match in found:
            if set(match[1]) != {"0"}:
                raise ValueError(f"{quoted(match[0])} is not a counter ({{0000}}), a date part ({{YYYY}}) or a field")
        if len(found) > 1:
            raise ValueError("has more than one counter")
        return cls(text[: found[0].start()], len(found[0][1]), text[found[0].end() :]) if found else cls(text, 1, "")

    @property
    def fields(self) -> list[str]:
        return [
            name for text in (self.prefix, self.suffix) for name in _PLACEHOLDER.findall(text) if name not in _DATES
        ]

    def series(self, record: Mapping[str, Any], today: date) -> str:
        """The text before the counter. Each series counts from 1."""
        return _filled(self.prefix, record, today)

    def render(self, number: int, record: Mapping[str, Any], today: date) -> str:
        return f"{self.series(record, today)}{number:0{self.width}}{_filled(self.suffix, record, today)}"

    def read(self, value: str) -> tuple[str, int] | None:
        """The series and number of a value that this format could have made."""
        match = linear(
            f"(?s)({_pattern(self.prefix)})([0-9]{{{self.width},{max(self.width, 18)}}}){_pattern(self.suffix)}"
        ).fullmatch(value)
        return (match[1], int(match[2])) if match and int(match[2]) < 10**18 else None


def _filled(text: str, record: Mapping[str, Any], today: date) -> str:
    def fill(match: re.Match[str]) -> str:
        if match[1] in _DATES:
            return today.isoformat().replace("-", "")[_DATES[match[1]]]
        value = record[match[1]]
        return value if isinstance(value, str) else jsontext.dump(value)

    return _PLACEHOLDER.sub(fill, text)


def _pattern(text: str) -> str:
    """Splitting on a pattern with a group gives literal text and placeholders by turns."""
    return "".join(
        re.escape(part) if position % 2 == 0 else f"[0-9]{{{len(part)}}}" if part in _DATES else ".+?"
        for position, part in enumerate(_PLACEHOLDER.split(text))
    )
