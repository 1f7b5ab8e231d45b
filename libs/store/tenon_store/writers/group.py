"""What the worker processes of one server share for each SQLite file: some memory, a lock, and a pipe to wake each.

None of it protects data, which SQLite's own locks do. It decides the order of writes, and saves syncs.
"""

import fcntl
import mmap
import os
import tempfile
from collections.abc import MutableSequence, Sequence
from contextlib import suppress
from typing import Final, cast

FILES: Final = 4
_BYTES_PER_FILE = 256 * 1024
_COMMIT_NUMBERS = 8


class SharedFile:
    """One worker's hold on what the group shares for one file. Its numbers all begin at 0."""

    def __init__(self, memory: int, number: int, pipes: Sequence[tuple[int, int]], worker: int) -> None:
        self.worker, self.workers = worker, len(pipes)
        self._memory, self._number, self._pipes = memory, number, pipes
        mapped = mmap.mmap(memory, _BYTES_PER_FILE, offset=number * _BYTES_PER_FILE)
        numbers = cast(MutableSequence[float], memoryview(mapped).cast("d"))  # its slices are views too
        self.commit_numbers, self.queue_numbers = numbers[:_COMMIT_NUMBERS], numbers[_COMMIT_NUMBERS:]

    def try_lock(self) -> bool:
        """The lock is the process's, and ends with it."""
        try:
            fcntl.lockf(self._memory, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, self._number)
        except (BlockingIOError, PermissionError):
            return False
        return True

    def unlock(self) -> None:
        fcntl.lockf(self._memory, fcntl.LOCK_UN, 1, self._number)

    def wake(self, worker: int) -> None:
        with suppress(BlockingIOError):  # it has a pipe full of wake-ups to read
            os.write(self._pipes[worker][1], b".")

    def await_waking(self) -> None:
        os.read(self._pipes[self.worker][0], 4096)


class WorkerGroup:
    """The workers of one server, as one of them sees it. A worker that dies leaves nothing to clean up."""

    def __init__(self, descriptors: Sequence[int], index: int) -> None:
        """`descriptors` are inherited from the worker that made the group, whose `index` is 0."""
        self.descriptors, self.index = tuple(descriptors), index
        memory, *ends = descriptors
        pipes = list(zip(ends[::2], ends[1::2], strict=True))
        # Made once and kept: closing any copy of the descriptor, as a map does, would drop this process's locks.
        self.files = [SharedFile(memory, number, pipes[number::FILES], index) for number in range(FILES)]
        """Every worker must use the same one for the same file."""

    @classmethod
    def create(cls, count: int) -> "WorkerGroup":
        with tempfile.TemporaryFile() as file:
            file.write(bytes(FILES * _BYTES_PER_FILE))  # on a full disk, a hole would fail when it is first touched
            memory = os.dup(file.fileno())
        pipes = [os.pipe() for _ in range(FILES * count)]
        for _, writing in pipes:
            os.set_blocking(writing, False)
        return cls([memory, *(end for pipe in pipes for end in pipe)], 0)
