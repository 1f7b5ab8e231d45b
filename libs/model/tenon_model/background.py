"""The loop that every service's background work runs in."""

import logging
import threading
from abc import ABC, abstractmethod

from tenon_model.errors import Reason, TenonError

log = logging.getLogger(__name__)

_TRANSIENT = Reason.SERVICE_UNAVAILABLE, Reason.TOO_MANY_REQUESTS, Reason.STORAGE_FULL, Reason.ORGANIZATION_SUSPENDED


class BackgroundWorker(ABC):
    """Threads that call `run_next` until they are stopped, and pause in between unless they are woken."""

    def __init__(
        self,
        name: str,
        *,
        retry_pause: float,
        first_pause: float = 0,
        threads: int = 1,
        stop_patience: float | None = None,
        woken: threading.Event | None = None,
    ) -> None:
        """Times are in seconds. Setting `woken` is as good as `wake`, for what is built before the worker."""
        self.name = name
        self._retry_pause, self._first_pause, self._stop_patience = retry_pause, first_pause, stop_patience
        self._woken, self._stopped = woken or threading.Event(), threading.Event()
        self._threads = [threading.Thread(target=self._run, name=name, daemon=True) for _ in range(threads)]

    @abstractmethod
    def run_next(self) -> float | None:
        """Does a short piece of work. Returns the seconds until more may be due, or None to wait for `wake`."""

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def wake(self) -> None:
        """Ends the pause or, during a piece of work, the pause that follows it."""
        self._woken.set()

    def stop(self) -> None:
        """Waits for the work under way, for at most `stop_patience` if that was given."""
        self._stopped.set()
        self.wake()
        for thread in self._threads:
            if thread.is_alive():
                thread.join(self._stop_patience)

    @property
    def stopping(self) -> bool:
        return self._stopped.is_set()

    def sleep(self, seconds: float) -> None:
        """A pause that only `stop` ends early."""
        self._stopped.wait(seconds)

    def _run(self) -> None:
        pause: float | None = self._first_pause
        while not self.stopping:
            self._woken.wait(pause)
            self._woken.clear()
            if self.stopping:
                break
            try:
                pause = self.run_next()
            except Exception as error:  # noqa: BLE001
                pause = self._retry_pause
                if not self.stopping:
                    log_fault(error, f"The background worker {self.name!r}")
        self.wake()  # this thread may have cleared the signal to stop before another saw it


def is_transient(error: Exception) -> bool:
    """Whether the same request may succeed later, and may even have been carried out."""
    return isinstance(error, TenonError) and error.reason in _TRANSIENT


def log_fault(error: Exception, what: str) -> None:
    """For work that will be tried again. An outage is left out, since it is logged where it is met."""
    if not is_transient(error):
        log.error("%s failed", what, exc_info=error)
