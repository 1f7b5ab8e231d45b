"""Opens a file's bytes as text."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from tenon_model.errors import quoted
from tenon_records.transfer.formats.tables import refuse

_BLOCK_BYTES, _SAMPLE_BYTES = 128 * 1024, 16 * 1024
_WESTERN = "windows-1252"
_ENCODINGS = (
    *("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp874", "cp850", "mac-roman"),
    *(*(f"cp{page}" for page in range(1250, 1258)), "cp932", "cp949", "gb18030", "big5hkscs"),
)
_WORDS = re.compile(rb"[A-Za-z0-9 ]{0,20}[\x80-\xff][\x40-\xff0-9 ]*")
_CLOSE = 0.75
"""The share of the best encoding's score from which another is its rival."""


def encoding_of(file: IO[bytes]) -> str:
    """As chardet finds it. The Western page wins a close call, as by far the commonest. Any other is refused."""
    import chardet

    sample, readings = _sample(file), dict[str, str]()
    found = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_ENCODINGS)
    for each in found:
        if each["encoding"] and each["confidence"] >= _CLOSE * found[0]["confidence"]:
            readings.setdefault(sample.decode(each["encoding"], "replace"), each["encoding"].lower())
    if sample and sample.decode(_WESTERN, "replace") in readings:
        return _WESTERN
    if len(readings) > 1:
        listed = " or ".join(f"{quoted(text[:40])} in {name}" for text, name in list(readings.items())[:3])
        refuse(f"The file's text may be {listed}. Give its `encoding`, or save it as UTF-8.", option="encoding")
    return next(iter(readings.values()), "utf-8")


def _sample(file: IO[bytes]) -> bytes:
    """Of text in single bytes, only the words that leave ASCII, since the rest of a table would outweigh them."""
    file.seek(0)
    sample = b""
    while len(sample) < _SAMPLE_BYTES and (block := file.read(_BLOCK_BYTES) + file.readline(_BLOCK_BYTES)):
        sample += block if b"\0" in block else b"" if block.isascii() else b" ".join([*_WORDS.findall(block), b""])
    return sample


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
