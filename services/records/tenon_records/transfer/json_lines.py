"""JSON Lines: cuts a stream of bytes into blocks of whole lines, and reads a line as a record."""

import codecs
from collections.abc import Iterable, Iterator

import msgspec

from tenon_model import jsontext, limits
from tenon_model.errors import Reason, TenonError
from tenon_model.jsontext import Document

CONTENT_TYPE = "application/x-ndjson"

_BLOCK_BYTES = 256 * 1024
_KEYS = msgspec.json.Decoder(dict[str, msgspec.Raw])


def blocks(chunks: Iterable[bytes]) -> Iterator[list[bytes]]:
    """The lines without their ends, blank ones included. A byte order mark is dropped."""
    pending, count = bytearray(), 0

    def checked(lines: list[bytes]) -> list[bytes]:
        if max(map(len, lines)) > limits.IMPORT_LINE_BYTES:
            number = next(at for at, line in enumerate(lines, count + 1) if len(line) > limits.IMPORT_LINE_BYTES)
            raise TenonError(
                Reason.PAYLOAD_TOO_LARGE,
                f"Line {number} is longer than {limits.IMPORT_LINE_BYTES >> 20} MB, which is the limit, so nothing "
                "was done. Put each record on a line of its own.",
            )
        return lines if count else [lines[0].removeprefix(codecs.BOM_UTF8), *lines[1:]]

    for chunk in chunks:
        for start in range(0, len(chunk), _BLOCK_BYTES):
            pending += chunk[start : start + _BLOCK_BYTES]
            if len(pending) >= _BLOCK_BYTES and (b"\n" in pending or len(pending) > limits.IMPORT_LINE_BYTES):
                *lines, rest = checked(bytes(pending).split(b"\n"))
                pending, count = bytearray(rest), count + len(lines)
                yield lines
    if pending:
        yield checked(bytes(pending).split(b"\n"))


def keys_in(lines: Iterable[bytes]) -> set[str] | None:
    """Of all the lines' records, found without reading their values. None if a line is no JSON object."""
    try:
        return {key for line in lines if line.strip() for key in _KEYS.decode(line)}
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def record_in(line: bytes) -> Document:
    return jsontext.parse_document(jsontext.decode(line, "The line"), "The line", one_line=True)
