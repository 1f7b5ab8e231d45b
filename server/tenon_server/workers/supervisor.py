"""Starts the other workers, replaces those that die or hang, and ends them."""

import logging
import queue
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

from tenon_model.errors import BootError
from tenon_model.structs import replace
from tenon_rpc.workers import Workers
from tenon_server.workers import forks
from tenon_server.workers.heartbeats import SILENT_SECONDS, Heartbeats
from tenon_server.workers.launch import OPEN, READY, SERVE, Launch

log = logging.getLogger(__name__)

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 30.0
_STEADY_SECONDS = 30.0
"""A worker that has lived this long is replaced without delay."""
_CLOSING_SECONDS = 4.0
"""Beyond the drain, for a worker to send its telemetry and close its databases."""
_FOR_THE_COMMAND = {signal.SIGINT}
"""Workers inherit it blocked. A terminal sends Ctrl-C to all of them, and it is for the command to act on."""
_HUNG = f"showed no sign of life for {SILENT_SECONDS:g} s, and was killed"


class Supervisor:
    """In the command's own process: a thread for each other worker. Its methods are called in their order here."""

    def __init__(self, workers: Workers, launch: Launch) -> None:
        self._workers, self._launch = workers, launch
        self._opened, self._serving, self._stopping = threading.Event(), threading.Event(), threading.Event()
        self._lock = threading.Lock()
        self._processes: dict[int, subprocess.Popen[bytes] | forks.Fork] = {}
        self._forked: dict[int, socket.socket] = {}
        """The control sockets of the forks that no thread has taken up yet."""
        self._failures: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        """Of each worker's first start: why it failed, or None."""
        self._heartbeats = Heartbeats(workers, self._kill_hung)
        self._hung: set[int] = set()

    def start(self) -> None:
        """From the main thread, before any other runs. Where it may not fork, each worker loads its own code."""
        others = range(1, self._workers.count)
        if others and forks.is_safe():
            with suppress(OSError):  # the threads try new interpreters, and report if those fail too
                self._fork_all(others)
        for index in others:
            threading.Thread(target=self._keep_running, args=(index,), name="supervisor", daemon=True).start()

    def let_open(self) -> None:
        self._opened.set()

    def wait_until_ready(self) -> None:
        waiting = self._workers.count - 1
        while waiting:
            with suppress(queue.Empty):  # a signal that lands on another thread would not end a plain wait
                if failure := self._failures.get(timeout=0.1):
                    raise BootError(f"{failure} while Tenon was starting. With --workers 1, none is started.")
                waiting -= 1

    def let_serve(self, listener: socket.socket) -> None:
        self._listener = listener
        self._heartbeats.start()
        self._serving.set()

    def stop(self) -> None:
        """They begin to drain."""
        self._signal(signal.SIGTERM)

    def wait_until_stopped(self, drain_seconds: float) -> None:
        until = time.monotonic() + drain_seconds + _CLOSING_SECONDS
        for process in self._processes.values():
            with suppress(subprocess.TimeoutExpired):
                process.wait(until - time.monotonic())

    def close(self) -> None:
        """At any point. No worker is left afterwards."""
        self._signal(signal.SIGKILL)
        for process in self._processes.values():
            process.wait()

    def _signal(self, number: int) -> None:
        with self._lock:
            self._stopping.set()
        for process in self._processes.values():
            process.send_signal(number)

    def _kill_hung(self, index: int) -> None:
        """Its locks end with it."""
        self._hung.add(index)
        self._processes[index].send_signal(signal.SIGKILL)

    def _fork_all(self, indexes: range) -> None:
        from tenon_server import builders  # where workers are new interpreters, they need not wait for these
        from tenon_server.workers import worker

        def run() -> int:
            for commands_end in (control, *self._forked.values()):
                commands_end.close()
            return worker.run(theirs.detach())

        builders.load_all(self._launch.settings)
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _FOR_THE_COMMAND)
        try:
            for index in indexes:
                control, theirs = socket.socketpair()
                with theirs:
                    self._processes[index] = forks.Fork(run)
                self._forked[index] = control
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _keep_running(self, index: int) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, _FOR_THE_COMMAND)
        pause = 0.0
        while True:
            began = time.monotonic()
            try:
                status = self._run(index)
                ending = f"Worker {index} {_HUNG if index in self._hung else _described(status)}"
            except OSError as error:
                ending = f"Worker {index} could not be run ({error.strerror})"
            self._workers.forget(index)
            if not self._serving.is_set():
                self._failures.put(ending)
                return
            if self._stopping.wait(_FIRST_PAUSE_SECONDS):  # one signal may have reached all the processes
                return
            is_steady = time.monotonic() - began > _STEADY_SECONDS
            pause = 0 if is_steady else min(max(2 * pause, _FIRST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
            log.error("%s. Another starts in %g s.", ending, pause)
            if self._stopping.wait(pause):
                return

    def _run(self, index: int) -> int:
        """One process, to its end. Returns its exit status."""
        with self._lock:
            if self._stopping.is_set():
                return 0
            self._heartbeats.expect(index)
            self._hung.discard(index)
            control = self._forked.pop(index, None) or self._spawn(index)
        with control, suppress(OSError):  # it has died, or the port is closed
            self._bring_up(index, control)
        status = (process := self._processes[index]).wait()
        if process.stdin:
            process.stdin.close()
        return status

    def _spawn(self, index: int) -> socket.socket:
        control, theirs = socket.socketpair()
        with control, theirs:
            self._processes[index] = subprocess.Popen(
                [sys.executable, "-P", "-m", __package__, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=(theirs.fileno(), *self._launch.shared, *self._launch.group),
            )
            return socket.socket(fileno=control.detach())

    def _bring_up(self, index: int, control: socket.socket) -> None:
        replace(self._launch, index=index).send(control)
        self._opened.wait()
        control.sendall(OPEN)
        if control.recv(1) == READY:
            if not self._serving.is_set():
                self._failures.put(None)
            self._serving.wait()
            socket.send_fds(control, [SERVE], [self._listener.fileno()])
            control.recv(1)  # macOS may lose a descriptor in a socket whose sender has closed it


def _described(status: int) -> str:
    return f"was ended by signal {-status}" if status < 0 else f"ended with status {status}"
