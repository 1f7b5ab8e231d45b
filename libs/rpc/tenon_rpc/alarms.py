"""An alarm that one thread keeps putting off, and another waits for."""

import ctypes
import os
import struct
import sys
import threading
import time
from contextlib import suppress

_TIMER_SETTING = struct.Struct("4l")
"""Linux's `itimerspec`: the interval and the first delay, each as seconds and nanoseconds."""


class Alarm:
    """Its waiter wakes at each time that was set, to see whether that still holds."""

    def __init__(self) -> None:
        self.due = 0.0
        """On the monotonic clock."""
        self._is_set = threading.Event()

    def set(self, seconds: float) -> None:
        """In place of any earlier setting, which must not be for a later time."""
        self.due = time.monotonic() + seconds
        self._is_set.set()

    def wait(self) -> None:
        self._is_set.wait()
        while True:
            self._is_set.clear()
            if (left := self.due - time.monotonic()) <= 0:
                return
            time.sleep(left)


class KernelAlarm(Alarm):
    """Its waiter sleeps on while it is put off. Each waking would take the interpreter from a thread that is busy."""

    def __init__(self) -> None:
        super().__init__()
        library = ctypes.PyDLL(None, use_errno=True)
        self._set_timer = library.timerfd_settime
        self._timer: int = library.timerfd_create(time.CLOCK_MONOTONIC, os.O_CLOEXEC)
        if self._timer < 0:
            raise OSError(ctypes.get_errno(), "No timer could be made.")

    def set(self, seconds: float) -> None:
        self.due = time.monotonic() + seconds
        delay = divmod(int(seconds * 1e9) + 1, 10**9)  # none at all would switch the timer off
        self._set_timer(self._timer, 0, _TIMER_SETTING.pack(0, 0, *delay), None)

    def wait(self) -> None:
        while os.read(self._timer, 8) and time.monotonic() < self.due:
            pass


def new_alarm() -> Alarm:
    if sys.platform == "linux":
        with suppress(OSError):
            return KernelAlarm()
    return Alarm()
