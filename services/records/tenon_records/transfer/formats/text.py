"""Opens a file's bytes as text."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from tenon_model.errors import quoted
from tenon_records.transfer.formats.tables import refuse

_BLOCK_BYTES = 128 * 1024
_WESTERN = "windows-1252"
_ENCODINGS = (
    *("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp874", "cp850", "mac-roman"),
    *(*(f"cp{page}" for page in range(1250, 1258)), "cp932", "cp949", "gb18030", "big5hkscs"),
)
_REMEDY = "Save all of it as UTF-8, or give its `encoding`."


def encoding_of(file: IO[bytes]) -> str:
    """As chardet finds it in the first block that is not plain ASCII. The commonest page wins a close call."""
    import chardet

    file.seek(0)
    blocks = iter(partial(file.read, _BLOCK_BYTES), b"")
    block = next((each for each in blocks if b"\0" in each or not each.isascii()), b"")
    found = chardet.detect_all(block, ignore_threshold=True, include_encodings=_ENCODINGS)
    close = [
        (each["encoding"] or "utf-8").lower() for each in found if each["confidence"] >= 0.8 * found[0]["confidence"]
    ]
    encoding = _WESTERN if _WESTERN in close else close[0]
    if not encoding.startswith("utf"):
        _refuse_garbling(file, encoding)
    return encoding


def _refuse_garbling(file: IO[bytes], encoding: str) -> None:
    """A code page decodes nearly any bytes, so decoding does not fail at a line that is in another encoding."""
    with opened(file, "utf-8", errors="replace") as text:
        for number, line in enumerate(iter(partial(text.readline, _BLOCK_BYTES), ""), 1):
            is_utf8 = not line.isascii() and "\ufffd" not in line
            if is_utf8 or (encoding == _WESTERN and "\ufffd" * 4 in line):
                kind = "UTF-8" if is_utf8 else "in another alphabet"
                refuse(f"The file seems to be {encoding}, but line {number} is {kind}. {_REMEDY}", option="encoding")


@contextmanager
def opened(file: IO[bytes], encoding: str, errors: str = "strict") -> Iterator[IO[str]]:
    """From its start, past any byte order mark. Line ends stay as they are."""
    file.seek(0)
    try:
        text = io.TextIOWrapper(file, encoding, errors, newline="")
    except (LookupError, ValueError):
        refuse(f"There is no `encoding` {quoted(encoding)}. Give one such as utf-8 or windows-1252.", option="encoding")
    try:
        if text.read(1) != "\ufeff":
            text.seek(0)
        yield text
    except UnicodeError:
        refuse(f"Not all of the file is {encoding} text. {_REMEDY}", option="encoding")
    finally:
        if not file.closed:
            text.detach()
