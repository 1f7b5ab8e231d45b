"""Opens a file's bytes as text."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from tenon_model.errors import quoted
from tenon_records.transfer.formats.tables import refuse

_SAMPLE_BYTES = 128 * 1024
_LIKELY = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp1250", "cp1251")
_LIKELY_ASIAN = ("cp932", "cp949", "gb18030")


def encoding_of(file: IO[bytes]) -> str:
    """Judged where the file first leaves ASCII."""
    file.seek(0)
    for block in iter(partial(file.read, _SAMPLE_BYTES), b""):
        if not block.isascii() or b"\0" in block:
            import chardet

            found = chardet.detect(block + file.read(_SAMPLE_BYTES), include_encodings=_LIKELY + _LIKELY_ASIAN)
            return (found["encoding"] or "utf-8").lower()
    return "utf-8"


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
