"""Translates a JavaScript regular expression for the engines that run it, none of which reads quite that syntax.

Inline flags, POSIX classes, `\\A`, `\\z`, `\\Q...\\E` and `\\p{...}` keep the meaning that they have in RE2.
"""

import re
from typing import Final, NoReturn

import msgspec

from tenon_model import limits

_TOKEN = re.compile(
    r"""(?sx)
      \\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}
    | \\u[0-9a-fA-F]{4} | \\x[0-9a-fA-F]{2} | \\[ux]\{[0-9a-fA-F]{1,6}\}
    | \\c[A-Za-z] | \\[pP](?:\{\^?[A-Za-z0-9_=]+\}|[A-Z]) | \\k<\w+> | \\[0-9]{1,3} | \\. | .
    """
)
_OPENING = re.compile(r"\((?:\?(?:<?[=!]|P?<(?P<name>\w+)>|(?P<on>[imsU]*)(?:-(?P<off>[imsU]+))?(?P<end>[:)])))?")
_QUANTIFIER = re.compile(r"(?:[*+?]|\{(?P<least>[0-9]{1,9})(?:,[0-9]{0,9})?\})\??")
_POSIX_CLASS = re.compile(r"\[:\^?[a-z]+:\]")
_CONTROLS: Final = {"t": 9, "n": 10, "v": 11, "f": 12, "r": 13, "a": 7}
_LAST: Final = 0x10FFFF
_SURROGATES: Final = range(0xD800, 0xE000)
_LINE_ENDS: Final = [(10, 10), (13, 13), (0x2028, 0x2029)]
_SETS: Final = {
    "d": [(48, 57)],
    "w": [(48, 57), (65, 90), (95, 95), (97, 122)],
    "s": [
        *((9, 13), (32, 32), (0xA0, 0xA0), (0x1680, 0x1680), (0x2000, 0x200A), (0x2028, 0x2029)),
        *((0x202F, 0x202F), (0x205F, 0x205F), (0x3000, 0x3000), (0xFEFF, 0xFEFF)),
    ],
}


class RegexFlavor(msgspec.Struct, frozen=True):
    """How an engine spells what the engines disagree on."""

    code_point: str
    end_of_text: str
    boundary: str


RE2: Final = RegexFlavor(r"\x{{{:x}}}", r"\z", r"\{}")
RUST: Final = RE2
PYTHON: Final = RegexFlavor(r"\U{:08x}", r"\Z", r"(?a:\{})")


def names_half_a_pair(pattern: str) -> bool:
    """Whether it spells one half of a UTF-16 surrogate pair, as patterns for emoji do, and so must read code units."""
    return any(
        len(token) == 6 and token[1] == "u" and _hexadecimal(token) in _SURROGATES for token in _TOKEN.findall(pattern)
    )


def code_units(text: str) -> str:
    """The text as JavaScript holds it, with each character beyond the basic plane as two."""
    return "".join(map(chr, memoryview(text.encode("utf-16", "surrogatepass")).cast("H")[1:]))


def translated(pattern: str, dialect: RegexFlavor) -> str:
    """Raises ValueError. A fault that every engine reports, such as a reversed range, is left to the engine."""
    return _Translation(pattern, dialect).text()


def _hexadecimal(token: str) -> int:
    return int(token[2:].strip("{}"), 16)


