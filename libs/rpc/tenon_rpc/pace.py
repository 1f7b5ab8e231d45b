"""How long a client may keep the server waiting."""

import asyncio
import time
from collections.abc import Awaitable
from typing import TypeVar

from tenon_model import limits

T = TypeVar("T")


class Pace:
    """The minimum rate of a long transfer. Waiting uses up credit, and bytes earn it back, up to one longest pause."""

    def __init__(self) -> None:
        self._credit: float = limits.UPLOAD_PAUSE_SECONDS

    async def wait(self, client: Awaitable[T]) -> T:
        """Raises TimeoutError when the credit runs out."""
        began = time.monotonic()
        try:
            async with asyncio.timeout(self._credit):
                return await client
        finally:
            self._credit -= time.monotonic() - began

    def moved(self, size: int) -> None:
        self._credit = min(self._credit + size / limits.MINIMUM_BYTES_PER_SECOND, limits.UPLOAD_PAUSE_SECONDS)
