"""What the worker processes of one `tenon serve` share beside the databases: some memory, and wake-ups.

Nothing here is durable, and a worker may die at any moment. So whoever waits for a wake-up also looks now and then.
"""

import fcntl
import hashlib
import mmap
import os
import secrets
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum, auto
from typing import Final

from tenon_model import limits

_REGION_BYTES: Final = 512 * 1024
_ROW_BYTES: Final = _REGION_BYTES // limits.WORKERS
_KEY_BYTES = 16
_RELAY_PAUSE_SECONDS = 0.002
"""So that a stream of wake-ups is taken in batches."""


class Topic(IntEnum):
    """What one worker wakes another for."""

    AUTOMATION = auto()
    JOBS = auto()
    HOOKS = auto()
    FILES = auto()
    MAIL = auto()
    ERASURES = auto()
    ERASED = auto()
    TRIGGERS = auto()
    EVENTS = auto()
    LEDGER = auto()


class Table(IntEnum):
    """Shared memory in which each worker has a row. The row of one that has died is zeroed."""

    LISTENING = 1
    CONNECTIONS = auto()
    SLOW_READS = auto()
    HEARTBEATS = auto()


class Region(IntEnum):
    """Shared memory that belongs to no one worker."""

    TRIGGERS = len(Table) + 1
    MEMBERS_CALLS = auto()
    STRANGERS_CALLS = auto()
    REFUSED_HOOKS = auto()
    ACCEPTED_HOOKS = auto()


_BYTES: Final = (max(Region) + 1) * _REGION_BYTES


class Workers:
    """The workers of one command, as one of them sees them. By default it is the only one."""

    def __init__(self, descriptors: tuple[int, ...] = (), index: int = 0) -> None:
        """`descriptors` are inherited from the worker that called `create`."""
        self.descriptors, self.index = descriptors, index
        self.count = len(descriptors) // 2 or 1
        self.is_first = index == 0
        """The first is the command's own process. It alone changes the format of data, and does background work."""
        self._memory = memoryview(mmap.mmap(descriptors[0] if descriptors else -1, _BYTES))
        self._key, self._lock = bytes(self._memory[:_KEY_BYTES]) if descriptors else _new_key(), threading.Lock()
        listening = self.rows(Table.LISTENING)
        self._listening = listening[index]
        self._others = [(listening[i], descriptors[2 + 2 * i]) for i in range(self.count) if i != index]
        self._listeners: defaultdict[int, list[Callable[[], object]]] = defaultdict(list)
        self._is_relaying = False

    @classmethod
    def create(cls, count: int) -> "Workers":
        """For the first of `count`."""
        if count == 1:
            return cls()
        if sys.platform == "linux":
            memory = os.memfd_create("tenon workers")
        else:
            memory, path = tempfile.mkstemp()
            os.unlink(path)  # noqa: PTH108
        os.write(memory, _new_key())
        os.ftruncate(memory, _BYTES)
        pipes = [os.pipe() for _ in range(count)]
        for _, writer in pipes:
            os.set_blocking(writer, False)
        return cls((memory, *(end for pipe in pipes for end in pipe)))

    def wake(self, topic: Topic) -> None:
        """Calls the listeners of other workers, soon. Where none listens, it makes no system call."""
        for listening, pipe in self._others:
            if listening[topic]:
                with suppress(BlockingIOError):  # that worker is stuck
                    os.write(pipe, bytes((topic,)))

    def listen(self, topic: Topic, listener: Callable[[], object], *, now: bool = True) -> None:
        """`listener` must be quick. Unless `now`, the others wait for `set_listening`."""
        with self._lock:
            self._listeners[topic].append(listener)
            if self._others and not self._is_relaying:  # only now, since a process with threads may not fork
                self._is_relaying = True
                threading.Thread(target=self._relay, name="wake-ups", daemon=True).start()
        self.set_listening(topic, now)

    def set_listening(self, topic: Topic, listens: bool) -> None:
        """Spares the others a frequent wake-up while nothing here waits for it."""
        self._listening[topic] = listens

    def event(self, topic: Topic) -> threading.Event:
        """One that background work waits for in the first worker, and that any may set."""
        if not self.is_first:
            return _RemoteEvent(lambda: self.wake(topic))
        self.listen(topic, (event := threading.Event()).set)
        return event

    def rows(self, table: Table) -> list[memoryview]:
        """By worker."""
        whole = self._region(table)
        return [whole[i * _ROW_BYTES : (i + 1) * _ROW_BYTES] for i in range(self.count)]

    def memory(self, region: Region) -> memoryview:
        return self._region(region)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Excludes all threads of all workers, so it is only for a look at shared memory. Death releases it."""
        with self._lock:
            if self._others:
                fcntl.lockf(self.descriptors[0], fcntl.LOCK_EX)
            try:
                yield
            finally:
                if self._others:
                    fcntl.lockf(self.descriptors[0], fcntl.LOCK_UN)

    def digest(self, text: str) -> int:
        """A positive hash of 63 bits that is the same in every worker, and whose collisions no caller can choose."""
        data = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8, key=self._key).digest()
        return int.from_bytes(data) >> 1 or 1

    def forget(self, index: int) -> None:
        """After that worker has died."""
        for table in Table:
            self.rows(table)[index][:] = bytes(_ROW_BYTES)

    def _region(self, number: int) -> memoryview:
        return self._memory[number * _REGION_BYTES : (number + 1) * _REGION_BYTES]

    def _relay(self) -> None:
        while topics := os.read(self.descriptors[1 + 2 * self.index], 65536):
            for topic in set(topics):
                for listener in self._listeners[topic]:
                    listener()
            time.sleep(_RELAY_PAUSE_SECONDS)


class _RemoteEvent(threading.Event):
    def __init__(self, wake: Callable[[], None]) -> None:
        super().__init__()
        self._wake = wake

    def set(self) -> None:
        self._wake()


def _new_key() -> bytes:
    return secrets.token_bytes(_KEY_BYTES)
