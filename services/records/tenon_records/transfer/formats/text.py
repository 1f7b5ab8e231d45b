"""Opens a file's bytes as text."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from tenon_model.errors import quoted
from tenon_records.transfer.formats.tables import refuse

_SAMPLE_BYTES = 128 * 1024
_WORD_BYTES = 16 * 1024
_WIDE = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_WESTERN = "windows-1252"
_PAGES = (*(f"cp{page}" for page in range(1250, 1258)), "cp874", "cp850", "mac-roman")
_ASIAN = ("cp932", "cp949", "gb18030", "big5hkscs")
_WORDS = re.compile(rb"[A-Za-z0-9 ]{0,20}[\x80-\xff][\x40-\xff0-9 ]*")
_CLOSE = 0.75
"""The share of the best encoding's score from which another is its rival."""


def encoding_of(file: IO[bytes]) -> str:
    """Judged by the words that leave ASCII, since the rest of a table would outweigh them."""
    file.seek(0)
    words: list[bytes] = []
    while sum(map(len, words)) < _WORD_BYTES and (block := file.read(_SAMPLE_BYTES) + file.readline(_SAMPLE_BYTES)):
        if block.startswith(codecs.BOM_UTF8):
            return "utf-8"
        if b"\0" in block:
            import chardet

            found = chardet.detect(block, include_encodings=_WIDE, no_match_encoding="utf-8")
            return (found["encoding"] or "utf-8").lower()
        words += () if block.isascii() else _WORDS.findall(block)
    broken = sum(word.decode(errors="ignore").encode() != word for word in words)
    return _page_of(b" ".join(words)) if 2 * broken > len(words) else "utf-8"


def _page_of(words: bytes) -> str:
    """The Western page wins a close call, as by far the commonest. Any other close call is refused."""
    import chardet

    found = chardet.detect_all(words, ignore_threshold=True, include_encodings=_PAGES + _ASIAN)
    readings: dict[str, str] = {}
    for each in found:
        if each["encoding"] and each["confidence"] >= _CLOSE * found[0]["confidence"]:
            readings.setdefault(words.decode(each["encoding"], "replace"), each["encoding"].lower())
    if words.decode(_WESTERN, "replace") in readings:
        return _WESTERN
    if len(readings) > 1:
        listed = " or ".join(f"{quoted(text[:30])} in {name}" for text, name in list(readings.items())[:3])
        refuse(f"The file's text may be {listed}. Give its `encoding`, or save it as UTF-8.", option="encoding")
    return next(iter(readings.values()), "utf-8")


@contextmanager
def opened(file: IO[bytes], encoding: str) -> Iterator[IO[str]]:
    """From its start, past any byte order mark. Line ends stay as they are."""
    file.seek(0)
    try:
        text = io.TextIOWrapper(file, encoding, newline="")
    except (LookupError, ValueError):
        refuse(f"There is no `encoding` {quoted(encoding)}. Give one such as utf-8 or windows-1252.", option="encoding")
    try:
        if text.read(1) != "\ufeff":
            text.seek(0)
        yield text
    except UnicodeError:
        refuse(f"Not all of the file is {encoding} text. Give its `encoding`, or save it as UTF-8.", option="encoding")
    finally:
        if not file.closed:
            text.detach()