def _complement(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    edges = [-1, *(edge for pair in ranges for edge in pair), _LAST + 1]
    return [(before + 1, after - 1) for before, after in zip(edges[::2], edges[1::2], strict=True)]


def _refuse(cause: str) -> NoReturn:
    raise ValueError(cause)


class _Translation:
    def __init__(self, pattern: str, dialect: RegexFlavor) -> None:
        self._units = names_half_a_pair(pattern)
        self._pattern = code_units(pattern) if self._units else pattern
        self._dialect = dialect
        self._at = 0
        self._groups: list[str | None] = []
        """The capturing ones so far, by name."""

    def text(self) -> str:
        text, _ = self._sequence(frozenset(), 0)
        return text if self._at == len(self._pattern) else _refuse("a ) closes no group")

    def _take(self, expected: re.Pattern[str]) -> re.Match[str] | None:
        if match := expected.match(self._pattern, self._at):
            self._at = match.end()
        return match

    def _ahead(self, text: str) -> bool:
        return self._pattern.startswith(text, self._at)

    def _token(self) -> str:
        token = (self._take(_TOKEN) or _refuse("a [ is not closed"))[0]
        if self._units and len(token) == 12 and token[1] == "u":
            self._at -= 6
            return token[:6]
        return token

    def _sequence(self, flags: frozenset[str], depth: int) -> tuple[str, int]:
        """Up to the end of the group. Its size counts what must be repeated, since an engine writes that out."""
        parts, total = [], 0
        while self._at < len(self._pattern) and not self._ahead(")"):
            if self._take(_QUANTIFIER):
                _refuse("there is nothing to repeat")
            opening = self._take(_OPENING)
            if opening and opening["end"] == ")":
                flags = _with_flags(flags, opening)
                parts.append(opening[0])
                continue
            text, size = self._group(opening, flags, depth) if opening else (self._atom(flags), 1)
            if text != "|" and (quantifier := self._take(_QUANTIFIER)):
                text, size = text + quantifier[0], size * max(int(quantifier["least"] or 1), 1)
            parts.append(text)
            if (total := total + size) > limits.REGEX_SIZE:
                _refuse(f"written out, it has more than {limits.REGEX_SIZE} parts, which is the limit")
        return "".join(parts), total

    def _group(self, opening: re.Match[str], flags: frozenset[str], depth: int) -> tuple[str, int]:
        if depth == limits.NESTING:
            _refuse(f"its groups are nested more than {limits.NESTING} deep, which is the limit")
        start = opening[0]
        if start == "(" or opening["name"]:
            start = "("
            self._groups.append(opening["name"])
        text, size = self._sequence(_with_flags(flags, opening), depth + 1)
        if not self._ahead(")"):
            _refuse("a ( is not closed")
        self._at += 1
        return f"{start}{text})", size + 1

    def _atom(self, flags: frozenset[str]) -> str:
        token = self._token()
        if token == "[":
            return self._class()
        if token == "." and "s" not in flags:
            return f"[^{self._ranges(_LINE_ENDS)}]"
        if token == r"\z" or (token == "$" and "m" not in flags):
            return self._dialect.end_of_text
        if token in (".", "^", "$", "|", r"\A"):
            return token
        if token in (r"\b", r"\B"):
            return self._dialect.boundary.format(token[1])
        if token == r"\Q":
            literal, end, _ = self._pattern[self._at :].partition(r"\E")
            self._at += len(literal) + len(end)
            return "".join(self._character(ord(one)) for one in literal)
        if number := self._referred_to(token):
            return f"(?({number})\\{number}|)"  # a group that took no part matches the empty text
        member = self._member(token)
        return self._character(member) if isinstance(member, int) else f"[{member}]"

    def _referred_to(self, token: str) -> int:
        if token.startswith(r"\k<"):
            name = token[3:-1]
            return self._groups.index(name) + 1 if name in self._groups else _refuse(f"{token} follows no such group")
        digits = token[1:]
        return (
            int(digits)
            if digits.isascii() and digits.isdigit() and digits[0] >= "1" and int(digits) <= len(self._groups)
            else 0
        )

    def _class(self) -> str:
        negated = self._ahead("^")
        self._at += negated
        parts = []
        while not self._ahead("]"):
            members = [posix[0] if (posix := self._take(_POSIX_CLASS)) else self._member(self._token())]
            if self._ahead("-") and not self._ahead("-]"):
                self._at += 1
                members.append(self._member(self._token()))
            # Beside a set such as \w, a hyphen is itself.
            hyphen = "-" if all(isinstance(member, int) for member in members) else self._character(ord("-"))
            parts.append(hyphen.join(self._character(one) if isinstance(one, int) else one for one in members))
        self._at += 1
        if not parts:
            negated, parts = not negated, [self._ranges([(0, _LAST)])]
        return f"[{'^' * negated}{''.join(parts)}]"

    def _member(self, token: str) -> int | str:
        """One code point, or a set as it is written inside a class."""
        if len(token) == 1:
            return _refuse("it ends in a backslash") if token == "\\" else ord(token)
        letter = token[1]
        if letter in "dwsDWS":
            ranges = _SETS[letter.lower()]
            return self._ranges(ranges if letter.islower() else _complement(ranges))
        if letter in "01234567":
            octal = token[1:].replace("9", "8").partition("8")[0][: 3 if letter < "4" else 2]
            self._at -= len(token) - 1 - len(octal)
            return int(octal, 8)
        if len(token) == 2 or letter in "89k":
            self._at -= len(token) - 2
            return 8 if letter == "b" else _CONTROLS.get(letter, ord(letter))
        if letter in "pP":
            return re.sub(r"(?<=\{)(General_Category|gc|Script|sc)=", "", token)
        if letter == "c":
            return ord(token[2]) % 32
        if len(token) == 12:
            return 0x10000 + ((_hexadecimal(token[:6]) - 0xD800) << 10) + _hexadecimal(token[6:]) - 0xDC00
        return _hexadecimal(token)

    def _character(self, code: int) -> str:
        return chr(code) if code < 128 and chr(code).isalpha() else self._dialect.code_point.format(code)

    def _ranges(self, ranges: list[tuple[int, int]]) -> str:
        return "".join(f"{self._character(first)}-{self._character(last)}" for first, last in ranges)


def _with_flags(flags: frozenset[str], opening: re.Match[str]) -> frozenset[str]:
    return flags.union(opening["on"] or "").difference(opening["off"] or "")
