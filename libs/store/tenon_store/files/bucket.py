"""An S3 bucket. obstore takes its address and credentials from the `AWS_*` variables."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from obstore.exceptions import BaseError
from obstore.store import S3Store

from tenon_model.errors import BootError, Reason, TenonError

log = logging.getLogger(__name__)

_PART_BYTES = 5 * 1024 * 1024
"""The least that S3 takes for a part of an object."""
_READ_BYTES = 2 * 1024 * 1024


class Bucket:
    """The objects under one prefix. Each read and write holds a few megabytes at a time."""

    def __init__(self, url: str) -> None:
        try:
            self._store = S3Store.from_url(url, retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=15)})
        except BaseError as error:
            raise BootError(f"OS_STORAGE_URL cannot be used: {str(error).splitlines()[0]}") from None

    def write(self, key: str, size: int, data: Iterable[bytes]) -> None:
        """If `data` raises, no object is made."""
        failures: list[Exception] = []

        def watched() -> Iterator[bytes]:
            try:
                yield from data
            except Exception as error:
                failures.append(error)  # obstore wraps it
                raise

        try:
            with _reported():
                content = b"".join(data) if size <= _PART_BYTES else watched()
                self._store.put(key, content, chunk_size=_PART_BYTES, max_concurrency=1)
        finally:
            if failures:
                raise failures[0] from None

    def read(self, key: str, start: int, end: int) -> Iterator[bytes]:
        """With a request for each piece, so that a slow reader holds no connection."""
        for position in range(start, end, _READ_BYTES):
            with _reported():
                piece = self._store.get_range(key, start=position, end=min(position + _READ_BYTES, end))
            yield bytes(piece)

    def delete(self, key: str) -> None:
        with _reported(), suppress(FileNotFoundError):
            self._store.delete(key)


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        message = "The file's bytes are missing from the bucket. Ask the operator to check OS_STORAGE_URL."
        raise TenonError(Reason.RESOURCE_NOT_FOUND, message) from None
    except BaseError as error:
        log.warning("The bucket failed: %r", str(error).splitlines()[0])
        raise TenonError(Reason.SERVICE_UNAVAILABLE, "The file storage cannot be reached. Try again later.") from None
