"""Keeps the C allocator from hoarding memory that is free."""

import ctypes
import platform

from tenon_model.admission import interpreter

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_HUGE_BYTES = 16 * 1024 * 1024


def tune_allocator() -> None:
    """By default glibc has up to eight heaps for each core, and learns to keep blocks of up to 32 MB in each.

    The process would then grow to the sum of its threads' largest calls, whatever the pools allow at once. One heap is
    seldom contended, since only one thread runs Python at a time. Call this before any other thread starts.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        interpreter.after_a_large_step.append(_make_room)
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, 256 * 1024)
        mallopt(_M_TRIM_THRESHOLD, 4 * 1024 * 1024)


def _make_room(size: int) -> None:
    """More copies of a huge value will follow, and none can use the gaps in the heap. So the system gets those."""
    if size > _HUGE_BYTES:
        ctypes.CDLL(None).malloc_trim(0)
