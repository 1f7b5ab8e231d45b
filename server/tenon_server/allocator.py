"""Makes the C allocator give large blocks back to the system."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def release_large_blocks() -> None:
    """By default glibc learns to keep blocks of up to 32 MB, in a heap for each thread.

    The process would then stay as large as the sum of its threads' largest answers, whatever the pools allow at once.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 256 * 1024)
        mallopt(_M_TRIM_THRESHOLD, 4 * 1024 * 1024)
