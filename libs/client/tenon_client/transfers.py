"""Bytes that go to the server from a file, or come from it into one."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from google.protobuf.message import Message

from tenon_rpc import uploads

T = TypeVar("T")


def upload(rpc: Callable[[Any], T], first: Message, chunks: Iterable[bytes]) -> T:
    """If `chunks` raises, the server keeps nothing, and the caller gets that error rather than the refusal."""
    errors: list[Exception] = []
    try:
        return rpc(uploads.messages_of(first, chunks, errors.append))
    finally:
        if errors:
            raise errors[0] from None


def file_chunks(path: str | Path) -> Iterator[bytes]:
    with Path(path).open("rb") as file:
        yield from iter(partial(file.read1, uploads.CHUNK_BYTES), b"")


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` if the block ends without an error."""
    with tempfile.TemporaryDirectory(prefix=".tenon-", dir=Path(path).parent) as folder:
        yield (unfinished := Path(folder, "partial"))
        unfinished.replace(path)
