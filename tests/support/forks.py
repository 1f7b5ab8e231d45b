"""`tenon` commands that begin as copies of a process with their code loaded, since loading takes most of a start.

Each is a real process with its own settings. It hashes passwords at the lowest cost, as the tests' own process does.
"""

import atexit
import multiprocessing
import os
import signal
import subprocess
import threading
import time
from functools import cache
from pathlib import Path

_SCRIPT = Path(__file__).with_name("fork_server.py")
_ASKING = threading.Lock()


class Fork:
    """Its methods are those of `subprocess.Popen`. Both of its streams go to `log`."""

    def __init__(self, command, cwd, environment, log):
        self._python, self._status = Path(command[0]).with_name("python"), None
        launch = [str(part) for part in command], cwd or Path.cwd(), environment, log.absolute()
        with _ASKING:
            self.pid = self._ask("start", launch)

    def poll(self):
        with _ASKING:
            if self._status is None:
                self._status = self._ask("poll", self.pid)
            return self._status

    def wait(self, timeout=None):
        began = time.monotonic()
        while (status := self.poll()) is None:
            if timeout is not None and time.monotonic() - began > timeout:
                raise subprocess.TimeoutExpired("tenon", timeout)
            time.sleep(0.005)
        return status

    def send_signal(self, number):
        with _ASKING:
            if self._status is None:  # or its id may be another's by now
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def _ask(self, verb, subject):
        (server := _server_in(self._python)).send((verb, subject))
        return server.recv()


@cache
def _server_in(python):
    """It ends when its connection closes."""
    ours, theirs = multiprocessing.Pipe()
    with theirs:
        command = [python, "-P", _SCRIPT, str(theirs.fileno())]
        server = subprocess.Popen(command, pass_fds=[theirs.fileno()], stdout=subprocess.DEVNULL)
    atexit.register(lambda: (ours.close(), server.wait()))
    return ours
