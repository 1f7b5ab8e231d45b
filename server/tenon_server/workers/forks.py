"""Workers that begin as copies of the command's process, and so share its loaded code."""

import ctypes
import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

_PR_SET_PDEATHSIG = 1
_POLL_SECONDS = 0.005


def is_safe() -> bool:
    """A copy gets the locks that other threads hold, and not the threads. On macOS, system libraries start some."""
    return sys.platform == "linux" and threading.active_count() == 1


def die_with_the_parent() -> None:
    """On Linux. This also ends a process that is stopped, or whose interpreter is stuck."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))


class Fork:
    """A child process that exits with the result of `run`. Its methods are those of `subprocess.Popen`."""

    stdin = None

    def __init__(self, run: Callable[[], int]) -> None:
        self._status: int | None = None
        self._reaping = threading.Lock()
        parent, self._pid = os.getpid(), os.fork()
        if not self._pid:
            status = 1
            try:
                die_with_the_parent()
                if os.getppid() == parent:
                    status = run()
            finally:
                os._exit(status)

    def wait(self, timeout: float = math.inf) -> int:
        """It polls, so it is for a process that is about to end."""
        until = time.monotonic() + timeout
        while (status := self._poll()) is None:
            if time.monotonic() > until:
                raise subprocess.TimeoutExpired("worker", timeout)
            time.sleep(_POLL_SECONDS)
        return status

    def send_signal(self, number: int) -> None:
        with self._reaping, suppress(ProcessLookupError):
            if self._status is None:  # or its id may be another's by now
                os.kill(self._pid, number)

    def _poll(self) -> int | None:
        with self._reaping:
            if self._status is None:
                try:
                    ended, status = os.waitpid(self._pid, os.WNOHANG)
                except ChildProcessError:  # whoever started the command left SIGCHLD ignored
                    ended, status = self._pid, 0
                self._status = os.waitstatus_to_exitcode(status) if ended else None
            return self._status
