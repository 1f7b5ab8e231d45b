"""The forms in which values stand in a file's cells, so that an import reads back what an export wrote."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from tenon_model import jsontext
from tenon_model.errors import TenonError
from tenon_model.folding import fold

_FORMULA_STARTS = frozenset("=+-@\uff1d\uff0b\uff0d\uff20")
_STRONG_SEPARATORS, _WEAK_SEPARATORS = re.compile("[;\n]"), re.compile("[,\u3001|]")
_NOT_SPELLING = re.compile(r"[\s_.:*/()\[\]#?'\"-]+")


def needs_guard(text: str) -> bool:
    """Whether a spreadsheet would run it as a formula, or an import would trim it or take it for guarded."""
    bare = text.lstrip("'")
    return bare[:1] in _FORMULA_STARTS or bare != bare.strip()


def guarded(text: str) -> str:
    """Text for a CSV cell. An xlsx cell gets the style `quotePrefix` in place of the apostrophe."""
    return f"'{text}" if needs_guard(text) else text


def is_guarded(cell: str) -> bool:
    """If so, its text is exactly what follows the first character."""
    return cell.startswith("'") and needs_guard(cell)


def joined(values: Sequence[str]) -> str:
    """Several values in one cell: with commas between, or as a JSON list if `split` would not give them back."""
    text = ", ".join(values)
    return text if split(text) == list(values) else jsontext.dump(list(values))


def split(cell: str) -> list[Any]:
    if cell.startswith("["):
        with suppress(TenonError):
            return list(jsontext.parse(cell, "The cell"))
    separators = _STRONG_SEPARATORS if _STRONG_SEPARATORS.search(cell) else _WEAK_SEPARATORS
    return [value for part in separators.split(cell) if (value := part.strip())]


def spelling(text: str) -> str:
    """What counts of a heading or a label: `First Name*`, `first_name` and `FirstName` are alike."""
    return _NOT_SPELLING.sub("", fold(text)) or text
