"""Open streams. One that has nothing to send holds no thread, and runs nothing."""

import asyncio
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from contextvars import Context

import msgspec

from tenon.identity.v1.resolver_pb2 import Caller

_ROUND_SECONDS = 0.5
_CHECKS_PER_SECOND = 100


class Signal(threading.Event):
    """An event that any thread may set, and that one task may also await."""

    _wake: Callable[[], object] | None = None

    def set(self) -> None:
        super().set()
        if wake := self._wake:
            wake()

    async def wait_async(self, seconds: float | None) -> None:
        loop, woken = asyncio.get_running_loop(), asyncio.Event()
        self._wake = lambda: loop.call_soon_threadsafe(woken.set)
        try:
            if not self.is_set():
                with suppress(TimeoutError):
                    async with asyncio.timeout(seconds):
                        await woken.wait()
        finally:
            self._wake = None


class Wait(msgspec.Struct, frozen=True):
    """What a streaming handler yields while it has nothing to send.

    It is resumed when `signal` is set, or after `seconds`. It clears the signal before it looks for news. The host
    also sets it, when the caller has changed.
    """

    signal: Signal
    seconds: float | None = None


class OpenStream(msgspec.Struct, eq=False):
    """What the monitor knows of a stream."""

    caller: Caller
    signal: Signal | None = None
    stale: bool = False
    """It must pass the gate before it goes on."""


class StreamMonitor:
    """One thread that takes the callers of all open streams through the gate, and wakes those that have changed.

    Streams with the same key share a check. Checks are paced, so with many callers a round takes longer, not more CPU.
    """

    def __init__(self, stopping: threading.Event) -> None:
        self._stopping, self._lock = stopping, threading.Lock()
        self._groups: dict[Hashable, tuple[Callable[[], Caller | None], set[OpenStream]]] = {}
        self._running = False

    @contextmanager
    def watching(self, key: Hashable, caller: Caller, check: Callable[[], Caller | None]) -> Iterator[OpenStream]:
        """`check` gives the caller as they stand, or None if they are refused."""
        stream = OpenStream(caller)
        with self._lock:
            (streams := self._groups.setdefault(key, (check, set()))[1]).add(stream)
            if not self._running:
                self._running = True
                threading.Thread(target=self._run, name="streams", daemon=True).start()
        try:
            yield stream
        finally:
            with self._lock:
                streams.remove(stream)
                if not streams:
                    del self._groups[key]

    def _run(self) -> None:
        while True:
            self._stopping.wait(_ROUND_SECONDS)
            with self._lock:
                groups = [(check, list(streams)) for check, streams in self._groups.values()]
                self._running = goes_on = bool(groups) and not self._stopping.is_set()
            for check, streams in groups:
                caller = None if self._stopping.wait(1 / _CHECKS_PER_SECOND) else Context().run(check)
                for stream in streams:
                    if caller is None or stream.caller != caller:
                        stream.stale = True
                        if stream.signal:
                            stream.signal.set()
            if not goes_on:
                return
